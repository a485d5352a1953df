package overview

import (
	"context"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// maxDiff is how many bytes of a diff are shown.
const maxDiff = 256 << 10

// Evidence is a unit's latest work, for a person to judge.
type Evidence struct {
	Title   string           `json:"title,omitempty" doc:"What a council's open gate asks"`
	Detail  string           `json:"detail,omitempty" doc:"What to approve that gate allows"`
	Answer  string           `json:"answer,omitempty" doc:"The model's last words"`
	Checks  []job.Acceptance `json:"checks,omitempty"`
	Summary string           `json:"summary,omitempty" doc:"The changes in a line"`
	Flags   []string         `json:"flags,omitempty" doc:"What to look at, such as a test that was deleted"`
	Diff    *workspace.Diff  `json:"diff,omitempty"`
	// NoDiff keeps a diff that cannot be read from passing for no change.
	NoDiff string `json:"no_diff,omitempty" doc:"Why there are changes but no diff, as when the repository is on another machine"`
	// AnswerCut keeps the start of an answer from passing for all of it.
	AnswerCut bool `json:"answer_cut,omitempty" doc:"The answer goes on, and whole=true gives all of it"`
}

// Evidence returns what there is to see of a unit's latest work. Unless whole is
// set, it has only the start of a long answer.
func (v *Viewer) Evidence(ctx context.Context, id, unit string, whole bool) (Evidence, error) {
	e, err := v.evidence(ctx, id, unit)
	e.Answer = v.Redactor.String(e.Answer) // First, so that the cut splits no secret.
	if start := canon.Cut(e.Answer, maxText); !whole && start != e.Answer {
		e.Answer, e.AnswerCut = start+"…", true
	}
	return e, err
}

func (v *Viewer) evidence(ctx context.Context, id, unit string) (e Evidence, err error) {
	run, _, err := v.unit(ctx, id, unit)
	if err != nil {
		return e, err
	}
	if run.Kind == council.Kind {
		return v.councilEvidence(ctx, id)
	}
	_, last, err := v.attempts(ctx, id, unit, 0, 1)
	if err != nil {
		return e, err
	}
	if len(last) > 0 && last[0].Response != nil {
		e.Answer = last[0].Response.Message.Text()
	}
	if run.Kind == job.Kind {
		err = v.addJob(ctx, &e, id, unit)
	}
	return e, err
}

func (v *Viewer) addJob(ctx context.Context, e *Evidence, id, unit string) error {
	found, err := job.ReadEvidence(ctx, v.Store, id, unit)
	if err != nil || found.Latest == nil {
		return err
	}
	if e.Checks = []job.Acceptance{*found.Latest}; found.Changes != nil {
		e.Summary, e.Flags = found.Changes.Summary, found.Changes.Flags
		diff, err := found.Diff(ctx, v.Store, v.Repositories, id, unit, maxDiff)
		v.addDiff(e, diff, err)
	}
	return nil
}

// councilEvidence shows the tree that is open to approval, with the checks of that very tree.
func (v *Viewer) councilEvidence(ctx context.Context, id string) (e Evidence, err error) {
	run, err := v.Councils.Look(ctx, id)
	if err != nil {
		return e, err
	}
	if gate := run.Pending; gate != nil {
		e.Title, e.Detail = gate.Title, gate.Detail
	}
	for _, result := range run.Results {
		e.Answer += result.Agent + ": " + result.Summary + "\n"
	}
	if run.Change == nil {
		return e, nil
	}
	e.Summary, e.Flags, e.Diff = run.Change.Summary, run.Change.Flags, &run.Change.Diff
	for _, verification := range run.Verifications {
		if verification.Tree == run.Change.Tree {
			e.Checks = verification.Checks
		}
	}
	return e, nil
}

func (v *Viewer) addDiff(e *Evidence, diff workspace.Diff, err error) {
	if err != nil {
		e.NoDiff = v.text(err.Error())
		return
	}
	diff.Text = v.Redactor.String(diff.Text)
	e.Diff = &diff
}
