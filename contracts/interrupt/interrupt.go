// Package interrupt is the contract for work that waits on a person: it asks a
// typed question, and later one answer, rejection or lapse is recorded, once.
//
// The package holds the rules and no state. A store loads an [Interrupt], calls
// [Interrupt.Expire] and [Interrupt.Resolve], and saves it if it changed.
package interrupt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
)

// V1 names the contract.
const V1 = "plugins-kit.interrupt-contract/v1"

// The limits of the contract.
const (
	MaxRequestBytes = 131072 // of a request document
	MaxKindLength   = 64
	MaxInputBytes   = 65536 // of an answer, in canonical form
	MaxReasonLength = 2000  // code points; a longer reason is cut
)

// The ways in which a request or a decision is refused.
var (
	ErrRequest  = errors.New("invalid interrupt request")
	ErrDecision = errors.New("invalid decision")
	ErrInput    = errors.New("invalid answer")
	ErrConflict = errors.New("the interrupt was already resolved otherwise")
	ErrExpired  = errors.New("the interrupt has expired")
)

// Action is what a person does about a question.
type Action string

// The actions.
const (
	Answer Action = "answer"
	Reject Action = "reject"
)

// Decision is a person's reply to a [Request].
type Decision struct {
	Action Action
	// Input is any JSON value, and goes only with [Answer]. Empty means null.
	Input json.RawMessage
	// Reason is optional, and goes only with [Reject].
	Reason string
}

// Outcome is how an interrupt closed.
type Outcome string

// The outcomes.
const (
	Answered Outcome = "answered"
	Rejected Outcome = "rejected"
	Expired  Outcome = "expired"
)

// Phase returns the phase of the [event.Interrupt] event that records o.
func (o Outcome) Phase() string {
	if o == Answered {
		return event.PhaseResolved
	}
	return string(o)
}

// Resolution is the one record that closes an interrupt.
type Resolution struct {
	Outcome Outcome `json:"outcome"`
	// Input is the answer as JSON. It is empty for the other outcomes.
	Input  json.RawMessage `json:"input,omitempty"`
	Reason string          `json:"reason,omitempty"`
	At     time.Time       `json:"at"`
}

// Validator returns an error if the JSON value input does not satisfy the JSON
// Schema. CheckSubset in the domain's schema package is one.
type Validator func(schema, input []byte) error

// Interrupt is a recorded request and what became of it.
type Interrupt struct {
	ID        string    `json:"id"`
	Request   Request   `json:"request"`
	CreatedAt time.Time `json:"created_at"`
	// Resolution is nil while the interrupt is open.
	Resolution *Resolution `json:"resolution,omitempty"`
}

// ExpiresAt returns when the interrupt lapses, or the zero time if it never does.
func (i *Interrupt) ExpiresAt() time.Time {
	if i.Request.ExpiresInSeconds == 0 {
		return time.Time{}
	}
	return i.CreatedAt.Add(time.Duration(i.Request.ExpiresInSeconds) * time.Second)
}

// Lapsed reports whether the interrupt is open although its time is up.
func (i *Interrupt) Lapsed(now time.Time) bool {
	end := i.ExpiresAt()
	return i.Resolution == nil && !end.IsZero() && !now.Before(end)
}

// Expire closes the interrupt if it has lapsed, and reports whether it did. No
// timer runs, so whoever writes next calls this.
func (i *Interrupt) Expire(now time.Time) bool {
	if !i.Lapsed(now) {
		return false
	}
	i.Resolution = &Resolution{Outcome: Expired, At: now}
	return true
}

// Resolve closes the interrupt with d, and reports whether that changed it.
// Repeating the recorded decision succeeds and changes nothing.
//
// An error leaves the interrupt as it was. It wraps [ErrDecision], [ErrExpired],
// [ErrConflict], or [ErrInput] together with any error from validate.
func (i *Interrupt) Resolve(d Decision, now time.Time, validate Validator) (changed bool, err error) {
	r, err := d.resolution(now)
	switch stored := i.Resolution; {
	case err != nil:
		return false, err
	case i.Lapsed(now) || stored != nil && stored.Outcome == Expired:
		return false, ErrExpired
	case stored != nil && stored.replayedBy(r):
		return false, nil
	case stored != nil:
		return false, fmt.Errorf("%w: it was %s", ErrConflict, stored.Outcome)
	case len(r.Input) > MaxInputBytes:
		return false, fmt.Errorf("%w: it is %d bytes; the limit is %d", ErrInput, len(r.Input), MaxInputBytes)
	case r.Outcome == Answered:
		if err := validate(i.Request.RequestSchema, r.Input); err != nil {
			return false, fmt.Errorf("%w: %w", ErrInput, err)
		}
	}
	i.Resolution = &r
	return true, nil
}

func (d Decision) resolution(now time.Time) (Resolution, error) {
	input, err := canonical(d.Input)
	switch {
	case d.Action != Answer && d.Action != Reject:
		return Resolution{}, fmt.Errorf("%w: %q is neither %s nor %s", ErrDecision, d.Action, Answer, Reject)
	case d.Action == Reject && string(input) != "null":
		return Resolution{}, fmt.Errorf("%w: a rejection takes no input", ErrDecision)
	case d.Action == Reject:
		return Resolution{Outcome: Rejected, Reason: canon.Cut(d.Reason, MaxReasonLength), At: now}, nil
	case d.Reason != "":
		return Resolution{}, fmt.Errorf("%w: an answer takes no reason", ErrDecision)
	case err != nil:
		return Resolution{}, fmt.Errorf("%w: %w", ErrInput, err)
	}
	return Resolution{Outcome: Answered, Input: input, At: now}, nil
}

func (r Resolution) replayedBy(next Resolution) bool {
	// A store may have respelled the input: encoding/json escapes "<", for one.
	input, err := canonical(r.Input)
	sameInput := r.Outcome != Answered || err == nil && bytes.Equal(input, next.Input)
	return r.Outcome == next.Outcome && r.Reason == next.Reason && sameInput
}

// canonical formats an input. It must also fit one level down, in a document.
func canonical(input json.RawMessage) ([]byte, error) {
	if len(input) == 0 {
		return []byte("null"), nil
	}
	data, err := canon.Format(input)
	if err != nil {
		return nil, err
	}
	if _, err := canon.Marshal([]any{json.RawMessage(data)}); err != nil {
		return nil, canon.Errorf("", "nested more than %d levels deep", canon.MaxDepth-1)
	}
	return data, nil
}

// Document returns what the waiting work is given when it goes on: canonical
// JSON with the schema literal "<owner>.interrupt-resolution/v1". It uses only
// recorded values, so the bytes are the same every time.
func (i *Interrupt) Document(owner string) ([]byte, error) {
	r := i.Resolution
	switch {
	case !shape.IsName(owner):
		return nil, fmt.Errorf("resolution owner %q must be %s", owner, shape.NameRule)
	case r == nil:
		return nil, fmt.Errorf("interrupt %s is still open", i.ID)
	case r.Outcome != Answered && r.Outcome != Rejected && r.Outcome != Expired:
		return nil, fmt.Errorf("interrupt %s has the unknown outcome %q", i.ID, r.Outcome)
	}
	var input any
	if len(r.Input) > 0 {
		input = r.Input
	}
	return canon.Marshal(map[string]any{
		"schema":       owner + ".interrupt-resolution/v1",
		"interrupt_id": i.ID,
		"kind":         i.Request.Kind,
		"outcome":      r.Outcome,
		"input":        input,
		"payload":      i.Request.Payload,
		"resolved_at":  event.At(r.At),
	})
}
