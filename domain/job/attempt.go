package job

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// maxQuoted is how much of a rejected answer is shown back to the model.
const maxQuoted = 8000

// The keys of a job's steps, each followed by the number of the answer.
const (
	answerKey = "answer/"
	checkKey  = "check/"
)

// round is how one of a job's answers fared.
type round struct {
	durable.Verdict
	// again means that asking once more may help, with this after the prompt.
	again    bool
	feedback string
}

// run is the work of one job.
func (s *session) run(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
	t := s.tasks[u.ID]
	var last round
	for no := 1; ; no++ {
		next, err := s.round(ctx, u, t, no, last.feedback)
		if err != nil {
			return durable.Verdict{}, err
		}
		if !next.again || no >= t.MaxAttempts {
			return next.Verdict, nil
		}
		last = next
	}
}

func (s *session) round(ctx context.Context, u *durable.Unit, t *task, no int, feedback string) (round, error) {
	call := t.ask(feedback)
	call.Request.User = Kind + ":" + u.RunID() + ":" + u.ID
	attempt, err := u.Call(ctx, s.Router, durable.Call{
		Call: call, Key: answerKey + strconv.Itoa(no), Note: map[string]any{"budget_no": no},
	})
	_, noModel := errors.AsType[*route.NoModelError](err)
	switch {
	case noModel && !route.NeedsFunds(err) && no == 1:
		return ends(Unroutable, err), nil
	case noModel && !route.NeedsFunds(err):
		return ends(Halted, err), nil
	case errors.Is(err, durable.ErrLost):
		return ends(Failed, err), nil
	case err != nil:
		return round{}, err
	case attempt.Err != nil:
		return unanswered(attempt, feedback), nil
	}

	check, err := durable.Step(ctx, u, checkKey+strconv.Itoa(no), func(ctx context.Context, f *durable.Facts) (*Acceptance, error) {
		return s.check(ctx, u, t, attempt, f)
	})
	switch {
	case err != nil:
		return round{}, err
	case check.Accepted:
		return round{Verdict: durable.Verdict{State: Accepted}}, nil
	case check.Outcome == NotRun:
		// Another answer would be paid for and meet the same fate.
		return ends(Failed, errors.New(check.reason())), nil
	}
	return rejects(Rejected, check.reason(), answerOf(attempt)), nil
}

// unanswered is the round of a call that failed. The router has already spent the
// allowance for the server's faults, so only the model's own lead to another round.
func unanswered(a *durable.Attempt, feedback string) round {
	err := fmt.Errorf("%s: %w", a.Entry, a.Err)
	switch kind := a.Err.Kind; {
	case kind == llm.Invalid:
		return rejects(Rejected, a.Err.Message, answerOf(a))
	case kind == llm.CutOff:
		return rejects(Failed, a.Err.Message+", so the answer must be shorter, or max_tokens higher", "")
	case route.IsVerdict(kind):
		return rejects(Failed, a.Err.Message, "")
	case route.IsHalt(kind):
		return ends(Halted, err)
	}
	r := ends(Failed, err)
	r.again, r.feedback = a.Expired, feedback
	return r
}

func ends(state string, reason error) round {
	return round{Verdict: durable.Verdict{State: state, Reason: reason.Error()}}
}

// rejects is a round whose answer will not do. Its feedback replaces any earlier
// feedback, so that prompts do not grow with attempts.
func rejects(state, reason, answer string) round {
	var b strings.Builder
	if answer != "" {
		quoted := canon.Cut(answer, maxQuoted)
		if quoted != answer {
			quoted += "\n[...]"
		}
		b.WriteString("\n\nYour last answer was:\n" + quoted)
	}
	b.WriteString("\n\nYour last answer was rejected, because " + reason + "\nGive a new answer that mends this.")
	return round{Verdict: durable.Verdict{State: state, Reason: reason}, again: true, feedback: b.String()}
}

// ask returns the task's call, with feedback after its prompt.
func (t *task) ask(feedback string) route.Call {
	call := t.call
	call.Request.Messages = []*llm.Message{llm.UserText(t.Prompt.User + feedback)}
	return call
}

// answerOf returns what a check reads: bare JSON if a schema was met, else the text.
func answerOf(a *durable.Attempt) string {
	switch {
	case a.Structured != nil:
		return string(a.Structured)
	case a.Response != nil:
		return a.Response.Message.Text()
	}
	return ""
}
