package council

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// ErrUnnamed refuses a decision that names no gate. Repeated, it would pass the next one.
var ErrUnnamed = errors.New("a decision must name the approval that it is about")

// handover is how long the process that asked at a gate gets to let go of the run.
const handover = 2 * time.Second

// Decision is a person's word on one gate.
type Decision struct {
	Approval    string // Required.
	Approve     bool
	Actor, Note string
}

// Decide records a decision and does no work. A rejection cancels the run. It
// reports whether anything changed: the same decision again changes nothing, and
// the opposite one is [interrupt.ErrConflict]. An id that has not been asked is
// [durable.ErrNoInterrupt].
func (r *Runner) Decide(ctx context.Context, id string, d Decision) (_ *Run, changed bool, err error) {
	s, err := r.load(ctx, id)
	if err == nil {
		changed, err = s.decide(ctx, d)
	}
	if err != nil {
		return nil, false, err
	}
	run, err := s.report(ctx)
	return run, changed, err
}

// Answer is [Runner.Decide] and then, if that approved a gate, [Runner.Resume].
func (r *Runner) Answer(ctx context.Context, id string, d Decision, pass Pass) (run *Run, changed bool, err error) {
	s, err := r.load(ctx, id)
	if err == nil {
		changed, err = s.decide(ctx, d)
	}
	if err != nil {
		return nil, false, err
	}
	for deadline := time.Now().Add(handover); changed && d.Approve && time.Now().Before(deadline); time.Sleep(handover / 100) {
		if run, err = s.resume(ctx, pass); !errors.Is(err, store.ErrBusy) {
			return run, true, err
		}
	}
	// An owner that stays has seen the approval, and goes on by itself.
	run, err = s.publish(ctx)
	return run, changed, err
}

func (s *session) decide(ctx context.Context, d Decision) (changed bool, err error) {
	if d.Approval == "" {
		return false, ErrUnnamed
	}
	note, by, want := s.brief(d.Note), s.brief(d.Actor), interrupt.Answered
	decision := consent{Note: note}.decision(by)
	if !d.Approve {
		decision.Decision, want = interrupt.Decision{Action: interrupt.Reject, Reason: note}, interrupt.Rejected
	}
	stored, changed, err := s.Engine.Decide(ctx, s.id, d.Approval, decision)
	switch {
	case stored == nil || stored.Resolution == nil || !errors.Is(err, interrupt.ErrConflict):
		return changed, err
	case stored.Resolution.Outcome == want: // Only the note differs.
		return false, nil
	}
	return false, fmt.Errorf("%s was %s: %w", d.Approval, wordFor(stored), interrupt.ErrConflict)
}

func wordFor(i *durable.Interrupt) string {
	if i.Resolution.Outcome == interrupt.Answered {
		return "approved"
	}
	return string(i.Resolution.Outcome)
}
