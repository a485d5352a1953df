package job

import (
	"context"
	"errors"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// work is the state of one job during a pass.
type work struct {
	*session
	*task
	unit *durable.Unit
	// prompt is the job's, with the answers that it needs filled in.
	prompt Prompt
	// seal is the protected files of a job that works in place, before its first attempt.
	seal protect.Seal
}

// round is one of a job's max_attempts: an answer and its check.
type round struct {
	*work
	no int
	// site is the round's worktree, if the job is isolated.
	site *site
}

// ending is a round's end other than acceptance. It travels as an error, and its
// JSON form is a stored format.
type ending struct {
	State  string `json:"state"`
	Reason string `json:"reason"`
	// Again means that another round may help. Feedback, if set, then follows the prompt.
	Again    bool   `json:"again,omitempty"`
	Feedback string `json:"feedback,omitempty"`
}

func (e *ending) Error() string { return e.Reason }

func ends(state string, reason error) *ending { return &ending{State: state, Reason: reason.Error()} }

// rejects ends a round whose answer will not do.
func (w *work) rejects(state, reason, answer string) *ending {
	feedback := route.Feedback(reason, answer)
	if w.edits && w.Workspace.Isolate {
		feedback = route.Rejection(reason, answer) + "Its changes were set aside. Start again from the files as they are now, and mend this."
	}
	return &ending{State: state, Reason: reason, Again: true, Feedback: feedback}
}

// do is the [durable.Worker] of jobs.
func (s *session) do(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
	w := &work{session: s, task: s.tasks[u.ID], unit: u}
	err := w.rounds(ctx)
	switch end, ended := errors.AsType[*ending](err); {
	case ended && ctx.Err() != nil: // Being stopped may be what made it fail.
		return durable.Verdict{}, context.Cause(ctx)
	case ended:
		return durable.Verdict{State: end.State, Reason: end.Reason}, nil
	case route.NeedsFunds(err):
		s.noteResets(w.task)
	}
	return durable.Verdict{State: Accepted}, err
}

// rounds returns nil once an attempt has been accepted.
func (w *work) rounds(ctx context.Context) error {
	for _, before := range []func(context.Context) error{w.fillPrompt, w.prove, w.sealFiles} {
		if err := before(ctx); err != nil {
			return err
		}
	}
	feedback := ""
	for no := 1; ; no++ {
		err := (&round{work: w, no: no}).play(ctx, feedback)
		end, ended := errors.AsType[*ending](err)
		if !ended || !end.Again || no >= w.MaxAttempts {
			return err
		}
		if end.Feedback != "" {
			feedback = end.Feedback
		}
	}
}

func (r *round) play(ctx context.Context, feedback string) (err error) {
	if r.Workspace.Isolate {
		defer func() { err = errors.Join(err, r.site.Close()) }()
		if err := r.enter(ctx); err != nil {
			return err
		}
	}
	answer, err := r.answerApart(ctx, r.prompt.User+feedback)
	if err != nil {
		return err
	}
	check, err := r.judge(ctx, answer)
	switch {
	case err != nil:
		return err
	case check.Accepted:
		return r.keep(ctx, check.Changes)
	case check.Outcome == NotRun:
		// Another answer would be paid for and meet the same fate.
		return ends(Failed, errors.New(check.reason()))
	case check.Outcome == RequestRefused:
		return &ending{State: Failed, Reason: check.reason(), Again: true}
	}
	return r.rejects(Rejected, check.reason(), answerOf(answer))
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
