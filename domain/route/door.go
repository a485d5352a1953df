package route

import (
	"context"
	"errors"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Door opens a private front door, through which a coding CLI makes its calls for
// one try. Once shut has returned, its key is void and every call is settled.
type Door func(context.Context, Visit) (upstream *harness.Upstream, shut func(), err error)

// Visit is what a private front door serves.
type Visit struct {
	Router *Router
	// Entry is the HTTP service behind the door. With no Model, it serves whichever the CLI names.
	Entry Entry
	Tab   *Tab
}

// Charger is a [Journal] that also records the calls that a coding CLI makes within a try.
type Charger interface {
	// Charge records a change to what is reserved, and any cost that replaces it.
	// It may be called concurrently.
	Charge(reserved money.USD, cost budget.Cost, usage llm.Usage) error
}

// Tab charges a coding CLI's calls, one by one, to the budget of its try. When the
// budget refuses one, the CLI is stopped. It is safe for concurrent use.
type Tab struct {
	account *budget.Account
	charger Charger
	stop    context.CancelFunc

	mu      sync.Mutex
	cost    budget.Cost
	source  CostSource
	settled bool
	refusal error
	failure *llm.Error
}

// Left returns what remains of the budget, or [money.Unlimited].
func (t *Tab) Left() money.USD { return t.account.Left() }

// Reserve sets amount aside and records that, and the caller must then Settle it.
func (t *Tab) Reserve(ctx context.Context, amount money.USD) error {
	err := t.account.Reserve(ctx, amount)
	if err == nil {
		if err = t.record(amount, budget.Cost{}, llm.Usage{}); err != nil {
			t.account.Settle(amount, budget.Cost{})
		}
	}
	if ctx.Err() == nil {
		t.refuse(err)
	}
	return err
}

// Settle replaces a reservation with what the call cost.
func (t *Tab) Settle(reserved money.USD, cost budget.Cost, source CostSource, usage llm.Usage) {
	t.refuse(t.record(-reserved, cost, usage))
	t.account.Settle(reserved, cost)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.settled || source == "" || t.source == CostFree {
		t.source = source
	}
	t.cost, t.settled = t.cost.Plus(cost), true
}

// Note takes the failure of the CLI's latest call, or nil. If the CLI then gives
// up, that says why better than its own report.
func (t *Tab) Note(failure *llm.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = failure
}

func (t *Tab) record(reserved money.USD, cost budget.Cost, usage llm.Usage) error {
	if t.charger == nil {
		return nil
	}
	return t.charger.Charge(reserved, cost, usage)
}

func (t *Tab) refuse(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && t.refusal == nil {
		t.refusal = err
		t.stop()
	}
}

// behindDoor returns the HTTP entry from which a front door is to serve a coding
// CLI, or nil. A CLI's own login is replaced only if that is an API key, and only for a cap.
func (r *Router) behindDoor(call *Call, t *target) *Entry {
	switch {
	case r.cfg.Door == nil:
		return nil
	case t.upstream != nil:
		return t.upstream
	case t.class.account.Kind == "" || !call.Budget.Capped() || t.task.Upstream != nil || len(t.task.Env) > 0:
		return nil
	}
	e, _ := NewEntry(t.ID, t.class.account.Kind, "")
	e.KeyEnv, e.FreeFields = t.class.account.KeyEnv, t.FreeFields
	return &e
}

// visit runs a coding CLI through a private front door, and puts its cost in out.
func (r *Router) visit(ctx context.Context, call *Call, t *target, out *Outcome) (*harness.Result, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	tab := &Tab{account: call.Budget, stop: stop}
	tab.charger, _ = call.Journal.(Charger)
	upstream, shut, err := r.cfg.Door(running, Visit{Router: r, Entry: *t.door, Tab: tab})
	if err != nil {
		return nil, &llm.Error{Kind: llm.Unreachable, Message: "its front door did not open: " + err.Error(), Unbilled: true, Err: err}
	}
	task := t.task
	task.Upstream = upstream
	result, err := t.backend.Runner.Run(running, task)
	shut()

	out.Itemised, out.Cost, out.CostSource = true, tab.cost, tab.source
	failure, failed := errors.AsType[*llm.Error](err)
	switch {
	case tab.refusal != nil:
		return nil, &llm.Error{Kind: llm.Cancelled, Message: tab.refusal.Error(), Err: tab.refusal}
	case failed && tab.failure != nil && ctx.Err() == nil && failure.Kind != llm.Timeout:
		cause := tab.failure
		failure.Kind, failure.Message, failure.Status, failure.RetryAfter = cause.Kind, cause.Message, cause.Status, cause.RetryAfter
	}
	return result, err
}
