package overview

import (
	"context"
	"encoding/json"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// maxDiff is how many bytes of a diff are shown.
const maxDiff = 256 << 10

// Question is what a unit asked of a person.
type Question struct {
	Run       string          `json:"run"`
	ID        string          `json:"id"`
	Unit      string          `json:"unit"`
	Kind      string          `json:"kind"`
	Payload   any             `json:"payload" doc:"What the run wants the person to see"`
	Schema    json.RawMessage `json:"schema" doc:"The JSON Schema that an answer must satisfy"`
	CreatedAt time.Time       `json:"created_at"`
	ExpiresAt time.Time       `json:"expires_at,omitzero"`
	Decision  *Decision       `json:"decision,omitempty" doc:"Absent while the question is open"`
}

// Decision is how a question was closed.
type Decision struct {
	Outcome interrupt.Outcome `json:"outcome" enum:"answered,rejected,expired,cancelled"`
	Input   any               `json:"input,omitempty"`
	Reason  string            `json:"reason,omitempty"`
	By      string            `json:"by,omitempty"`
	At      time.Time         `json:"at"`
}

// Question returns the view of an interrupt.
func (v *Viewer) Question(i *durable.Interrupt) Question {
	q := Question{
		Run: i.Run, ID: i.ID, Unit: i.Unit, Kind: i.Request.Kind, Payload: v.Redactor.Value(i.Request.Payload),
		Schema: i.Request.RequestSchema, CreatedAt: i.CreatedAt, ExpiresAt: i.ExpiresAt(),
	}
	if r := i.Resolution; r != nil {
		if q.Decision = (&Decision{Outcome: r.Outcome, Reason: r.Reason, By: i.By, At: r.At}); r.Input != nil {
			q.Decision.Input = v.Redactor.Value(r.Input)
		}
	}
	return q
}

// Inbox is the questions that can still be decided, oldest first.
type Inbox struct {
	Questions []Question `json:"questions"`
	More      int        `json:"more" doc:"How many newer ones were not looked at"`
}

// Inbox returns the oldest open questions of one run or, with "", of all.
func (v *Viewer) Inbox(ctx context.Context, run string, limit int) (Inbox, error) {
	refs, err := v.Store.OpenInterrupts(ctx, run)
	inbox := Inbox{Questions: []Question{}}
	for ; len(refs) > 0 && len(inbox.Questions) < limit; refs = refs[1:] {
		i, err := durable.ReadInterrupt(ctx, v.Store, refs[0].Run, refs[0].ID)
		if err != nil {
			return inbox, err
		}
		if i.Resolution == nil && !i.Lapsed(time.Now()) {
			inbox.Questions = append(inbox.Questions, v.Question(i))
		}
	}
	inbox.More = len(refs)
	return inbox, err
}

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
}

// Evidence returns what there is to see of a unit's latest work.
func (v *Viewer) Evidence(ctx context.Context, id, unit string) (e Evidence, err error) {
	run, err := v.stored(ctx, id)
	if err != nil {
		return e, err
	}
	if run.Kind == council.Kind {
		return v.councilEvidence(ctx, id)
	}
	past, err := durable.ReadPast(ctx, v.Store, id, unit)
	if err != nil {
		return e, err
	}
	if all := past.AllAttempts(); len(all) > 0 && all[len(all)-1].Response != nil {
		e.Answer = v.text(all[len(all)-1].Response.Message.Text())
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
	if e.Answer = v.text(e.Answer); run.Change == nil {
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
