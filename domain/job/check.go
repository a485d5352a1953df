package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// The variables through which a check asks a question, and learns the answer.
const (
	requestVar    = "JOB_KIT_INTERRUPT_REQUEST"
	resolutionVar = "JOB_KIT_INTERRUPT_RESOLUTION"
)

// judge checks an answer, and again after each question that the check asks. A
// check that a crash interrupts is run again, so it must be safe to repeat.
func (r *round) judge(ctx context.Context, a *durable.Attempt) (*judgement, error) {
	check, err := durable.Step(ctx, r.unit, stepKey(checkStep, r.no), func(ctx context.Context, f *durable.Facts) (*judgement, error) {
		// An answer that came at the last moment still gets looked at.
		check, err := r.examine(ctx, a, r.checkCommand(a, max(r.timeout-a.Wall, min(r.timeout, time.Second))), nil)
		if err == nil {
			f.From(a).Emit(a.No, event.Result, map[string]any{"status": a.Status(), "acceptance": check.word()})
		}
		if err == nil && check.Accepted && r.site == nil {
			f.Last()
		}
		return check, err
	})
	for no := 1; err == nil && check.Request != nil; no++ {
		check, err = r.goOn(ctx, a, check, no)
	}
	return check, err
}

// goOn puts the question of a check, and once it is answered runs the check again.
func (r *round) goOn(ctx context.Context, a *durable.Attempt, asking *judgement, no int) (*judgement, error) {
	asked, err := r.unit.Ask(ctx, durable.Question{
		Key: stepKey(checkStep, r.no, no), Request: *asking.Request, Attempt: a.No, Note: map[string]any{"continuation_no": no - 1},
		IfRejected: OperatorRejected, IfExpired: Expired,
	})
	if err != nil {
		return nil, err
	}
	document, err := asked.Document(Kind)
	if err != nil {
		return nil, err
	}
	_, err = durable.Step(ctx, r.unit, stepKey(continueStep, r.no, no), func(_ context.Context, f *durable.Facts) (continuation, error) {
		f.From(a).Emit(a.No, Kind+":continuation-started", map[string]any{"interrupt_id": asked.ID, "continuation_no": no})
		return continuation{asked.ID, time.Now()}, nil
	})
	if err != nil {
		return nil, err
	}
	return durable.Step(ctx, r.unit, stepKey(checkStep, r.no, no), func(ctx context.Context, f *durable.Facts) (*judgement, error) {
		cmd := r.checkCommand(a, r.timeout)
		cmd.Env = append(cmd.Env, "JOB_KIT_INTERRUPT_ID="+asked.ID, "JOB_KIT_CONTINUATION_NO="+strconv.Itoa(no))
		cmd.Give = map[string][]byte{resolutionVar: document}
		check, err := r.examine(ctx, a, cmd, asking)
		if err == nil {
			check.Ended = time.Now()
			f.From(a).Emit(a.No, Kind+":continuation-result", map[string]any{
				"interrupt_id": asked.ID, "continuation_no": no, "status": "completed", "acceptance": check.word(),
			})
		}
		return check, err
	})
}

// contract returns the job's check, with no answer to read.
func (w *work) contract(timeout time.Duration) sandbox.Command {
	return sandbox.Command{
		Argv: w.Contract.Command, Timeout: timeout, Collect: []string{requestVar},
		Env: []string{"JOB_KIT_RUN_ID=" + w.run.ID, "JOB_KIT_JOB_ID=" + w.ID},
	}
}

func (w *work) checkCommand(a *durable.Attempt, timeout time.Duration) sandbox.Command {
	cmd := w.contract(timeout)
	cmd.Stdin = []byte(answerOf(a))
	cmd.Env = append(cmd.Env, "JOB_KIT_ATTEMPT_NO="+strconv.Itoa(a.No), "JOB_KIT_ENDPOINT="+a.Entry, "JOB_KIT_BACKEND="+a.Kind, "JOB_KIT_MODEL="+a.Model)
	return cmd
}

// examine makes one check. Earlier is the one that asked a question, if this goes on from it.
func (r *round) examine(ctx context.Context, a *durable.Attempt, cmd sandbox.Command, earlier *judgement) (check *judgement, err error) {
	switch {
	case r.site == nil:
		check, err = r.examineInPlace(ctx, cmd)
	case r.edits:
		check, err = r.examineWork(ctx, cmd, earlier)
	default:
		check, err = r.examineAnswer(ctx, cmd, earlier)
	}
	if end, ended := errors.AsType[*ending](err); ended && ctx.Err() == nil {
		check, err = r.unrun(NotRun, end.Reason), nil
	}
	if err != nil {
		return nil, err
	}
	check.Attempt = a.No
	return check, nil
}

func (r *round) examineInPlace(ctx context.Context, cmd sandbox.Command) (*judgement, error) {
	if objection := r.brokenSeal(ctx); objection != "" {
		return r.unrun(Refused, objection), nil
	}
	if r.Sandbox.Image == "" {
		s := r.idle.take(r.sites(), r.Contract.Directory)
		defer r.idle.put(s)
		return r.runCheck(ctx, s.Site, cmd)
	}
	s := r.sites().At(r.Contract.Directory)
	check, err := r.runCheck(ctx, s, cmd)
	return check, errors.Join(err, s.Close())
}

// examineWork checks what an agent changed. It does so in a checkout that the agent
// never touched, so that nothing but what a branch will hold can make the check pass.
func (r *round) examineWork(ctx context.Context, cmd sandbox.Command, earlier *judgement) (check *judgement, err error) {
	var changes *Changes
	if earlier != nil {
		changes = earlier.Changes // What a person approved, whatever has happened in the worktree since.
	} else if changes, err = r.inspect(ctx); err != nil {
		return nil, err
	}
	switch {
	case changes.objection != "":
		check = r.unrun(Refused, changes.objection)
	case len(cmd.Argv) == 0:
		check = r.unrun(Observed, "")
	default:
		if check, err = r.checkAfresh(ctx, r.site.Worktree.Dir, changes.Tree, cmd); err != nil {
			return nil, err
		}
	}
	check.Changes = changes
	return check, nil
}

// examineAnswer checks an answer in the round's own worktree, where the check may
// be what applies it.
func (r *round) examineAnswer(ctx context.Context, cmd sandbox.Command, earlier *judgement) (*judgement, error) {
	if earlier == nil { // A check that a crash cut short may have applied it already.
		if err := r.repo.Restore(ctx, r.site.Worktree, r.site.Tree); err != nil {
			return nil, ends(Failed, err)
		}
	}
	check, err := r.runCheck(ctx, r.site.Site, cmd)
	if err != nil {
		return nil, err
	}
	if check.Changes, err = r.inspect(ctx); err != nil {
		return nil, err
	}
	if objection := check.Changes.objection; objection != "" {
		check.refuse(objection)
	}
	return check, nil
}

// unrun is the record of a check whose command was not run. Observed means that
// there is none, so the schema has decided.
func (w *work) unrun(outcome, reason string) *judgement {
	return &judgement{Acceptance: Acceptance{
		Accepted: outcome == Observed, Outcome: outcome, Reason: w.Redactor.String(reason),
		Command: worksite.RedactWords(w.Redactor, w.Contract.Command), Directory: w.Contract.Directory,
	}}
}

// runCheck runs the check at a site, and reads any question that it leaves.
func (w *work) runCheck(ctx context.Context, s *worksite.Site, cmd sandbox.Command) (*judgement, error) {
	if len(cmd.Argv) == 0 {
		return w.unrun(Observed, ""), nil
	}
	if s.Worktree.Dir != "" {
		cmd.Dir = path.Clean(w.checkDir)
	}
	record, files, err := s.Check(ctx, cmd)
	if err != nil {
		return nil, err
	}
	check := &judgement{Acceptance: *record}
	file, asks := files[requestVar]
	if !asks {
		return check, nil
	}
	request, err := interrupt.ParseRequest([]byte(w.Redactor.Known(string(file.Content))), interrupt.JobRequestV1)
	switch {
	case !check.Accepted:
		check.Reason = fmt.Sprintf("the check asked a question but exited with %d", *check.ExitCode)
	case err != nil:
		check.Reason = w.Redactor.String("the check's question was refused: " + cmp.Or(file.Problem, err.Error()))
	default:
		check.Accepted, check.Outcome, check.Request = false, InterruptRequested, &request
		return check, nil
	}
	check.Accepted, check.Outcome = false, RequestRefused
	return check, nil
}
