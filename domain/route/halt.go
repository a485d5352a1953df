package route

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Halt is a failure that would meet every call to a model for some time.
type Halt struct {
	Kind  llm.ErrorKind `json:"kind"`
	Until time.Time     `json:"until"`
	// Doubtful means that the model may be back at any moment. It is then passed
	// over only for the sake of others.
	Doubtful bool `json:"-"`
}

func (h Halt) String() string { return fmt.Sprintf("halted (%s) %s", h.Kind, until(h.Until)) }

// Quotas remembers spent quotas by [Entry.Pool]. It is safe for concurrent use.
// Forgetting one costs only a refused call, so its methods do not fail.
type Quotas interface {
	Get(pool string) (Halt, bool)
	Put(pool string, halt Halt)
}

// How long a halt lasts when the provider does not say.
const (
	// QuotaRest is the shortest window of the subscription plans.
	QuotaRest = 5 * time.Hour
	// briefRest spares parallel work the same failure, yet soon notices a
	// mended key, a paid bill or a restarted server.
	briefRest = time.Minute
)

// IsHalt reports whether a failure lies with the model's account or server, and
// not with the request.
func IsHalt(kind llm.ErrorKind) bool {
	return kind == llm.Auth || kind == llm.Unreachable || outOfFunds(kind) || IsThrottle(kind)
}

// NeedsFunds reports whether a call failed for want of budget, credit or quota,
// so that the same call can succeed once there is more.
func NeedsFunds(err error) bool {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return outOfFunds(e.Kind) || overBudget(e)
	}
	if e, ok := errors.AsType[*NoModelError](err); ok {
		return e.outOfFunds()
	}
	return overBudget(err)
}

type halts struct {
	stored Quotas
	byPool sync.Map
}

// note remembers the failure with which a model was given up. Patience is how long
// its throttling was waited out, which later calls need not do again.
func (h *halts) note(e *Entry, err *llm.Error, patience time.Duration) {
	if err == nil {
		h.byPool.Delete(e.Pool())
		return
	}
	outlasted := IsThrottle(err.Kind) && err.RetryAfter == 0
	if !IsHalt(err.Kind) || outlasted && patience == 0 {
		return
	}
	rest := briefRest
	if err.Kind == llm.Quota {
		rest = QuotaRest
	} else if outlasted {
		rest = max(rest, patience)
	}
	halt := Halt{Kind: err.Kind, Until: time.Now().Add(cmp.Or(err.RetryAfter, rest)), Doubtful: outlasted || err.Kind == llm.Unreachable}
	if err.Kind == llm.Quota {
		// By the wall clock, which goes on while the machine is suspended.
		halt.Until = halt.Until.Round(0)
	}
	if h.stored != nil && err.Kind == llm.Quota {
		h.stored.Put(e.Pool(), halt)
	}
	h.byPool.Store(e.Pool(), halt)
}

func (h *halts) get(e *Entry) (Halt, bool) {
	if h.stored != nil && !e.ResetMode {
		if halt, ok := h.stored.Get(e.Pool()); ok && time.Now().Before(halt.Until) {
			return halt, true
		}
	}
	found, _ := h.byPool.Load(e.Pool())
	halt, ok := found.(Halt)
	return halt, ok && time.Now().Before(halt.Until)
}

// check says whether to pass over a model. Others says that there is one to take its place.
func (h *halts) check(e *Entry, others bool) (Skip, bool) {
	halt, halted := h.get(e)
	if !halted || halt.Doubtful && !others {
		return Skip{}, false
	}
	skip := Skip{ID: e.ID, Disposition: OutOfQuota, Halt: &halt, Detail: halt.String()}
	if halt.Kind == llm.Auth || halt.Kind == llm.Unreachable {
		skip.Disposition, skip.Detail = Unreachable, fmt.Sprintf("it failed a moment ago (%s)", halt.Kind)
	}
	return skip, true
}

// Halted returns the halt that the entry is under, if any.
func (r *Router) Halted(e Entry) (Halt, bool) { return r.halts.get(&e) }
