// Package route holds the model registry and the one path that every call takes:
// select, consent, reserve, call, classify, settle. It is also the only layer
// that retries.
package route

import (
	"context"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Backend is what serves an entry: a Runner for a coding CLI, else a Model.
type Backend struct {
	Model  llm.Model
	Runner harness.Runner
	// Batcher is the batch API of Model, if it has one.
	Batcher llm.Batcher
	// Upstream is the server on which Runner is to run if there is no [Door], for an entry that has one.
	Upstream *harness.Upstream
}

// Config is what a [Router] needs from outside.
type Config struct {
	// Open finds an entry's key and returns its backend, without dialling or
	// spawning. Its error says how to make the entry usable. Required.
	Open func(context.Context, Entry) (Backend, error)
	// ListPrice returns a maker's published price, or nil. It is asked only
	// about an entry at its kind's own host that declares none.
	ListPrice func(kind, model string) *budget.Price
	// ListWindow returns a listed model's context window in tokens, or zero.
	ListWindow func(kind, model string) int
	// Redactor cleans errors and answers. Nil means one that knows no keys.
	Redactor *redact.Redactor
	// Wrap, if set, stands around every call to a backend, as a recorder does.
	// It sees the caller's request, before it is fitted to an entry.
	Wrap func(llm.Model) llm.Model
	// Quotas, if set, remembers spent quotas beyond this process.
	Quotas Quotas
	// Door, if set, puts coding CLIs on any HTTP entry, and metered ones under a cap.
	Door Door
}

// Router makes calls. Rate limits and halts are shared by all its callers, so a
// process should have one. It is safe for concurrent use.
type Router struct {
	// pacer, if set, counts calls in place of the limiters.
	pacer    store.Pacer
	cfg      Config
	halts    halts
	troubles troubles
	backends memo[Backend]
	probes   memo[Classified]
	limiters memo[*limiter]
}

// New returns a router. It opens each backend when that is first needed.
func New(cfg Config) *Router {
	if cfg.Redactor == nil {
		cfg.Redactor = redact.New()
	}
	return &Router{cfg: cfg, halts: halts{stored: cfg.Quotas}}
}

// Redactor returns the redactor that knows the keys of the router's backends.
func (r *Router) Redactor() *redact.Redactor { return r.cfg.Redactor }

func (r *Router) open(ctx context.Context, e Entry) (Backend, error) {
	return r.backends.get(e.ID+"\x00"+e.Model, func() (Backend, error) {
		backend, err := r.cfg.Open(ctx, e)
		return backend, r.cfg.Redactor.Error(err)
	})
}
