package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Caller is the holder of a key.
type Caller struct {
	Name   string
	groups []string
	purse  purse
	// These are nil where there is no limit.
	requests, tokens *allowance
}

// purse pays for a caller's calls.
type purse interface {
	capped() bool
	// reserve sets amount aside. What it returns must be called, once.
	reserve(ctx context.Context, amount money.USD) (settle, error)
}

type settle func(budget.Cost, route.CostSource, llm.Usage)

// MayUse reports whether the caller's key allows a group.
func (c *Caller) MayUse(group string) bool {
	return c.groups == nil || slices.Contains(c.groups, group)
}

// Restricted reports whether the caller's key allows only some groups.
func (c *Caller) Restricted() bool { return c.groups != nil }

// Capped reports whether the caller's spending has a limit.
func (c *Caller) Capped() bool { return c.purse.capped() }

// admit counts a request against the caller's rates. What it returns takes the tokens that were used.
func (c *Caller) admit(ctx context.Context, req *Request) (func(tokens int64), error) {
	request, err := c.requests.take(ctx, 1)
	if err != nil {
		return nil, err
	}
	if c.tokens == nil {
		request.settle(1)
		return func(int64) {}, nil
	}
	// A rate needs no worst case. Four bytes to a token is corrected once the reply is in.
	tokens, err := c.tokens.take(ctx, min(req.Input/4+1, c.tokens.limit))
	if err != nil {
		request.settle(0)
		return nil, err
	}
	request.settle(1)
	return tokens.settle, nil
}

func newCaller(key meter.Key, m *Meter) *Caller {
	perMinute := func(measure meter.Measure, limit int64) *allowance {
		if limit == 0 {
			return nil
		}
		return m.allowance(key.Name, measure, limit, func(t time.Time) int64 { return t.Unix() / 60 }, func(int64, int64) *Refusal {
			return &Refusal{
				Reason: Throttled, Message: fmt.Sprintf("this key's limit of %d %s a minute is used up", limit, measure),
				RetryAfter: time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)),
			}
		})
	}
	var dollars *allowance
	if key.Cap != money.Unlimited {
		dollars = m.allowance(key.Name, meter.Money, int64(key.Cap), windowOf(key.Period), func(amount, left int64) *Refusal {
			return &Refusal{Reason: OverCap, Message: fmt.Sprintf("this request could cost %s, and %s is left of this key's %s cap of %s",
				money.USD(amount), money.USD(max(left, 0)), key.Period, key.Cap)}
		})
	}
	return &Caller{
		Name: key.Name, groups: key.Groups, purse: keyPurse{dollars},
		requests: perMinute(meter.Requests, key.RequestsPerMinute), tokens: perMinute(meter.Tokens, key.TokensPerMinute),
	}
}

func windowOf(period meter.Period) func(time.Time) int64 {
	return func(t time.Time) int64 {
		switch period {
		case meter.Daily:
			return t.Unix() / (24 * 60 * 60)
		case meter.Monthly:
			year, month, _ := t.UTC().Date()
			return int64(year)*12 + int64(month)
		default:
			return 0
		}
	}
}

// keyPurse pays from a key's cap, which is nil if it has none.
type keyPurse struct{ dollars *allowance }

func (p keyPurse) capped() bool { return p.dollars != nil }

func (p keyPurse) reserve(ctx context.Context, amount money.USD) (settle, error) {
	share, err := p.dollars.take(ctx, int64(amount))
	return func(cost budget.Cost, _ route.CostSource, _ llm.Usage) { share.settle(int64(cost.Total())) }, err
}

// Visitor returns the caller of a private front door, which pays from its run's budget.
// It is restricted, as the door chooses its model.
func Visitor(tab *route.Tab) *Caller {
	return &Caller{Name: "visitor", groups: []string{}, purse: tabPurse{tab}}
}

type tabPurse struct{ *route.Tab }

func (p tabPurse) capped() bool { return p.Left() != money.Unlimited }

func (p tabPurse) reserve(ctx context.Context, amount money.USD) (settle, error) {
	return func(cost budget.Cost, source route.CostSource, usage llm.Usage) {
		p.Settle(amount, cost, source, usage)
	}, p.Reserve(ctx, amount)
}
