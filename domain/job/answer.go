package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// outcome is what a round of more than one call came to. Its JSON form is a
// stored format.
type outcome struct {
	// Attempt is the try that gave the answer, and Wall how long the whole took.
	Attempt int           `json:"attempt,omitempty"`
	Wall    time.Duration `json:"wall,omitempty"`
	Ending  *ending       `json:"ending,omitempty"`
}

// answer returns the try that answered the prompt. It owes its result event.
func (r *round) answer(ctx context.Context, prompt string) (*durable.Attempt, error) {
	if len(r.legs) == 1 && !r.legs[0].loops {
		attempt, err := r.call(ctx, 0, prompt)
		return attempt, r.explain(attempt, err)
	}
	// Recorded, so that a resume does not go back to a model that was passed over.
	out, err := durable.Step(ctx, r.unit, stepKey(outcomeStep, r.no), func(ctx context.Context, f *durable.Facts) (outcome, error) {
		attempt, err := r.firstAnswer(ctx, prompt)
		var out outcome
		if end, ended := errors.AsType[*ending](r.explain(attempt, err)); ended && ctx.Err() == nil {
			out.Ending = end
		} else if err != nil || ended {
			return out, errors.Join(err, context.Cause(ctx))
		} else {
			out.Attempt, out.Wall = attempt.No, attempt.Wall
		}
		tries, err := r.tries(ctx, stepKey(answerStep, r.no))
		for i := range tries {
			if a := &tries[i]; a.Status() == "completed" && a.No != out.Attempt {
				f.From(a).Emit(a.No, event.Result, map[string]any{"status": a.Status()})
			}
		}
		return out, err
	})
	if err != nil {
		return nil, err
	}
	if out.Ending != nil {
		return nil, out.Ending
	}
	tries, err := r.tries(ctx, stepKey(answerStep, r.no))
	at := slices.IndexFunc(tries, func(a durable.Attempt) bool { return a.No == out.Attempt })
	if at < 0 {
		return nil, errors.Join(err, fmt.Errorf("attempt %d of job %s is not in the journal", out.Attempt, r.ID))
	}
	tries[at].Wall = out.Wall
	return &tries[at], nil
}

// tries reads from the journal the requests whose keys are, or lie under, this one.
func (r *round) tries(ctx context.Context, key string) ([]durable.Attempt, error) {
	h, err := historyOf(ctx, r.Engine.Store(), r.run.ID, r.ID)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(h.attempts, func(a durable.Attempt) bool {
		return !strings.HasPrefix(a.Key+"/", key+"/")
	}), nil
}

// firstAnswer falls back from leg to leg on the failures that make the router fall
// back from model to model.
func (r *round) firstAnswer(ctx context.Context, prompt string) (attempt *durable.Attempt, err error) {
	var wantOfFunds error
	for i, l := range r.legs {
		if halt, halted := r.halted(l); halted && i < len(r.legs)-1 && halt.Doubtful {
			continue
		}
		if l.loops {
			attempt, err = r.loop(ctx, i, prompt)
		} else {
			attempt, err = r.call(ctx, i, prompt)
		}
		_, noModel := errors.AsType[*route.NoModelError](err)
		_, refused := errors.AsType[*llm.Error](err)
		if !noModel && !refused && (err != nil || attempt.Err == nil || route.IsVerdict(attempt.Err.Kind)) {
			return attempt, err
		}
		if route.NeedsFunds(err) {
			wantOfFunds = err
		}
	}
	if wantOfFunds != nil { // That model will be back, so the job can wait for it.
		return nil, wantOfFunds
	}
	return attempt, err
}

func (r *round) halted(l *leg) (halt route.Halt, halted bool) {
	for _, e := range l.call.Models {
		if halt, halted = r.Router.Halted(e); !halted {
			break
		}
	}
	return halt, halted
}

// answerKey names the calls of one leg in the journal.
func (r *round) answerKey(leg int) string {
	if leg == 0 && !r.legs[0].loops {
		return stepKey(answerStep, r.no)
	}
	return stepKey(answerStep, r.no, leg)
}

// call asks one leg once.
func (r *round) call(ctx context.Context, leg int, prompt string) (*durable.Attempt, error) {
	dir := r.Directory
	if r.site != nil {
		dir = r.site.workDir()
	}
	call := r.legs[leg].ask(r.prompt.System, prompt, dir)
	call.Request.User = r.user()
	if r.site != nil && call.Harness != nil && !call.Harness.TextOnly {
		call.Harness.Origin = r.Directory
	}
	return r.unit.Call(ctx, r.Router, durable.Call{Call: call, Key: r.answerKey(leg), Note: map[string]any{"budget_no": r.no}})
}

// user is how a provider knows the job.
func (w *work) user() string { return Kind + ":" + w.run.ID + ":" + w.ID }

// explain returns nil for an answer, an [ending] for a call that decided against
// the round, and any other error as it is. The router has already spent the allowance
// for the server's faults, so only the model's own lead to another round.
func (r *round) explain(a *durable.Attempt, err error) error {
	_, noModel := errors.AsType[*route.NoModelError](err)
	switch {
	case noModel && !route.NeedsFunds(err) && r.no == 1:
		return ends(Unroutable, err)
	case noModel && !route.NeedsFunds(err):
		return ends(Halted, err)
	case errors.Is(err, durable.ErrLost):
		return ends(Failed, err)
	case err != nil:
		return err
	case a.Err == nil && slices.Contains(route.HarnessKinds, a.Kind) && len(r.legs[0].deny.Rules) > 0 && !slices.Contains(a.Applied, harness.DisallowedTools):
		return ends(Failed, fmt.Errorf("%s does not report that it was given the denial list", a.Entry))
	case a.Err == nil:
		return nil
	}
	err = fmt.Errorf("%s: %w", a.Entry, a.Err)
	switch kind := a.Err.Kind; {
	case kind == llm.Invalid:
		return r.rejects(Rejected, a.Err.Message, answerOf(a))
	case route.IsVerdict(kind):
		return r.rejects(Failed, route.Objection(a.Err), "")
	case route.IsHalt(kind):
		return ends(Halted, err)
	}
	return &ending{State: Failed, Reason: err.Error(), Again: a.Expired}
}
