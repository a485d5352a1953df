package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// cancelPoll is how often an owner looks for cancel requests. With the time that
// a process gets to end, it keeps a cancel well within a second.
const cancelPoll = 100 * time.Millisecond

// cancelWait is how long Cancel waits for a live owner to obey.
const cancelWait = 10 * time.Second

// ErrCancelled is the cause with which a cancelled unit's context ends.
var ErrCancelled = errors.New("the work was cancelled")

// Cancel ends the named units of a run, or all if none is named, and returns once
// they are final. The request is stored, so whoever owns the run obeys it.
func (e *Engine) Cancel(ctx context.Context, run, reason string, units ...string) error {
	if err := e.requestCancel(ctx, run, reason, units); err != nil {
		return fmt.Errorf("run %s: %w", run, err)
	}
	for deadline := time.Now().Add(cancelWait); time.Now().Before(deadline); time.Sleep(cancelPoll / 4) {
		all, err := e.store.Units(ctx, run)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(all, func(u store.Unit) bool {
			return !IsFinal(u.State) && (len(units) == 0 || slices.Contains(units, u.ID))
		}) {
			return nil
		}
		r, err := e.Resume(ctx, run)
		if err == nil {
			return errors.Join(cmp.Or(r.obey(ctx), r.rest(r.Reason)), r.Close())
		}
		if !errors.Is(err, store.ErrBusy) {
			return err
		}
	}
	return fmt.Errorf("run %s: the cancel is stored, but the process that owns the run has not obeyed it within %s", run, cancelWait)
}

func (e *Engine) requestCancel(ctx context.Context, run, reason string, units []string) error {
	reason = e.redactor.String(reason)
	if len(units) == 0 {
		return e.store.Cancel(ctx, run, store.Cancel{Reason: reason})
	}
	all, err := e.store.Units(ctx, run)
	if err != nil {
		return err
	}
	ids := make([]string, len(all))
	for i, u := range all {
		ids[i] = u.ID
	}
	for _, id := range units {
		if !slices.Contains(ids, id) {
			return fmt.Errorf("it has no %q: %s", id, spell.Hint(id, ids))
		}
	}
	for _, id := range units {
		if err := e.store.Cancel(ctx, run, store.Cancel{Unit: id, Reason: reason}); err != nil {
			return err
		}
	}
	return nil
}

// watch obeys cancel requests until ctx ends.
func (r *Run) watch(ctx context.Context) error {
	tick := time.NewTicker(cancelPoll)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
			if err := r.obey(context.WithoutCancel(ctx)); err != nil {
				return err
			}
		}
	}
}

// obey acts on new cancel requests. It ends idle units itself. A running one is
// told to stop, and records its own end once its calls are settled.
func (r *Run) obey(ctx context.Context) error {
	requests, err := r.engine.store.Cancels(ctx, r.ID)
	if err != nil {
		return err
	}
	var idle []*slot
	r.mu.Lock()
	for _, request := range requests[r.obeyed:] {
		named := r.slots
		if request.Unit != "" {
			named = []*slot{r.byID[request.Unit]}
		}
		for _, s := range named {
			if s == nil || s.cancel != nil || IsFinal(s.State) {
				continue
			}
			if s.cancel = &request; s.stop != nil {
				s.stop(ErrCancelled)
			} else {
				idle = append(idle, s)
			}
		}
	}
	r.obeyed = len(requests)
	r.mu.Unlock()

	if len(idle) == 0 {
		return nil
	}
	f := r.facts("")
	for _, s := range idle {
		f.about(s.ID).setState(Cancelled, s.cancel.Reason)
	}
	return r.commit(f)
}
