package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// DefaultProbeTimeout limits the check of one entry.
const DefaultProbeTimeout = 5 * time.Second

// maxProbes is how many entries are checked at once.
const maxProbes = 8

// Reach is whether an entry would answer now.
type Reach string

// The outcomes of a check.
const (
	Reachable    Reach = "reachable"
	NotReachable Reach = "unreachable"
	Unchecked    Reach = "unknown" // The check itself could not be made.
)

// Health is what a check of an entry found.
type Health struct {
	Reach Reach `json:"status"`
	// Checked names the check: "models-endpoint", "cli-login" or "recording".
	Checked string `json:"checked"`
	Detail  string `json:"detail"`
	// Err is why an HTTP entry is not reachable.
	Err error `json:"-"`
	// Models is what an HTTP entry's service lists.
	Models []string `json:"-"`
}

// Failed reports whether the service turned the check down with this kind of error.
func (h Health) Failed(kind llm.ErrorKind) bool {
	e, ok := errors.AsType[*llm.Error](h.Err)
	return ok && e.Kind == kind
}

// Checkup is how entries are checked.
type Checkup struct {
	// Dir is where a coding CLI would run.
	Dir string
	// Timeout limits the check of each entry. Zero means [DefaultProbeTimeout].
	Timeout time.Duration
}

// Examine checks each entry without calling a model: it lists the models of an
// HTTP service, and asks a coding CLI about its login.
func (r *Router) Examine(ctx context.Context, c Checkup, entries ...Entry) []Health {
	found := make([]Health, len(entries))
	turns := make(chan struct{}, maxProbes)
	var wg sync.WaitGroup
	for i := range entries {
		turns <- struct{}{}
		wg.Go(func() {
			defer func() { <-turns }()
			ctx, stop := context.WithTimeout(ctx, cmp.Or(c.Timeout, DefaultProbeTimeout))
			defer stop()
			found[i] = r.examine(ctx, entries[i], c.Dir)
			found[i].Detail = r.cfg.Redactor.String(found[i].Detail)
		})
	}
	wg.Wait()
	return found
}

// Installed refuses entries that are all coding CLIs, none of which can run in dir.
func (r *Router) Installed(ctx context.Context, dir string, entries []Entry) (err error) {
	for _, e := range entries {
		if !e.IsHarness() {
			return nil
		}
		health := r.Examine(ctx, Checkup{Dir: dir}, e)[0]
		if health.Reach != NotReachable {
			return nil
		}
		err = fmt.Errorf("%s: %s", e.ID, health.Detail)
	}
	return err
}

func (r *Router) examine(ctx context.Context, e Entry, dir string) Health {
	if !e.IsHarness() {
		backend, err := r.open(ctx, e)
		return ExamineModel(ctx, backend.Model, err)
	}
	upstream, linked := e.Upstream()
	if linked {
		if health := r.examine(ctx, upstream, dir); health.Reach != Reachable {
			health.Detail = "its endpoint " + e.Via + ": " + health.Detail
			return health
		}
	}
	login := r.probe(ctx, e, dir)
	health := Health{Reach: Reachable, Checked: "cli-login", Detail: login.Reason}
	switch {
	case login.Unavailable && ctx.Err() != nil:
		health.Reach, health.Detail = Unchecked, e.Kind+" did not report in time"
	case login.Unavailable:
		health.Reach = NotReachable
	case linked:
		health.Detail = e.Kind + " is installed, and " + e.Via + " answers"
	}
	return health
}

// ExamineModel checks a model that was just opened, or reports why it could not be.
func ExamineModel(ctx context.Context, model llm.Model, err error) Health {
	health := Health{Reach: NotReachable, Checked: "models-endpoint", Err: err}
	if err == nil {
		service, ok := model.(interface {
			Models(context.Context) ([]string, error)
		})
		if !ok {
			return Health{Reach: Reachable, Checked: "recording", Detail: "it needs no service"}
		}
		health.Models, health.Err = service.Models(ctx)
	}
	switch {
	case health.Err == nil:
		health.Reach, health.Detail = Reachable, fmt.Sprintf("models listed: %d", len(health.Models))
	case ctx.Err() != nil:
		health.Detail = "no answer in time"
	default:
		health.Detail = health.Err.Error()
	}
	return health
}
