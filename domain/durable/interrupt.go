package durable

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Withdrawn is the outcome of an interrupt whose unit ended while it was open.
const Withdrawn interrupt.Outcome = "cancelled"

var (
	// ErrWaiting means that a question is open. A worker that returns it leaves
	// its unit waiting, and runs again once the question is closed.
	ErrWaiting = errors.New("it waits for a decision")
	// ErrChanged means that a key was used before for another request.
	ErrChanged = errors.New("the request differs from the one that was asked under this key")
)

// Question is what a unit asks of a person. Its JSON form is a stored format.
type Question struct {
	// Key names the question within its unit. A decision holds for this key and
	// this request only, so a question that recurs needs a new key.
	Key string `json:"key"`
	// ID names it within the run. Zero means a digest of the run, unit and key.
	ID string `json:"-"`
	// Request is what is asked. A zero Schema means [interrupt.RequestV1].
	Request interrupt.Request `json:"request"`
	// Attempt is the one that its events are about. Zero means the unit's latest.
	Attempt int `json:"attempt"`
	// Note joins the payload of its events. The contract allows continuation_no.
	Note map[string]any `json:"note,omitempty"`
	// IfRejected and IfExpired are final states in which the engine then ends the
	// unit by itself. Without them the worker is given that outcome.
	IfRejected string `json:"if_rejected,omitempty"`
	IfExpired  string `json:"if_expired,omitempty"`
	// Granted is a decision that was made in advance, to be put on the record.
	Granted *Decision `json:"-"`
}

// Interrupt is a question that was asked, and what became of it. It is not redacted.
type Interrupt struct {
	interrupt.Interrupt
	Run, Unit string
	Question  Question
	// By is who decided it.
	By string

	plugin string
}

// The stored forms of an interrupt's two halves.
type (
	opening struct {
		Question
		Plugin string    `json:"plugin"`
		At     time.Time `json:"at"`
	}
	closing struct {
		interrupt.Resolution
		By string `json:"by,omitempty"`
	}
)

// Ask puts a question, or finds the one that was put under its key. While that is
// open it returns it with [ErrWaiting]; after that, with its Resolution.
func (u *Unit) Ask(ctx context.Context, q Question) (*Interrupt, error) {
	if u.isPart {
		return nil, errPartAsks
	}
	r := u.run
	q.ID = cmp.Or(q.ID, fmt.Sprintf("%.6x", sha256.Sum256([]byte(r.ID+"\x00"+u.ID+"\x00"+q.Key))))
	q.Request.Schema = cmp.Or(q.Request.Schema, interrupt.RequestV1)
	i, err := r.engine.Interrupt(ctx, r.ID, q.ID)
	if errors.Is(err, ErrNoInterrupt) {
		i, err = u.open(q)
	}
	switch {
	case err != nil:
	case i.Unit != u.ID || i.Question.Key != q.Key || !sameRequest(i.Request, q.Request):
		err = ErrChanged
	case i.Lapsed(time.Now()):
		i, err = r.engine.expire(ctx, i)
	case i.Resolution == nil && q.Granted != nil:
		i, _, err = r.engine.decide(ctx, i, *q.Granted)
	}
	if err != nil {
		return nil, fmt.Errorf("question %s of %s: %w", q.Key, u.ID, err)
	}
	if i.Resolution == nil || i.ending() != nil {
		return i, ErrWaiting
	}
	return i, nil
}

// Asked reports whether the unit has put the question with this id, in this pass or
// an earlier one.
func (u *Unit) Asked(id string) bool {
	u.run.mu.Lock()
	defer u.run.mu.Unlock()
	s := u.run.byID[u.ID]
	return s != nil && slices.Contains(s.questions, id)
}

func (u *Unit) open(q Question) (*Interrupt, error) {
	if err := q.Request.Validate(interrupt.RequestV1, interrupt.JobRequestV1); err != nil {
		return nil, err
	}
	u.mu.Lock()
	q.Attempt = cmp.Or(q.Attempt, u.numbered, 1)
	u.mu.Unlock()
	body, err := Encode(opening{q, u.run.Kind, time.Now().UTC().Truncate(time.Microsecond)})
	if err != nil {
		return nil, err
	}
	row := store.Interrupt{ID: q.ID, Unit: u.ID, Question: body}
	i, err := decodeInterrupt(u.run.ID, row)
	if err != nil {
		return nil, err
	}
	f := u.run.facts(u.ID)
	f.Interrupts = []store.Interrupt{row}
	f.Emit(q.Attempt, event.Interrupt, i.payload(event.PhaseRequested))
	if err := u.run.commit(u.carry(f)); err != nil {
		return nil, err
	}
	u.run.mu.Lock()
	u.run.fresh = false // A decision can bring the unit back within this pass, to find its journal.
	u.run.mu.Unlock()
	u.run.follow(i)
	return i, nil
}

func sameRequest(a, b interrupt.Request) bool {
	first, err := canon.Marshal(a)
	second, _ := canon.Marshal(b)
	return err == nil && bytes.Equal(first, second)
}

func decodeInterrupt(run string, row store.Interrupt) (*Interrupt, error) {
	var (
		opened opening
		closed *closing
	)
	decoder := json.NewDecoder(bytes.NewReader(row.Question))
	decoder.UseNumber() // A count in the note must stay an integer.
	err := decoder.Decode(&opened)
	if err == nil && row.Resolution != nil {
		err = json.Unmarshal(row.Resolution, &closed)
	}
	if err != nil {
		return nil, fmt.Errorf("interrupt %s of run %s is damaged: %w", row.ID, run, err)
	}
	opened.ID = row.ID
	i := &Interrupt{
		Interrupt: interrupt.Interrupt{ID: row.ID, Request: opened.Request, CreatedAt: opened.At},
		Run:       run, Unit: row.Unit, Question: opened.Question, plugin: opened.Plugin,
	}
	if closed != nil {
		i.Resolution, i.By = &closed.Resolution, closed.By
	}
	return i, nil
}

// payload is that of the interrupt's event in one phase.
func (i *Interrupt) payload(phase string) map[string]any {
	payload := map[string]any{"interrupt_id": i.ID, "kind": i.Request.Kind, "phase": phase}
	maps.Copy(payload, i.Question.Note)
	if end := i.ExpiresAt(); !end.IsZero() && phase == event.PhaseRequested {
		payload["expires_at"] = string(event.At(end))
	}
	return payload
}

// ending returns how the interrupt's outcome ends its unit, or nil if it does not.
func (i *Interrupt) ending() *Verdict {
	switch r, q := i.Resolution, i.Question; {
	case r == nil:
	case r.Outcome == interrupt.Rejected && q.IfRejected != "":
		return &Verdict{q.IfRejected, cmp.Or(r.Reason, "its "+i.Request.Kind+" request was rejected")}
	case r.Outcome == interrupt.Expired && q.IfExpired != "":
		return &Verdict{q.IfExpired, "its " + i.Request.Kind + " request expired"}
	}
	return nil
}

// follow has the owner watch for what becomes of an interrupt.
func (r *Run) follow(i *Interrupt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.byID[i.Unit]; s != nil && !IsFinal(s.State) {
		if r.followed == nil {
			r.followed = map[string]*Interrupt{}
		}
		r.followed[i.ID], s.questions = i, append(s.questions, i.ID)
	}
}

// decisions returns the followed interrupts that have closed since it was last
// called. It records the lapse of those whose time is up.
func (r *Run) decisions(ctx context.Context) (closed []*Interrupt, err error) {
	r.mu.Lock()
	followed := slices.Collect(maps.Values(r.followed))
	r.mu.Unlock()
	if len(followed) == 0 {
		return nil, nil
	}
	refs, err := r.engine.store.OpenInterrupts(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	open := make(map[string]bool, len(refs))
	for _, ref := range refs {
		open[ref.ID] = true
	}
	for _, i := range followed {
		switch {
		case i.Resolution != nil:
		case !open[i.ID]:
			i, err = r.engine.Interrupt(ctx, r.ID, i.ID)
		case i.Lapsed(time.Now()):
			i, err = r.engine.expire(ctx, i)
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		closed = append(closed, i)
	}
	return closed, nil
}

// withdraw closes the open questions of the units that f ends, so that no one can
// answer them after the terminal event.
func (r *Run) withdraw(f *Facts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, u := range f.Units {
		for _, id := range r.byID[u.ID].questions {
			if IsFinal(u.State) {
				body, err := Encode(closing{Resolution: interrupt.Resolution{Outcome: Withdrawn, Reason: u.Reason, At: u.UpdatedAt}})
				f.Resolutions, f.err = append(f.Resolutions, store.Resolution{ID: id, Body: body}), cmp.Or(f.err, err)
			}
		}
	}
}
