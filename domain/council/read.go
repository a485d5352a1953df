package council

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// read builds the run from the store, which is the only source of the evidence.
func (s *session) read(ctx context.Context) (*Run, error) {
	db := s.Engine.Store()
	stored, err := db.Run(ctx, s.id)
	if err != nil {
		return nil, err
	}
	// A run may be at work, so what refers to others is read before them.
	units, unitsErr := db.Units(ctx, s.id)
	events, eventsErr := s.readEvents(ctx)
	gates, gatesErr := durable.Interrupts(ctx, db, s.id)
	records, recordsErr := db.Records(ctx, s.id, unitID)
	runErr := durable.Recheck(ctx, db, &stored)
	summary, summaryErr := durable.Summarize(ctx, db, stored)
	if err := cmp.Or(runErr, summaryErr, unitsErr, eventsErr, gatesErr, recordsErr); err != nil {
		return nil, err
	}
	run := &Run{
		SchemaVersion: 1, ID: s.id, Workflow: s.Workflow.ID, Goal: s.ShownGoal, CreatedAt: s.At, Root: s.Root, Base: s.Worktree.Base,
		Approvals: []Approval{}, Results: []Result{}, Verifications: []Verification{}, Attempts: []Attempt{},
		Cost: Cost{Spent: summary.Totals.Spent, Held: summary.Totals.Held},
	}
	if stored.Cap != money.Unlimited {
		run.Cost.Cap = &stored.Cap
	}
	changes, err := s.readJournal(run, records)
	if err = errors.Join(err, s.readAttempts(run, records, stored.Owned), s.readGates(run, gates, changes)); err != nil {
		return nil, fmt.Errorf("run %s is damaged: %w", s.id, err)
	}
	run.Status, run.Error = statusOf(summary.Run, units[0], run.Pending != nil, len(events) > 1)
	clean, err := s.redacted(run)
	if err != nil {
		return nil, err
	}
	// What looks like a secret may be code, and the person vouches for that too.
	if gate := clean.Pending; gate != nil && strings.Contains(gate.Diff, redact.Mask) {
		gate.Detail += fmt.Sprintf("\nParts of the diff are masked. To see them: git diff %s %s", clean.Base, gate.Tree)
	}
	s.project(clean, run.Attempts, events)
	return clean, nil
}

// redacted passes every field through the redactor, so that a new one cannot be forgotten.
func (s *session) redacted(run *Run) (*Run, error) {
	raw, err := json.Marshal(run)
	if err != nil {
		return nil, err
	}
	masked, _ := s.Redactor.Value(json.RawMessage(raw)).(json.RawMessage)
	var clean Run
	return &clean, json.Unmarshal(masked, &clean)
}

func statusOf(run store.Run, unit store.Unit, asks, begun bool) (_ Status, reason string) {
	switch {
	case durable.IsFinal(unit.State):
		return Status(unit.State), unit.Reason
	case asks:
		return Awaiting, ""
	case run.Owned:
		return Running, ""
	case unit.State == durable.Waiting && unit.Reason != "":
		return Failed, unit.Reason
	case unit.State == durable.Pending && run.Status == store.Waiting:
		return Blocked, run.Reason
	case !begun:
		return Planned, ""
	}
	return Interrupted, ""
}

// readJournal also returns every tree that was seen, by its id.
func (s *session) readJournal(run *Run, records []store.Record) (changes map[string]*Change, err error) {
	changes = map[string]*Change{}
	for _, r := range records {
		switch word, _, _ := strings.Cut(r.Key, "/"); word {
		case worktreeStep:
			run.Worktree = s.Worktree.Dir
		case branchStep:
			run.Branch = branchOf(s.id)
		case commitStep:
			err = json.Unmarshal(r.Body, &run.Commit)
		case turnStep:
			var t turn
			if err = json.Unmarshal(r.Body, &t); t.Failure == "" {
				run.Results = append(run.Results, t.Result)
			}
		case undoStep: // It failed the turns of its step, after they were recorded.
			run.Results = slices.DeleteFunc(run.Results, func(result Result) bool { return r.Key == key(undoStep, result.Step) })
		case changeStep:
			var c *Change
			if err = json.Unmarshal(r.Body, &c); c != nil {
				run.Change, run.Changed, changes[c.Tree] = c, !c.empty(), c
			}
		case verifyStep:
			run.Verifications = append(run.Verifications, Verification{})
			err = json.Unmarshal(r.Body, &run.Verifications[len(run.Verifications)-1])
		}
		if err != nil {
			return nil, err
		}
	}
	if n := len(run.Verifications); n > 0 {
		v := run.Verifications[n-1]
		run.Verified = v.Passed && len(v.Checks) > 0 && (!s.Writes() || v.Tree == run.Change.Tree)
	}
	return changes, nil
}

func (s *session) readAttempts(run *Run, records []store.Record, owned bool) error {
	attempts, err := durable.Attempts(records)
	for i := range attempts {
		a, outcome, detail := &attempts[i], "error", ""
		switch {
		case a.Open && owned:
			outcome, run.ActiveAgent = "running", agentOf(a.Key)
		case a.Open || a.Lost:
			detail, a.Cost.Held = "its process died", a.Reserved
		case a.Err != nil:
			detail = a.Err.Error()
		default:
			outcome, run.Cost.Unpriced = "selected", run.Cost.Unpriced || a.CostSource == ""
		}
		id := agentOf(a.Key)
		selection := s.Aliases[s.Agents[id].Alias].selection(a.Entry, outcome, detail)
		run.Attempts = append(run.Attempts, Attempt{Agent: id, Selection: selection, Cost: a.Cost.Total(), no: a.No, call: a.Key, last: a.Final})
	}
	return err
}

func (s *session) readGates(run *Run, gates []*durable.Interrupt, changes map[string]*Change) error {
	for _, i := range gates {
		var about subject
		err := json.Unmarshal(i.Request.Payload, &about)
		a := Approval{ID: i.ID, Run: s.id, Risk: Tier(i.Request.Kind), RequestedAt: i.CreatedAt, Tree: about.Tree, Actor: i.By}
		proof := slices.IndexFunc(run.Verifications, func(v Verification) bool { return v.Passed && v.Tree == a.Tree })
		switch {
		case a.Risk != CommitTier:
			a.Title, a.Detail = s.describe(a.Risk)
		case proof >= 0 && changes[a.Tree] != nil:
			a.Title, a.Detail = s.describeCommit(s.id, &run.Verifications[proof], changes[a.Tree])
		default:
			err = fmt.Errorf("%s is about a tree that was never checked", i.ID)
		}
		switch r := i.Resolution; {
		case err != nil:
			return err
		case r == nil:
			if run.Pending = new(a); a.Risk == CommitTier {
				run.Pending.Diff = changes[a.Tree].Diff.Text
			}
		case r.Outcome == interrupt.Answered:
			var given consent
			_ = json.Unmarshal(r.Input, &given) // It has passed consentSchema.
			a.Decision, a.DecidedAt, a.Note, a.InAdvance = "approve", r.At, given.Note, given.InAdvance
		case r.Outcome == interrupt.Rejected:
			a.Decision, a.DecidedAt, a.Note = "reject", r.At, r.Reason
		default:
			a.Decision, a.DecidedAt = string(r.Outcome), r.At
		}
		run.Approvals = append(run.Approvals, a)
	}
	return nil
}
