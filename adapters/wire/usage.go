package wire

import (
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Counts is a provider's running account of a call. Any field may be unknown.
type Counts struct {
	// Prompt includes the cached tokens. Fresh leaves them out. A dialect sets one.
	Prompt, Fresh         Count
	CacheRead, CacheWrite Count
	// Output may or may not include Reasoning. Total shows which.
	Output, Reasoning, Total Count
	Cost                     *money.USD
}

// update replaces the fields that later gives. A running total never falls back
// to zero, so a zero there is a server's way to leave a field out.
func (c *Counts) update(later Counts) {
	replace := func(field *Count, n Count) {
		if n.N > 0 || !field.Known {
			*field = n
		}
	}
	replace(&c.Prompt, later.Prompt)
	replace(&c.Fresh, later.Fresh)
	replace(&c.CacheRead, later.CacheRead)
	replace(&c.CacheWrite, later.CacheWrite)
	replace(&c.Output, later.Output)
	replace(&c.Reasoning, later.Reasoning)
	replace(&c.Total, later.Total)
	if later.Cost != nil && (c.Cost == nil || *later.Cost > 0) {
		c.Cost = later.Cost
	}
}

// usage returns nil if nothing was counted. No real call has a prompt of zero
// tokens, so zeros alone are placeholders.
func (c *Counts) usage() *llm.Usage {
	u := llm.Usage{Input: c.Fresh.N, CacheRead: c.CacheRead.N, CacheWrite: c.CacheWrite.N, Output: c.Output.N, Cost: c.Cost}
	if cached := u.CacheRead + u.CacheWrite; c.Prompt.N >= cached {
		u.Input += c.Prompt.N - cached
	} else {
		u.Input += c.Prompt.N // This server's prompt cannot have included them.
	}
	byTotal := c.Total.N > 0 && c.Prompt.N > 0
	if byTotal {
		u.Output = max(u.Output, c.Total.N-u.Prompt())
	} else if c.Reasoning.N > u.Output {
		u.Output += c.Reasoning.N
	}
	u.Reasoning = min(c.Reasoning.N, u.Output)
	u.Partial = u.Prompt() == 0 || !c.Prompt.Known && !c.Fresh.Known || !c.Output.Known && !byTotal
	if u.Total() == 0 && (u.Cost == nil || *u.Cost == 0) {
		return nil
	}
	return &u
}

// Bill is the fields of a usage object in which some services name the price.
type Bill struct {
	Dollars Text `json:"cost"`
	// With the user's own upstream key, a router's price is only its fee.
	OwnKey  bool `json:"is_byok"`
	Details struct {
		Upstream Text `json:"upstream_inference_cost"`
	} `json:"cost_details"`
	Ticks Count `json:"cost_in_usd_ticks"` // Ten to a nano-dollar.
}

// USD returns the price, or nil if none was named.
func (b Bill) USD() *money.USD {
	if b.Ticks.Known {
		return new(money.USD((b.Ticks.N + 9) / 10))
	}
	if b.Dollars == "" {
		return nil
	}
	cost, err := money.Parse(string(b.Dollars))
	if err == nil && b.OwnKey {
		var upstream money.USD
		upstream, err = money.Parse(string(b.Details.Upstream))
		cost += upstream
	}
	if err != nil {
		return nil
	}
	return &cost
}
