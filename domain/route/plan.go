package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Disposition is why a model was passed over.
type Disposition string

// The dispositions.
const (
	Unroutable  Disposition = "unroutable"            // It has no key, or its program is missing.
	Mismatch    Disposition = "requirements-mismatch" // It cannot deliver what the call asks for.
	SwitchedOff Disposition = "switched-off"          // Consent excludes its class, or the user disabled it.
	OutOfQuota  Disposition = "out-of-quota"          // Its credit, quota or rate is spent for now.
	Unreachable Disposition = "unreachable"           // It failed a moment ago.
)

// Skip is a model that was passed over without a try.
type Skip struct {
	ID          string
	Disposition Disposition
	Detail      string
	// Halt is set when an earlier failure is the reason.
	Halt *Halt
	// Err is the cause of an [Unroutable] or [Mismatch] skip.
	Err error
}

// NoModelError means that every model of a call was passed over.
type NoModelError struct{ Skipped []Skip }

func (e *NoModelError) Error() string {
	if len(e.Skipped) == 0 {
		return "no model was named"
	}
	reasons := make([]string, len(e.Skipped))
	for i, s := range e.Skipped {
		reasons[i] = s.String()
	}
	return "no usable model: " + strings.Join(reasons, "; ")
}

func (s Skip) String() string { return s.ID + ": " + s.Detail }

func (e *NoModelError) outOfFunds() bool {
	return slices.ContainsFunc(e.Skipped, func(s Skip) bool { return s.Halt != nil && outOfFunds(s.Halt.Kind) })
}

// target is an entry that can serve a call, and what it would be sent.
type target struct {
	Entry
	backend Backend
	class   Classified
	tariff  tariff
	// request goes to a model, and task to a coding CLI.
	request llm.Request
	task    harness.Request
	dropped []string
	worst   money.USD
	// door is the entry that a coding CLI reaches through a private front door, if it does.
	door *Entry
}

// Check returns the models that Do would pass over before it has tried any, and
// its error if it could try none. It calls no model. Halts are left to Do, as
// they pass with time.
func (r *Router) Check(ctx context.Context, call Call) ([]Skip, error) {
	_, skipped, err := r.plan(ctx, &call)
	return skipped, err
}

// plan selects the entries that can serve the call. One that would break the
// cap is an error and not a skip, so that the user hears of it before it is needed.
func (r *Router) plan(ctx context.Context, call *Call) (targets []target, skipped []Skip, err error) {
	switch req := &call.Request; {
	case call.Schema == nil:
	case len(req.Tools) > 0 && req.ToolChoice != llm.NoTools:
		// A server that enforces a schema by grammar could never call a tool.
		req.System, req.Schema = askForJSON(req.System, call.Schema.Raw()), nil
	default:
		req.Schema = call.Schema.Raw()
	}
	call.Models = InTurn(call.Models)
	for i := range call.Models {
		t := target{Entry: call.Models[i]}
		if skip := r.prepare(ctx, call, &t); skip != nil {
			skip.ID = t.ID
			skipped = append(skipped, *skip)
			continue
		}
		if err := t.bound(call.Budget.Capped()); err != nil {
			return nil, skipped, fmt.Errorf("model %s: %w", t.ID, err)
		}
		targets = append(targets, t)
	}
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	if len(targets) == 0 {
		return nil, skipped, &NoModelError{skipped}
	}
	return targets, skipped, nil
}

// prepare fills in t, or says why it cannot serve the call.
func (r *Router) prepare(ctx context.Context, call *Call, t *target) *Skip {
	if t.Disabled {
		return &Skip{Disposition: SwitchedOff, Detail: DisabledReason}
	}
	// An excluded entry's key is not even read.
	if t.class = t.Class(); t.class.Class != "" && !call.Consent.Allows(t.class.Class) {
		return switchedOff(t.class)
	}
	var err error
	if t.backend, err = r.open(ctx, t.Entry); err != nil {
		return &Skip{Disposition: Unroutable, Detail: err.Error(), Err: err}
	}
	if t.IsHarness() {
		err = t.fitHarness(call)
	} else {
		err = t.fitModel(call)
	}
	if err != nil {
		return &Skip{Disposition: Mismatch, Detail: messageOf(err), Err: err}
	}
	// A probe starts a process, so it runs only where its answer matters.
	if t.IsHarness() && (call.Consent != nil || call.Budget.Capped()) {
		if t.class = r.Classify(ctx, t.Entry, t.task.Dir); t.class.Unavailable {
			return &Skip{Disposition: Unroutable, Detail: t.class.Reason}
		}
		if !call.Consent.Allows(t.class.Class) {
			return switchedOff(t.class)
		}
		// With no tools there is one request, which is paid for by the time that we hear of it.
		t.task.PlanOnly = t.class.Class == Subscription && !t.task.TextOnly && (call.Budget.Capped() || !call.Consent.Allows(Metered))
	}
	t.tariff, t.door = r.tariff(&t.Entry, t.class.Class), r.behindDoor(call, t)
	return nil
}

func switchedOff(c Classified) *Skip {
	return &Skip{Disposition: SwitchedOff, Detail: fmt.Sprintf("consent excludes %s models, and %s", c.Class, c.Reason)}
}

func messageOf(err error) string {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return e.Message
	}
	return err.Error()
}

// until describes a time ahead to a person.
func until(t time.Time) string { return "until " + t.UTC().Format("2006-01-02 15:04:05 UTC") }
