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

// Ended is a unit after a cancel.
type Ended struct {
	store.Unit
	// Cancelled is false for a unit that had ended, or ended by itself meanwhile.
	Cancelled bool
}

// Cancel ends the named units of a run, or all if none is named, and returns them
// once they are final. The request is stored, so whoever owns the run obeys it.
func (e *Engine) Cancel(ctx context.Context, run, reason string, ids ...string) ([]Ended, error) {
	before, err := e.named(ctx, run, ids)
	if err != nil {
		return nil, err
	}
	requested := ids
	if len(ids) == 0 {
		requested = []string{""}
	}
	for _, id := range requested {
		if err := e.store.Cancel(ctx, run, store.Cancel{Unit: id, Reason: e.redactor.String(reason)}); err != nil {
			return nil, fmt.Errorf("run %s: %w", run, err)
		}
	}
	after, err := e.awaitEnd(ctx, run, ids)
	ended := make([]Ended, len(after))
	for i, u := range after {
		ended[i] = Ended{u, u.State == Cancelled && !IsFinal(before[i].State)}
	}
	return ended, err
}

// awaitEnd returns the named units once a stored request to end them has been obeyed.
func (e *Engine) awaitEnd(ctx context.Context, run string, ids []string) ([]store.Unit, error) {
	for deadline := time.Now().Add(cancelWait); time.Now().Before(deadline); {
		units, err := e.named(ctx, run, ids)
		if err != nil || !slices.ContainsFunc(units, func(u store.Unit) bool { return !IsFinal(u.State) }) {
			return units, err
		}
		if err := e.obeyIfFree(ctx, run); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("run %s: the request is stored, but the process that owns the run has not obeyed it within %s", run, cancelWait)
}

// named returns the units with these ids, or all if there are none.
func (e *Engine) named(ctx context.Context, run string, ids []string) ([]store.Unit, error) {
	units, err := e.store.Units(ctx, run)
	if err != nil || len(ids) == 0 {
		return units, err
	}
	if len(units) == 0 {
		return nil, fmt.Errorf("run %s: %w", run, store.ErrNoRun)
	}
	all := make([]string, len(units))
	for i, u := range units {
		all[i] = u.ID
	}
	for _, id := range ids {
		if !slices.Contains(all, id) {
			return nil, fmt.Errorf("run %s has no %q: %s", run, id, spell.Hint(id, all))
		}
	}
	return slices.DeleteFunc(units, func(u store.Unit) bool { return !slices.Contains(ids, u.ID) }), nil
}

// obeyIfFree stands in for the owner of a run that has none, and otherwise gives
// the owner a moment.
func (e *Engine) obeyIfFree(ctx context.Context, run string) error {
	r, err := e.Resume(ctx, run)
	if errors.Is(err, store.ErrBusy) {
		time.Sleep(cancelPoll / 4)
		return nil
	}
	if err != nil {
		return err
	}
	waits := r.Reason
	if r.Status == store.Pending { // Its reason is no pause.
		waits = ""
	}
	return errors.Join(cmp.Or(r.obey(ctx), r.rest(waits)), r.Close())
}

// watch obeys cancel requests and decisions until done is closed.
func (r *Run) watch(ctx context.Context, done <-chan struct{}) error {
	tick := time.NewTicker(cancelPoll)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-tick.C:
			if err := r.obey(ctx); err != nil {
				return err
			}
		}
	}
}

// obey acts on new cancel requests and decisions. It ends idle units itself. A
// running one is told to stop, and records its own end once its calls are settled.
func (r *Run) obey(ctx context.Context) error {
	requests, err := r.engine.store.Cancels(ctx, r.ID)
	if err != nil {
		return err
	}
	decided, err := r.decisions(ctx)
	if err != nil {
		return err
	}
	f := r.facts("")
	end := func(s *slot, verdict *Verdict) {
		if s == nil || s.end != nil || IsFinal(s.State) {
			return
		}
		if s.end = verdict; s.stop != nil {
			s.stop(ErrCancelled)
		} else {
			f.about(s.ID).setState(verdict.State, verdict.Reason)
		}
	}

	r.mu.Lock()
	for _, request := range requests[r.obeyed:] {
		named := r.slots
		if request.Unit != "" {
			named = []*slot{r.byID[request.Unit]}
		}
		for _, s := range named {
			end(s, &Verdict{Cancelled, request.Reason})
		}
	}
	r.obeyed = len(requests)
	var woken []*slot
	for _, i := range decided {
		delete(r.followed, i.ID)
		if s, verdict := r.byID[i.Unit], i.ending(); verdict != nil {
			end(s, verdict)
		} else if s.woken = true; s.stop == nil && s.State == Waiting {
			woken = append(woken, s)
		}
	}
	r.crew.offer(woken...)
	r.mu.Unlock()

	if len(f.Units) == 0 {
		return nil
	}
	return r.commit(f)
}
