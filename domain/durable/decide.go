package durable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// ErrNoInterrupt means that a run has no interrupt with the id.
var ErrNoInterrupt = errors.New("no such interrupt")

// Decision is a person's reply to a question.
type Decision struct {
	interrupt.Decision
	// By says who made it, such as an account's name.
	By string
}

// Decide records a decision, whether or not the run has a live owner, and reports
// whether that changed anything: the same decision again does not. It runs no work,
// but if the outcome ends the unit, it returns once the unit has ended.
//
// A refusal wraps one of the errors of [interrupt.Interrupt.Resolve].
func (e *Engine) Decide(ctx context.Context, run, id string, d Decision) (i *Interrupt, changed bool, err error) {
	if i, err = e.Interrupt(ctx, run, id); err != nil {
		return nil, false, err
	}
	i, changed, err = e.decide(ctx, i, d)
	if i != nil && i.ending() != nil {
		if _, endErr := e.awaitEnd(ctx, run, []string{i.Unit}); endErr != nil {
			return i, changed, endErr
		}
	}
	return i, changed, err
}

func (e *Engine) decide(ctx context.Context, stored *Interrupt, d Decision) (_ *Interrupt, changed bool, err error) {
	d.Reason = e.redactor.String(d.Reason)
	for { // At most twice: if another decision gets in first, this one is judged against it.
		now := time.Now().UTC().Truncate(time.Microsecond)
		if stored.Lapsed(now) {
			if stored, err = e.expire(ctx, stored); err != nil {
				return nil, false, err
			}
		}
		i := *stored
		if changed, err = i.Resolve(d.Decision, now, schema.CheckSubset); !changed {
			return stored, false, err
		}
		i.By = d.By
		if stored, changed, err = e.close(ctx, &i); changed || err != nil {
			return stored, changed, err
		}
	}
}

func (e *Engine) expire(ctx context.Context, lapsed *Interrupt) (*Interrupt, error) {
	i := *lapsed
	i.Resolution = &interrupt.Resolution{Outcome: interrupt.Expired, At: time.Now().UTC().Truncate(time.Microsecond)}
	stored, _, err := e.close(ctx, &i)
	return stored, err
}

// close stores i's resolution unless there is one, and returns the interrupt as stored.
func (e *Engine) close(ctx context.Context, i *Interrupt) (stored *Interrupt, won bool, err error) {
	body, err := Encode(closing{*i.Resolution, i.By})
	if err != nil {
		return nil, false, err
	}
	f := (&Run{engine: e, Run: store.Run{ID: i.Run, Kind: i.plugin}}).facts(i.Unit)
	if f.Emit(i.Question.Attempt, event.Interrupt, i.payload(i.Resolution.Outcome.Phase())); f.err != nil {
		return nil, false, f.err
	}
	if won, err = e.store.Resolve(ctx, i.Run, store.Resolution{ID: i.ID, Body: body}, f.Events...); err != nil {
		return nil, false, fmt.Errorf("run %s: %w", i.Run, err)
	}
	stored, err = e.Interrupt(ctx, i.Run, i.ID)
	return stored, won, err
}

// Interrupt returns one interrupt of a run, or [ErrNoInterrupt].
func (e *Engine) Interrupt(ctx context.Context, run, id string) (*Interrupt, error) {
	return ReadInterrupt(ctx, e.store, run, id)
}

// ReadInterrupt is [Engine.Interrupt] for a caller that only reads.
func ReadInterrupt(ctx context.Context, s store.Reader, run, id string) (*Interrupt, error) {
	rows, err := s.Interrupts(ctx, run, id)
	if err != nil {
		return nil, err
	}
	if id == "" || len(rows) == 0 {
		return nil, fmt.Errorf("run %s: %w: %q", run, ErrNoInterrupt, id)
	}
	return decodeInterrupt(run, rows[0])
}

// Interrupts returns all that a run has asked, oldest first.
func Interrupts(ctx context.Context, s store.Reader, run string) ([]*Interrupt, error) {
	return InterruptsWhere(ctx, s, run, func(store.Interrupt) bool { return true })
}

// InterruptsWhere is [Interrupts] for a caller that wants only some of them decoded.
func InterruptsWhere(ctx context.Context, s store.Reader, run string, wanted func(store.Interrupt) bool) ([]*Interrupt, error) {
	rows, err := s.Interrupts(ctx, run, "")
	rows = slices.DeleteFunc(rows, func(row store.Interrupt) bool { return !wanted(row) })
	all := make([]*Interrupt, len(rows))
	for n := 0; n < len(rows) && err == nil; n++ {
		all[n], err = decodeInterrupt(run, rows[n])
	}
	return all, err
}

// Unanswered returns the questions that can still be decided, oldest first: those
// of one run, or with "" of all.
func (e *Engine) Unanswered(ctx context.Context, run string) ([]*Interrupt, error) {
	refs, err := e.store.OpenInterrupts(ctx, run)
	if err != nil {
		return nil, err
	}
	var open []*Interrupt
	for _, ref := range refs {
		i, err := e.Interrupt(ctx, ref.Run, ref.ID)
		if err != nil {
			return nil, err
		}
		if i.Resolution == nil && !i.Lapsed(time.Now()) {
			open = append(open, i)
		}
	}
	return open, nil
}
