package route

import (
	"context"
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Terms are the router's decisions about an HTTP entry, for a caller that carries
// the request itself, as the front door does. They are safe for concurrent use.
type Terms struct {
	router *Router
	target target
}

// Terms returns the terms of an entry.
func (r *Router) Terms(e Entry) *Terms {
	t := target{Entry: e, class: e.Class()}
	t.tariff = r.tariff(&t.Entry, t.class.Class)
	return &Terms{r, t}
}

// Class returns who pays.
func (t *Terms) Class() Classified { return t.target.class }

// Free reports whether calls cost nothing.
func (t *Terms) Free() bool { return t.target.tariff.source == CostFree }

// Unbounded says why no call to the entry has a worst case, or returns "".
func (t *Terms) Unbounded() string {
	if t.Free() {
		return ""
	}
	with := t.target
	with.request.Extras = with.Extras
	return with.unbounded()
}

// UnboundedField says why a field of a client's request has no worst case, or returns "".
func (t *Terms) UnboundedField(name string, value []byte) string {
	return t.target.unboundedExtra(name, value)
}

// Pins returns the fields that must replace a request's own, which given returns.
func (t *Terms) Pins(capped bool, given func(name string) []byte) map[string]json.RawMessage {
	return t.target.pins(capped, given)
}

// Pinned returns req with the same fields among its extras.
func (t *Terms) Pinned(req llm.Request, capped bool) llm.Request { return t.target.pinned(req, capped) }

// Worst returns the most that a call can cost, given bounds on its tokens.
func (t *Terms) Worst(input, output int64) money.USD { return t.target.tariff.worst(input, output) }

// Cost settles a call that could have cost worst. Usage and err may be nil.
func (t *Terms) Cost(worst money.USD, usage *llm.Usage, err *llm.Error) (budget.Cost, CostSource) {
	return t.target.settle(worst, usage, err)
}

// Throttle waits until the entry's rate limit has room for a request. The function
// that it returns corrects the count of tokens.
func (t *Terms) Throttle(ctx context.Context, tokens int64) (func(*llm.Usage), error) {
	return t.router.pace(ctx, &t.target.Entry, tokens)
}
