package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Worker does one unit's work, from the start each time, and says how it ended.
// It must pass on the errors of [Step], [Once], [Unit.Call] and [Unit.Ask]. With
// any but [ErrWaiting] the unit stays pending: for want of funds the run then waits,
// and otherwise it stops.
type Worker func(ctx context.Context, u *Unit) (Verdict, error)

// Verdict is how a unit ended: a final state, or [Waiting].
type Verdict struct {
	State, Reason string
}

// Pass holds the options of one pass over a run's units: one call of [Run.Work].
type Pass struct {
	// Parallel is how many units run at once. Zero means one, in order.
	Parallel int
	// Drain, once closed, lets running units finish and starts no others.
	Drain <-chan struct{}
	// Needs gives, by unit, those that must have ended before it starts, in whatever state.
	Needs map[string][]string
}

// Work runs each unit that is not final. Unless it fails, Status then says where
// the run stands: completed, waiting, or pending if it was drained or ctx ended.
func (r *Run) Work(ctx context.Context, pass Pass, worker Worker) error {
	if r.Status == store.Completed {
		return nil
	}
	if err := r.obey(ctx); err != nil {
		return err
	}
	if err := r.stand(store.Running, ""); err != nil {
		return err
	}
	ctx, stop := r.whileOwned(ctx)
	defer stop()
	r.account = r.newAccount()
	defer func() { r.cost, r.fresh = r.account.Cost(), false }()

	c := &crew{Pass: pass, run: r, worker: worker, ctx: ctx, behind: map[string][]*slot{}, done: make(chan struct{})}
	r.mu.Lock()
	r.crew = c
	c.hire()
	r.mu.Unlock()
	c.note(r.watch(context.WithoutCancel(ctx), c.done))
	<-c.done

	// A request that came in the last moments is obeyed too.
	c.note(r.obey(context.WithoutCancel(ctx)))
	if len(c.behind) > 0 && !c.stopped() {
		c.waits = cmp.Or(c.waits, "some work needs other work, which is waiting")
	}
	return cmp.Or(c.failure, r.rest(c.waits))
}

// Sleep keeps the run, waiting for the reason given, until the time comes, the
// pass is drained, ctx ends or no unit is left. It obeys cancels meanwhile.
func (r *Run) Sleep(ctx context.Context, pass Pass, until time.Time, reason string) error {
	if err := r.rest(reason); err != nil {
		return err
	}
	// By the wall clock, which unlike a timer goes on while the machine is suspended.
	for until = until.Round(0); r.Status != store.Completed && time.Now().Before(until); {
		select {
		case <-ctx.Done():
			return nil
		case <-pass.Drain:
			return nil
		case <-time.After(cancelPoll):
		}
		obeyed := r.obeyed
		err := r.obey(context.WithoutCancel(ctx))
		if err == nil && r.obeyed != obeyed {
			err = r.rest(reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// execute runs one unit, and records the state that it ends in.
func (c *crew) execute(ctx context.Context, s *slot) error {
	r := c.run
	var verdict Verdict
	r.mu.Lock()
	id := s.ID
	r.mu.Unlock()
	u, err := r.unit(ctx, id)
	if err == nil {
		verdict, err = c.worker(ctx, u)
	}
	if errors.Is(err, ErrWaiting) {
		verdict, err = Verdict{State: Waiting}, nil
	}
	if err == nil && verdict.State != Waiting && (verdict.State == "" || !IsFinal(verdict.State)) {
		err = fmt.Errorf("unit %s ended in state %q, which is not final", id, verdict.State)
	}

	r.mu.Lock()
	switch {
	case err == nil && IsFinal(verdict.State):
		// It has ended by itself, so any cancel comes too late.
	case s.end != nil:
		verdict, err = *s.end, nil
	case err != nil:
		verdict = Verdict{State: Pending}
	}
	unchanged := s.State == verdict.State && u.last == nil && u.postponed == nil
	r.mu.Unlock()

	if ctx.Err() != nil {
		err = nil // Being stopped is no failure.
	}
	if !unchanged {
		f := cmp.Or(u.last, r.facts(id))
		f.From(&Attempt{}).setState(verdict.State, verdict.Reason) // The end is no model's doing.
		err = cmp.Or(r.commit(u.carry(f)), err)
	}
	return r.leave(s, err)
}

// leave marks the unit as no longer running, and acts on a cancel or a decision that came while
// its state was being written.
func (r *Run) leave(s *slot, err error) error {
	r.mu.Lock()
	s.stop(nil)
	s.stop = nil
	late, id := s.end != nil && !IsFinal(s.State), s.ID
	if s.woken && s.State == Waiting {
		r.crew.offer(s)
	}
	r.mu.Unlock()
	if !late {
		return err
	}
	f := r.facts(id)
	f.setState(s.end.State, s.end.Reason)
	return r.commit(f)
}
