package overview

import (
	"context"
	"encoding/json"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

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
	More      int        `json:"more" doc:"How many newer ones there are"`
}

// Inbox returns the oldest open questions of one run or, with "", of all.
func (v *Viewer) Inbox(ctx context.Context, run string, limit int) (Inbox, error) {
	if run != "" {
		if _, err := v.stored(ctx, run); err != nil {
			return Inbox{}, err
		}
	}
	refs, err := v.open(ctx, run)
	inbox := Inbox{Questions: []Question{}}
	for ; len(refs) > 0 && len(inbox.Questions) < limit; refs = refs[1:] {
		i, err := durable.ReadInterrupt(ctx, v.Store, refs[0].Run, refs[0].ID)
		if err != nil {
			return inbox, err
		}
		if i.Resolution == nil {
			inbox.Questions = append(inbox.Questions, v.Question(i))
		}
	}
	inbox.More = len(refs)
	return inbox, err
}

// open names the questions that can still be decided. One whose time is up stays
// open in the store until its run goes on.
func (v *Viewer) open(ctx context.Context, run string) ([]store.InterruptRef, error) {
	refs, err := v.Store.OpenInterrupts(ctx, run)
	read := map[string]map[string]time.Time{} // By run and id, since one read brings all of a run's.
	expiry := func(ref store.InterruptRef) (time.Time, error) {
		if read[ref.Run] == nil {
			asked, err := durable.InterruptsWhere(ctx, v.Store, ref.Run, func(i store.Interrupt) bool { return i.Resolution == nil })
			if err != nil {
				return time.Time{}, err
			}
			read[ref.Run] = map[string]time.Time{}
			for _, i := range asked {
				read[ref.Run][i.ID] = i.ExpiresAt()
			}
		}
		return read[ref.Run][ref.ID], nil
	}
	open, now := refs[:0], time.Now()
	for _, ref := range refs {
		end, err := v.expiries.get(ref, func() (time.Time, error) { return expiry(ref) })
		if err != nil {
			return nil, err
		}
		if end.IsZero() || now.Before(end) {
			open = append(open, ref)
		}
	}
	return open, err
}
