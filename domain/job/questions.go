package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// InterruptView is a question that a check asked.
type InterruptView struct {
	ID        string `json:"id"`
	RunID     string `json:"run_id"`
	JobID     string `json:"job_id"`
	AttemptNo int    `json:"attempt_no"`
	// ContinuationNo is that of the check which asked: 0 for the first.
	ContinuationNo any             `json:"continuation_no"`
	Envelope       string          `json:"envelope"`
	Kind           string          `json:"kind"`
	RequestSchema  json.RawMessage `json:"request_schema"`
	// Payload is redacted.
	Payload    any             `json:"payload"`
	CreatedAt  float64         `json:"created_at"`
	ExpiresAt  *float64        `json:"expires_at"`
	Resolution *ResolutionView `json:"resolution"`
	// Lapsed means that its time is up, and that no resume or resolve has recorded it.
	Lapsed bool `json:"lapsed"`
}

// ResolutionView is how a question was closed.
type ResolutionView struct {
	InterruptID string            `json:"interrupt_id"`
	Outcome     interrupt.Outcome `json:"outcome"`
	// Input is the answer, redacted.
	Input      any     `json:"input"`
	Reason     *string `json:"reason"`
	By         *string `json:"by"`
	ResolvedAt float64 `json:"resolved_at"`
}

// ContinuationView is a check that was run again with an answer.
type ContinuationView struct {
	ID             int      `json:"id"`
	RunID          string   `json:"run_id"`
	JobID          string   `json:"job_id"`
	AttemptNo      int      `json:"attempt_no"`
	ContinuationNo int      `json:"continuation_no"`
	InterruptID    string   `json:"interrupt_id"`
	StartedAt      float64  `json:"started_at"`
	EndedAt        *float64 `json:"ended_at"`
	// Disposition is "completed", "cancelled" or "process_lost", and nil while it runs.
	Disposition *string     `json:"disposition"`
	Acceptance  *Acceptance `json:"acceptance"`
}

func interruptView(i *durable.Interrupt, redactor *redact.Redactor) InterruptView {
	view := InterruptView{
		ID: i.ID, RunID: i.Run, JobID: i.Unit, AttemptNo: i.Question.Attempt, ContinuationNo: i.Question.Note["continuation_no"],
		Envelope: i.Request.Schema, Kind: i.Request.Kind, RequestSchema: i.Request.RequestSchema, Payload: redactor.Value(i.Request.Payload),
		CreatedAt: seconds(i.CreatedAt), Lapsed: i.Lapsed(time.Now()),
	}
	if end := i.ExpiresAt(); !end.IsZero() {
		view.ExpiresAt = new(seconds(end))
	}
	if r := i.Resolution; r != nil {
		view.Resolution = &ResolutionView{InterruptID: i.ID, Outcome: r.Outcome, Reason: orNil(r.Reason), By: orNil(i.By), ResolvedAt: seconds(r.At)}
		if r.Input != nil {
			view.Resolution.Input = redactor.Value(r.Input)
		}
	}
	return view
}

func (s *Snapshot) addContinuations(job *View, round *pastRound, owned bool) {
	for i, c := range round.continuations {
		view := ContinuationView{
			ID: len(s.Continuations) + 1, RunID: s.Run.ID, JobID: job.ID, AttemptNo: round.checks[0].Attempt,
			ContinuationNo: i + 1, InterruptID: c.Interrupt, StartedAt: seconds(c.Started),
		}
		switch {
		case i+1 < len(round.checks):
			check := round.checks[i+1]
			view.Disposition, view.EndedAt, view.Acceptance = new("completed"), new(seconds(check.Ended)), &check.Acceptance
		case job.State == durable.Cancelled:
			view.Disposition = new(durable.Cancelled)
		case !owned:
			view.Disposition = new("process_lost")
		}
		s.Continuations = append(s.Continuations, view)
	}
}

// Resolved is a decision that stands.
type Resolved struct {
	Run         string `json:"run"`
	InterruptID string `json:"interrupt_id"`
	JobID       string `json:"job_id"`
	// Outcome is "recorded", or "replayed" if the same decision was there already.
	Outcome  string           `json:"outcome"`
	Decision interrupt.Action `json:"decision"`
	// State is the job's, afterwards.
	State string `json:"state"`
}

// Refusal is why a decision was not recorded.
type Refusal struct {
	Run         string `json:"run"`
	InterruptID string `json:"interrupt_id"`
	// Refused is "invalid_json", "input", "schema", "conflict" or "expired".
	Refused string       `json:"refused"`
	Message string       `json:"message"`
	Errors  []InputFault `json:"errors"`
}

// InputFault is a place at which an answer fails the question's schema.
type InputFault struct {
	Pointer string `json:"pointer"`
	Keyword string `json:"keyword"`
}

func (r *Refusal) Error() string { return r.Message }

// Resolve records a decision on a check's question. An error that lies with the
// decision is a [*Refusal].
func Resolve(ctx context.Context, engine *durable.Engine, run, id string, d durable.Decision) (*Resolved, error) {
	if _, _, err := read(ctx, engine.Store(), run); err != nil {
		return nil, err
	}
	i, changed, err := engine.Decide(ctx, run, id, d)
	if errors.Is(err, durable.ErrNoInterrupt) {
		return nil, unknownInterrupt(ctx, engine, run, id, err)
	}
	if refusal := refusalOf(err, d); refusal != nil {
		refusal.Run, refusal.InterruptID = run, id
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}
	resolved := &Resolved{Run: run, InterruptID: id, JobID: i.Unit, Outcome: "replayed", Decision: d.Action}
	if changed {
		resolved.Outcome = "recorded"
	}
	units, err := engine.Store().Units(ctx, run)
	for _, u := range units {
		if u.ID == i.Unit {
			resolved.State = u.State
		}
	}
	return resolved, err
}

func unknownInterrupt(ctx context.Context, engine *durable.Engine, run, id string, err error) error {
	open, listErr := engine.Unanswered(ctx, run)
	if len(open) == 0 {
		return errors.Join(fmt.Errorf("%w, and none is open", err), listErr)
	}
	ids := make([]string, len(open))
	for n, i := range open {
		ids[n] = i.ID
	}
	return fmt.Errorf("%w: %s", err, spell.Hint(id, ids))
}

func refusalOf(err error, d durable.Decision) *Refusal {
	if err == nil {
		return nil
	}
	r := &Refusal{Message: err.Error(), Errors: []InputFault{}}
	_, notJSON := canon.Decode(d.Input)
	switch faults, bySchema := errors.AsType[*schema.Error](err); {
	case bySchema:
		r.Refused = "schema"
		for _, f := range faults.Faults {
			r.Errors = append(r.Errors, InputFault{f.Pointer, f.Keyword})
		}
	case errors.Is(err, interrupt.ErrInput) && notJSON != nil:
		r.Refused = "invalid_json"
	case errors.Is(err, interrupt.ErrInput):
		r.Refused = "input"
	case errors.Is(err, interrupt.ErrConflict):
		r.Refused = "conflict"
	case errors.Is(err, interrupt.ErrExpired):
		r.Refused = "expired"
	default:
		return nil
	}
	return r
}
