package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Request is one client's request, as far as the gateway needs to know it.
type Request struct {
	Caller *Caller
	Group  *Group
	// User labels the request among those in flight.
	User string
	// Input bounds the tokens of the prompt. MaxTokens is the client's output cap, or zero.
	Input     int64
	MaxTokens int
	// NoOutput marks a request that generates nothing, and Free one that no provider bills.
	NoOutput, Free bool
	Carrier        Carrier
}

// Carrier takes a request to a server, and the answer to the client.
type Carrier interface {
	// Check says why a tier cannot take the request, if it cannot.
	Check(*Tier) error
	// Unbounded says what in the request has no worst case on a tier, or returns "".
	Unbounded(*Tier) string
	// Send makes one try, with the given output cap unless that is zero. Usage may
	// be nil. Shown means that the client has some of the answer.
	Send(ctx context.Context, t *Tier, maxTokens int) (usage *llm.Usage, shown bool, err *llm.Error)
}

// Outcome is how a request ended.
type Outcome struct {
	// Tier is the last that was tried, if any was.
	Tier *Tier
	// Usage and Cost cover all tries.
	Usage llm.Usage
	Cost  budget.Cost
	// Err is the last try's failure. Refusal is set instead if no try was made.
	Err     *llm.Error
	Refusal *Refusal
}

// Refusal is the gateway's own no.
type Refusal struct {
	Reason  Reason
	Message string
	// RetryAfter is when to come back, if that would help.
	RetryAfter time.Duration
}

func (r *Refusal) Error() string { return r.Message }

// Reason is why a request was refused. The values are a stored format.
type Reason string

// The reasons.
const (
	Unfit     Reason = "bad_request" // No tier can take this request.
	Forbidden Reason = "forbidden"   // Consent or a cap rules it out.
	OverCap   Reason = "spend_cap"
	Throttled Reason = "rate_limit"
	Busy      Reason = "busy"
	Left      Reason = "cancelled"
)

// Serve tries the tiers of a group in order, each at most once, until one answers,
// fails by the request's own fault, or has shown the client any output.
func (g *Gateway) Serve(ctx context.Context, req *Request) (out Outcome) {
	w := &waiter{key: req.Caller.Name, user: req.User, since: time.Now()}
	if w.tiers, out.Refusal = req.tiers(); out.Refusal != nil {
		return out
	}
	counted, err := req.Caller.admit(ctx, req)
	if err != nil {
		return Outcome{Refusal: refusalOf(ctx, err)}
	}
	defer func() { counted(out.Usage.Total()) }()

	for again := true; again && len(w.tiers) > 0; {
		t, refusal := g.acquire(ctx, req.Group.queue, w)
		if again = refusal == nil; again {
			again, refusal = g.try(ctx, req, t, &out)
			w.tiers = slices.DeleteFunc(w.tiers, func(other *Tier) bool { return other == t })
		}
		if out.Refusal = nil; out.Tier == nil {
			out.Refusal = refusal
		}
	}
	return out
}

// tiers returns those that could serve the request, or else why the first cannot.
func (req *Request) tiers() (tiers []*Tier, refusal *Refusal) {
	tiers = make([]*Tier, 0, len(req.Group.Tiers))
	var off *Refusal
	for _, t := range req.Group.Tiers {
		if t.Off != "" {
			off = &Refusal{Reason: Forbidden, Message: "model " + t.ID + ": " + t.Off}
		} else if why := req.unfit(t); why != nil {
			refusal = cmp.Or(refusal, why)
		} else {
			tiers = append(tiers, t)
		}
	}
	if len(tiers) > 0 {
		return tiers, nil
	}
	return nil, cmp.Or(refusal, off)
}

func (req *Request) unfit(t *Tier) *Refusal {
	if err := req.Carrier.Check(t); err != nil {
		return &Refusal{Reason: Unfit, Message: err.Error()}
	}
	if !req.bounded(t) {
		return nil
	}
	if t.unbounded != "" {
		return &Refusal{Reason: Forbidden, Message: "model " + t.ID + ": " + route.ErrUnbounded.Error() + ": " + t.unbounded}
	}
	if why := req.Carrier.Unbounded(t); why != "" {
		return &Refusal{Reason: Unfit, Message: "this request is under a spend cap, and " + why}
	}
	return nil
}

// bounded reports whether the request needs a worst case on this tier.
func (req *Request) bounded(t *Tier) bool {
	return !req.Free && !t.Terms.Free() && req.Caller.purse.capped()
}

// agentOutput is the output cap of a coding CLI that names none. It writes whole
// files in one reply, so the usual default would cut them off.
const agentOutput = 4 * route.DefaultMaxOutput

// outputCap returns the cap to send, or zero for none.
func (req *Request) outputCap(t *Tier) int {
	if req.NoOutput {
		return 0
	}
	most := cmp.Or(req.MaxTokens, t.MaxOutput)
	if t.MaxOutput > 0 {
		most = min(most, t.MaxOutput)
	}
	tab, private := req.Caller.purse.(tabPurse)
	switch {
	case !req.bounded(t):
		return most
	case !private:
		return cmp.Or(most, route.DefaultMaxOutput)
	}
	// A coding CLI asks for far more than it uses, which would end a run with money left.
	most, left := cmp.Or(most, agentOutput), tab.Left()
	affordable := sort.Search(most, func(n int) bool { return t.Terms.Worst(req.Input, int64(n)+1) > left })
	return max(affordable, min(most, route.DefaultMaxOutput))
}

// try sends the request to a tier on which it holds a slot, and reports whether another may follow.
func (g *Gateway) try(ctx context.Context, req *Request, t *Tier, out *Outcome) (again bool, _ *Refusal) {
	var failure *llm.Error
	defer func() { g.release(req.Group.queue, t, req.User, failure) }()

	maxTokens, worst := req.outputCap(t), money.USD(0)
	if !req.Free {
		worst = t.Terms.Worst(req.Input, int64(maxTokens))
	}
	settle, err := req.Caller.purse.reserve(ctx, worst)
	if err != nil {
		refusal := refusalOf(ctx, err)
		return refusal.Reason == OverCap, refusal // A cheaper tier may still fit.
	}
	counted, err := g.throttle(ctx, t, req.Input+int64(cmp.Or(maxTokens, route.DefaultMaxOutput)))
	if err != nil {
		settle(budget.Cost{}, route.CostFree, llm.Usage{})
		return ctx.Err() == nil, refusalOf(ctx, err)
	}
	usage, shown, failure := req.Carrier.Send(ctx, t, maxTokens)
	counted(usage)

	cost, source := t.Terms.Cost(worst, usage, failure)
	if req.Free {
		cost, source, usage = budget.Cost{}, route.CostFree, nil
	}
	tokens := plausible(usage)
	settle(cost, source, tokens)
	cost = budget.Cost{Spent: min(cost.Spent, dearest), Held: min(cost.Held, dearest)}
	out.Tier, out.Err, out.Cost, out.Usage = t, failure, out.Cost.Plus(cost), out.Usage.Plus(tokens)
	return failure != nil && !shown && ctx.Err() == nil && serversFault(failure.Kind), nil
}

func (g *Gateway) throttle(ctx context.Context, t *Tier, tokens int64) (func(*llm.Usage), error) {
	if t.Limit == (route.RateLimit{}) {
		return func(*llm.Usage) {}, nil
	}
	ctx, stop := context.WithTimeoutCause(ctx, g.cfg.QueueWait, &Refusal{Reason: Throttled, Message: "the rate limit of " + t.ID + " is used up", RetryAfter: time.Minute})
	defer stop()
	return t.Terms.Throttle(ctx, tokens)
}

// What is recorded of one call is at most this, so that a store's sums do not
// overflow whatever a server claims.
const (
	dearest    = 10_000 * money.Dollar
	mostTokens = 1 << 32
)

func plausible(u *llm.Usage) llm.Usage {
	if u == nil {
		return llm.Usage{}
	}
	return llm.Usage{
		Input: min(u.Input, mostTokens), CacheRead: min(u.CacheRead, mostTokens), CacheWrite: min(u.CacheWrite, mostTokens),
		Output: min(u.Output, mostTokens), Reasoning: min(u.Reasoning, mostTokens),
	}
}

// serversFault reports whether another server might not fail in the same way.
func serversFault(kind llm.ErrorKind) bool {
	return kind != llm.BadRequest && kind != llm.ContextLength && kind != llm.Cancelled
}

func refusalOf(ctx context.Context, err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	switch {
	case ctx.Err() != nil:
		return &Refusal{Reason: Left, Message: "the request was cancelled"}
	case route.NeedsFunds(err):
		return &Refusal{Reason: OverCap, Message: err.Error()}
	}
	return errStore
}

// errStore does not say more, as the cause would name the store to a client.
var errStore = &Refusal{Reason: Busy, Message: "the front door cannot reach its store", RetryAfter: time.Second}
