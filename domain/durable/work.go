package durable

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Worker does one unit's work, from the start each time, and says how it ended.
// It must pass on the errors of [Step], [Once] and [Unit.Call]. With an error the
// unit stays pending: for want of funds the run then waits, and otherwise it stops.
type Worker func(ctx context.Context, u *Unit) (Verdict, error)

// Verdict is how a unit ended: a final state, or [Waiting].
type Verdict struct {
	State, Reason string
}

// Pass is how one go at a run's units is made.
type Pass struct {
	// Parallel is how many units run at once. Zero means one, in order.
	Parallel int
	// Drain, once closed, lets running units finish and starts no others.
	Drain <-chan struct{}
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
	r.account = budget.NewAccount(r.Cap, r.cost)
	defer func() { r.cost, r.fresh = r.account.Cost(), false }()

	c := crew{run: r, worker: worker, drain: pass.Drain}
	watching, stopWatching := context.WithCancel(ctx)
	var watcher, workers sync.WaitGroup
	watcher.Go(func() { c.note(r.watch(watching)) })
	for range min(max(pass.Parallel, 1), len(r.slots)) {
		workers.Go(func() { c.work(ctx) })
	}
	workers.Wait()
	stopWatching()
	watcher.Wait()

	// A request that came in the last moments is obeyed too.
	c.note(r.obey(context.WithoutCancel(ctx)))
	return cmp.Or(c.failure, r.rest(c.waits))
}

// crew hands a run's units to its workers.
type crew struct {
	run    *Run
	worker Worker
	drain  <-chan struct{}

	// The run's mutex guards these.
	next    int
	waits   string
	failure error
}

func (c *crew) work(ctx context.Context) {
	for {
		unitCtx, stop := context.WithCancelCause(ctx)
		s := c.take(ctx, stop)
		if s != nil {
			c.note(c.execute(unitCtx, s))
		}
		stop(nil)
		if s == nil {
			return
		}
	}
}

// take returns the next unit to run, or nil.
func (c *crew) take(ctx context.Context, stop context.CancelCauseFunc) *slot {
	select {
	case <-ctx.Done():
		return nil
	case <-c.drain:
		return nil
	default:
	}
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	for c.failure == nil && c.next < len(c.run.slots) {
		s := c.run.slots[c.next]
		if c.next++; !IsFinal(s.State) && s.cancel == nil {
			s.stop = stop
			return s
		}
	}
	return nil
}

// note keeps the first failure, and the first reason to wait. After a want of
// funds the other units still get their turn, as they may need less.
func (c *crew) note(err error) {
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	if route.NeedsFunds(err) {
		c.waits = cmp.Or(c.waits, err.Error())
	} else {
		c.failure = cmp.Or(c.failure, err)
	}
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
	if err == nil && verdict.State != Waiting && (verdict.State == "" || !IsFinal(verdict.State)) {
		err = fmt.Errorf("unit %s ended in state %q, which is not final", id, verdict.State)
	}

	r.mu.Lock()
	switch {
	case err == nil && IsFinal(verdict.State):
		s.State = verdict.State // From here a cancel comes too late.
	case s.cancel != nil:
		verdict, err = Verdict{Cancelled, s.cancel.Reason}, nil
	case err != nil:
		verdict = Verdict{State: Pending}
	}
	unchanged := s.State == verdict.State && !IsFinal(s.State)
	r.mu.Unlock()

	if ctx.Err() != nil {
		err = nil // Being stopped is no failure.
	}
	if !unchanged {
		f := r.facts(id)
		f.setState(verdict.State, verdict.Reason)
		if commitErr := r.commit(f); commitErr != nil {
			return commitErr
		}
	}
	return r.leave(s, err)
}

// leave marks the unit as no longer running, and obeys a cancel that came while
// its state was being written.
func (r *Run) leave(s *slot, err error) error {
	r.mu.Lock()
	s.stop = nil
	late, id := s.cancel != nil && !IsFinal(s.State), s.ID
	r.mu.Unlock()
	if !late {
		return err
	}
	f := r.facts(id)
	f.setState(Cancelled, s.cancel.Reason)
	return r.commit(f)
}
