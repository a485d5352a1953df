package route

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Call is one question for the first of some models that can answer it.
type Call struct {
	// Models are tried in order.
	Models  []Entry
	Request llm.Request
	// Schema, if set, is asked for and checked. It replaces Request.Schema.
	Schema *schema.Schema
	// Harness holds the directory, images and controls for a coding CLI. Nil
	// runs it without tools, or read-only in an empty directory if it cannot do without.
	Harness *harness.Request

	Consent Consent
	Budget  *budget.Account
	Retry   Retry
	// Gate, if set, adapts how many of the calls that share it are in flight.
	Gate *Gate
	// Timeout limits each try, waits aside. A model that reaches it is not
	// tried again. Zero leaves only the backend's own limits.
	Timeout time.Duration

	// Show receives the deltas of a reply, and reports whether it passed one on.
	// After that the call is neither retried nor moved to another model.
	Show func(llm.Event) (shown bool)
	// Journal, if set, records each try.
	Journal Journal
}

// Journal records the tries of a call. An error from it ends the call.
type Journal interface {
	// Begin comes after the reservation, and before anything is sent.
	Begin(Try) error
	// End follows each Begin that succeeded, whatever happened in between.
	End(Outcome) error
}

// Try is one request to one backend. Its JSON form is a stored format.
type Try struct {
	Entry string `json:"entry"`
	Kind  string `json:"kind"`
	Model string `json:"model"`
	Classified
	// Reserved is the most that the try can cost, as far as that is known.
	Reserved money.USD `json:"reserved,omitempty"`
	// Dropped names the parts of the request that this backend does not take.
	Dropped []string  `json:"dropped,omitempty"`
	Started time.Time `json:"started"`
}

// Outcome is how a try ended. Its JSON form is a stored format.
type Outcome struct {
	Try `json:"-"`
	// Response is as much of the reply as arrived. It is an answer only if Err is nil.
	Response *llm.Response `json:"response,omitempty"`
	Err      *llm.Error    `json:"error,omitempty"`
	// Structured is the answer as JSON that satisfies the call's schema.
	Structured json.RawMessage `json:"structured,omitempty"`
	// Applied lists the controls that a coding CLI was given.
	Applied []harness.ControlID `json:"applied,omitempty"`

	Cost       budget.Cost   `json:"cost,omitzero"`
	CostSource CostSource    `json:"cost_source,omitempty"`
	Wall       time.Duration `json:"wall"`
	// Itemised means that a coding CLI's calls were charged one by one, and Cost only sums them.
	Itemised bool `json:"-"`
	// Expired means that the call's own Timeout ended the try.
	Expired bool `json:"expired,omitempty"`
	// Wait is the pause before the same model is tried again, if it is.
	Wait time.Duration `json:"wait,omitempty"`
	// Last means that no other try follows.
	Last bool `json:"last,omitempty"`
}

// Result is all that happened in a call, whether or not it succeeded.
type Result struct {
	// Outcome is the last of Tries, or zero if there were none.
	Outcome
	Tries   []Outcome
	Skipped []Skip
}

// Total returns the cost of all tries.
func (r *Result) Total() (total budget.Cost) {
	for i := range r.Tries {
		total = total.Plus(r.Tries[i].Cost)
	}
	return total
}

// Do makes the call. The result is never nil. The error is the last try's
// [*llm.Error], a [*NoModelError], [ErrUnbounded], one from the budget or the
// journal, or the context's.
func (r *Router) Do(ctx context.Context, call Call) (*Result, error) {
	targets, skipped, err := r.plan(ctx, &call)
	res := &Result{Skipped: skipped}
	if err != nil {
		return res, err
	}
	for i := range targets {
		t, others := &targets[i], i < len(targets)-1
		if skip, halted := r.halts.check(&t.Entry, others); halted {
			res.Skipped = append(res.Skipped, skip)
			continue
		}
		if err := r.persist(ctx, &call, t, others, res); err != nil {
			return res, err
		}
		if res.Last {
			break
		}
	}
	switch {
	case len(res.Tries) == 0:
		return res, &NoModelError{res.Skipped}
	case res.Err == nil:
		return res, nil
	case ctx.Err() != nil:
		return res, context.Cause(ctx)
	}
	return res, res.Err
}

// persist tries one target until it answers or its allowance is spent. Others
// says whether a later target could take over.
func (r *Router) persist(ctx context.Context, call *Call, t *target, others bool, res *Result) error {
	allowance := allowance{Retry: call.Retry}
	allowance.Outages = allowance.Outages && !others
	for {
		try, settle, err := r.begin(ctx, call, t)
		if err != nil {
			return err
		}
		out, shown := r.send(ctx, call, t, try)

		again := false
		out.Last = out.Err == nil || shown || ctx.Err() != nil || IsVerdict(out.Err.Kind) || overBudget(out.Err)
		if !out.Last && !out.Expired {
			out.Wait, again = allowance.next(out.Err)
		}
		if !again {
			r.troubles.note(&t.Entry, out.Err)
			r.halts.note(&t.Entry, out.Err, call.Retry.Patience)
			out.Last = out.Last || !others
		}
		res.Outcome, res.Tries = out, append(res.Tries, out)
		if err := settle(out); err != nil || !again {
			return err
		}
		if err := sleep(ctx, out.Wait); err != nil {
			return err
		}
	}
}

// begin waits for the gate, the budget and the rate limit, and journals the try. The
// function that it returns must be given the outcome.
func (r *Router) begin(ctx context.Context, call *Call, t *target) (Try, func(Outcome) error, error) {
	if ctx.Err() != nil {
		return Try{}, nil, context.Cause(ctx)
	}
	leave, err := call.Gate.enter(ctx, t.ID)
	if err != nil {
		return Try{}, nil, err
	}
	if err := call.Budget.Reserve(ctx, t.worst); err != nil {
		leave(nil)
		return Try{}, nil, err
	}
	try := t.try()
	// The limit comes last, so that requests leave at the pace it admits them.
	counted, err := r.throttle(ctx, t)
	if try.Started = time.Now(); err == nil && call.Journal != nil {
		err = call.Journal.Begin(try)
	}
	if err != nil {
		call.Budget.Settle(t.worst, budget.Cost{})
		leave(nil)
		return Try{}, nil, err
	}
	return try, func(out Outcome) error {
		counted(out.Response)
		leave(&out)
		// Freed money is offered to others only once the journal has it.
		if !out.Itemised {
			defer call.Budget.Settle(t.worst, out.Cost)
		}
		if call.Journal == nil {
			return nil
		}
		return call.Journal.End(out)
	}, nil
}

func (t *target) try() Try {
	return Try{Entry: t.ID, Kind: t.Kind, Model: t.Model, Classified: t.class, Reserved: t.worst, Dropped: t.dropped}
}

func overBudget(err error) bool {
	return errors.Is(err, budget.ErrExhausted) || errors.Is(err, budget.ErrOverrun)
}

func outOfFunds(kind llm.ErrorKind) bool { return kind == llm.NoCredit || kind == llm.Quota }
