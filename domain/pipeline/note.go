package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// How far a question has come. The values are a stored format.
const (
	accepted  = "accepted"
	unchecked = "unchecked" // The answer fits the schema, and awaits the rules and validators.
	rejected  = "rejected"  // Another answer is to be asked for.
	abandoned = "abandoned" // No more are, in this run.
)

// maxReason is how much is kept of why an answer was rejected.
const maxReason = 2000

// note is what the store holds about one question. Its JSON form is a stored format.
type note struct {
	State  string `json:"state"`
	Answer string `json:"answer,omitempty"`
	// By is the digest of the endpoint that answered.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Run is the pass that wrote a note which is not accepted. To any other, a
	// rejection is history, and the question starts afresh.
	Run string `json:"run,omitempty"`
	// Talks counts the conversations of a step with tools, so that each has its own journal.
	Talks int `json:"talks,omitempty"`
	effort
}

// effort is what a question has taken. Forecasts rest on it.
type effort struct {
	Attempts int   `json:"attempts,omitempty"`
	Input    int64 `json:"in,omitempty"`
	Output   int64 `json:"out,omitempty"`
	// Millis is zero for answers from a batch.
	Millis int64 `json:"ms,omitempty"`
}

func (e *effort) add(usage *llm.Usage, wall time.Duration) {
	e.Attempts++
	e.Millis += int64((wall + time.Millisecond - 1) / time.Millisecond)
	if usage != nil {
		e.Input, e.Output = e.Input+usage.Prompt(), e.Output+usage.Output
	}
}

// policy is what a reply is held to, apart from its schema.
type policy struct {
	Checked     bool `json:"checked,omitempty"`
	MaxAttempts int  `json:"max_attempts"`
}

func (s *step) policy() policy { return policy{s.judges != "", s.MaxAttempts} }

// after returns the note that follows from a reply, or from the want of one.
func (s *session) after(n note, out *route.Outcome, by string, p policy) note {
	n.Answer, n.By, n.Reason, n.Run = string(out.Structured), by, "", s.stamp
	var usage *llm.Usage
	if out.Response != nil {
		n.Answer, usage = cmp.Or(n.Answer, strings.TrimSpace(out.Response.Message.Text())), out.Response.Usage
	}
	n.add(usage, out.Wall)
	switch {
	case out.Err == nil && p.Checked:
		n.State = unchecked
	case out.Err == nil:
		n.State, n.Run = accepted, ""
	case route.IsVerdict(out.Err.Kind):
		n = s.reject(n, route.Objection(out.Err), p)
	default:
		n = s.reject(n, fmt.Sprintf("%s: %v", out.Entry, out.Err), policy{})
	}
	return n
}

func (s *session) reject(n note, reason string, p policy) note {
	n.State, n.Reason, n.Run = rejected, canon.Cut(s.Router.Redactor().String(reason), maxReason), s.stamp
	if n.Attempts >= p.MaxAttempts {
		n.State, n.Answer = abandoned, ""
	}
	return n
}

func keep(f *durable.Facts, key string, value any) {
	body, _ := durable.Encode(value) // Our own types always encode.
	f.Keep(key, body)
}

// fetch decodes the value under each key, and leaves it zero where there is none.
func fetch[T any](ctx context.Context, s *session, keys ...string) ([]T, error) {
	bodies, err := s.Engine.Store().Values(ctx, keys...)
	values := make([]T, len(keys))
	for i, body := range bodies {
		if body == nil {
			continue
		}
		if err := durable.Decode(body, &values[i]); err != nil {
			return nil, fmt.Errorf("a value in the store is damaged: %w", err)
		}
	}
	return values, err
}

func fetchOne[T any](ctx context.Context, s *session, key string) (value T, err error) {
	values, err := fetch[T](ctx, s, key)
	if err != nil {
		return value, err
	}
	return values[0], nil
}
