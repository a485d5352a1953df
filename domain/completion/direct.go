package completion

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Routing is how a call with a choice of entries went.
type Routing struct {
	// Entry is the one that was called last.
	Entry       string   `json:"entry"`
	Declaration []string `json:"declaration"`
	// Status is "completed", "failed", "attempt-limit" or "no-usable-entry".
	Status   string    `json:"run_status"`
	Attempts []Attempt `json:"attempts"`
	// Floor is set when the entries ran out.
	Floor *Floor `json:"floor,omitempty"`
}

// Attempt is the call to one entry.
type Attempt struct {
	Entry  string `json:"entry"`
	Number int    `json:"number"`
	// Outcome is "completed", "failed" or "halted".
	Outcome string `json:"outcome"`
	// Halt is the kind of Payload, or "launch" for a model that was not reached.
	Halt    Nullable `json:"halt"`
	Payload *Halt    `json:"halt_payload"`
	Error   Nullable `json:"error"`
	// These are always empty. Readers of the protocol expect the keys.
	Pace            *float64 `json:"pace"`
	WorkspaceAction string   `json:"workspace_action"`
}

// Floor says why no entry could serve a call. As an error, it means that none was called.
type Floor struct {
	Kind         string     `json:"kind"`
	Message      string     `json:"message"`
	Dispositions []PassedBy `json:"dispositions"`
}

// PassedBy is an entry that did not serve a call.
type PassedBy struct {
	ID          string            `json:"id"`
	Index       int               `json:"declared_index"`
	Disposition route.Disposition `json:"disposition"`
	Detail      string            `json:"detail"`
}

// excluded is the disposition of an entry that was called, and halted.
const excluded route.Disposition = "excluded"

func (f *Floor) Error() string { return f.Message }

func newFloor(declared []string, skipped []route.Skip) *Floor {
	f := &Floor{Kind: "no-usable-routing-target", Message: (&route.NoModelError{Skipped: skipped}).Error()}
	for _, s := range skipped {
		f.Dispositions = append(f.Dispositions, PassedBy{s.ID, slices.Index(declared, s.ID), s.Disposition, s.Detail})
	}
	return f
}

// CompleteDirect serves a request of protocol 1 with the entries that it names.
// Its error is a [*Refusal], a [*Floor] or the context's.
func (c Caller) CompleteDirect(ctx context.Context, entries []route.Entry, req *Direct) (*Envelope, error) {
	consent, err := c.Consent(req.Consent)
	if err != nil {
		return nil, Refuse(KindConfiguration, "%v", err)
	}
	if req.Routed() {
		return c.fallBack(ctx, entries, req, consent)
	}
	p, o, err := c.callOne(ctx, entries[0], req, consent)
	if err != nil {
		return nil, err
	}
	return newEnvelope(p, o), nil
}

// fallBack moves to the next entry only when one is halted or out of reach. Any
// other failure may lie with the request, and would be paid for again. Each entry
// has a call of its own, since each takes the task in its own way.
func (c Caller) fallBack(ctx context.Context, entries []route.Entry, req *Direct, consent route.Consent) (*Envelope, error) {
	var (
		last    *Envelope
		skipped []route.Skip
	)
	routing := &Routing{Declaration: req.Endpoints}
	for _, e := range route.InTurn(entries) {
		if last != nil && len(routing.Attempts) == req.MaxAttempts {
			routing.Status = "attempt-limit"
			return last, nil
		}
		p, o, err := c.callOne(ctx, e, req, consent)
		switch {
		case ctx.Err() != nil && (err != nil || len(o.Tries) == 0):
			return nil, context.Cause(ctx)
		case err != nil:
			skipped = append(skipped, skipFor(e, err))
			continue
		case len(o.Tries) == 0:
			skipped = append(skipped, o.Skipped...)
			continue
		}
		attempt := newAttempt(e.ID, len(routing.Attempts)+1, o)
		routing.Entry, routing.Status, routing.Attempts = e.ID, attempt.Outcome, append(routing.Attempts, attempt)
		last = newEnvelope(p, o)
		if last.Routing = routing; attempt.Halt == "" {
			return last, nil
		}
		skipped = append(skipped, route.Skip{ID: e.ID, Disposition: excluded, Detail: o.failure.Message})
	}
	floor := newFloor(req.Endpoints, skipped)
	if last == nil {
		return nil, floor
	}
	routing.Status, routing.Floor = "no-usable-entry", floor
	return last, nil
}

func skipFor(e route.Entry, err error) route.Skip {
	skip := route.Skip{ID: e.ID, Disposition: route.Mismatch, Detail: strings.TrimPrefix(err.Error(), e.ID+": ")}
	if r, ok := errors.AsType[*Refusal](err); e.Disabled || ok && r.Kind == KindConsent {
		skip.Disposition = route.SwitchedOff
	}
	return skip
}

func newAttempt(id string, number int, o outcome) Attempt {
	a := Attempt{Entry: id, Number: number, Outcome: "completed", Payload: o.halt}
	if o.failure != nil {
		a.Outcome, a.Error = "failed", Nullable(o.failure.Message)
	}
	if o.halt != nil {
		a.Outcome, a.Halt = "halted", Nullable(o.halt.Kind)
	} else if o.Err != nil && o.Err.Kind == llm.Unreachable {
		a.Outcome, a.Halt = "halted", "launch"
	}
	return a
}

func (c Caller) callOne(ctx context.Context, e route.Entry, req *Direct, consent route.Consent) (*plan, outcome, error) {
	p, err := planDirect(e, req)
	if err == nil {
		p.call.Consent = consent
		err = c.require(ctx, p, req.Requirements)
	}
	if err == nil {
		err = c.check(ctx, p)
	}
	if err != nil {
		return nil, outcome{}, err
	}
	o, err := c.run(ctx, p)
	return p, o, err
}

// require refuses an entry that does not meet needs. A guarantee among them is
// also asked of the run, or it would be only a possibility.
func (c Caller) require(ctx context.Context, p *plan, needs route.Requirements) error {
	if needs == nil {
		return nil
	}
	can, err := c.Router.Capabilities(ctx, p.entry)
	if err == nil {
		err = needs.Check(can)
	}
	if h := p.call.Harness; h != nil {
		h.Deny.Guarantees = append(h.Deny.Guarantees, needs.Guarantees()...)
	}
	return err
}

// cheapAlias names the cheap model of an endpoint that has one.
const cheapAlias = "qwen"

// Pick is [WithModel], except that with no name and cheap it takes the endpoint's cheap model.
func Pick(e route.Entry, model string, cheap bool) (route.Entry, error) {
	if cheap {
		model = cmp.Or(model, e.Aliases[cheapAlias])
	}
	return WithModel(e, model)
}

func planDirect(e route.Entry, req *Direct) (*plan, error) {
	e, err := Pick(e, req.Model, req.Cheap)
	if err != nil {
		return nil, Refuse(KindConfiguration, "%v", err)
	}
	if e.Kind == route.KindClaude || e.Kind == route.KindCodex {
		menu, exact := EffortMenu(e)
		if !exact {
			menu = strings.Fields(upToMax)
		}
		if err := checkEffort(e.ID, cmp.Or(req.Task.Effort, e.DefaultEffort), menu); err != nil {
			return nil, Refuse(KindEffort, "%v", err)
		}
	}
	p, err := newPlan(e, req.Task)
	if err != nil {
		return nil, err
	}
	if h := p.call.Harness; h != nil && h.TextOnly && toolsNeeded(h.Controls) != "" {
		p.allowTools(req.Home)
	} else if h != nil && h.TextOnly && len(e.Modes()) == 0 && req.Task.DisallowedTools == "" && len(req.Task.Extras) == 0 && !req.Task.AppendSystem {
		p.call.Harness = nil // The router comes as near to no tools as this CLI allows.
	}
	return p, nil
}
