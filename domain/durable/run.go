package durable

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Run is a run that this process owns.
type Run struct {
	// Run is as it was stored. A change to Cap holds from the next [Run.Work].
	store.Run
	// Observe, if set, sees all facts just after they commit. It is called concurrently.
	Observe func(store.Facts)

	engine  *Engine
	journal *journal
	lease   store.Lease
	// fresh means that the journal is known to be empty.
	fresh   bool
	cost    budget.Cost
	account *budget.Account
	// source is set for a share whose parent has a cap.
	source budget.Source

	mu    sync.Mutex
	slots []*slot
	byID  map[string]*slot
	// obeyed is how many of the stored cancel requests have been acted on.
	obeyed int
	// followed holds the interrupts whose outcome has not been acted on.
	followed map[string]*Interrupt
	// crew is set during a pass.
	crew *crew
}

// slot is what the run knows about one unit. The run's mutex guards it.
type slot struct {
	store.Unit
	// stop is set while the unit's work is running.
	stop context.CancelCauseFunc
	// end is how a cancel or a decision ends the unit, if one does.
	end *Verdict
	// questions are the ids of its interrupts, and woken says that one has
	// closed since its work last began.
	questions []string
	woken     bool
}

// Close gives up the run, so that another process can take it at once.
func (r *Run) Close() error { return r.lease.Release() }

// Units returns the run's units as they stand.
func (r *Run) Units() []store.Unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	units := make([]store.Unit, len(r.slots))
	for i, s := range r.slots {
		units[i] = s.Unit
	}
	return units
}

// Unit returns one of the run's units as it stands, or a zero one.
func (r *Run) Unit(id string) (u store.Unit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.byID[id]; s != nil {
		u = s.Unit
	}
	return u
}

// Cost returns what the run had cost when it was taken over or last stopped.
func (r *Run) Cost() budget.Cost { return r.cost }

// Amend adds a result to a unit's journal from outside its work, and leaves its
// state alone. It serves for what happens after a unit has ended, such as tidying up.
func (r *Run) Amend(unit, key string, result any) error {
	body, err := Encode(result)
	if err != nil {
		return fmt.Errorf("record %s of %s: %w", key, unit, err)
	}
	f := r.facts(unit)
	f.Records = []store.Record{{Unit: unit, Key: key, Phase: store.Result, Body: body}}
	return r.commit(f)
}

func (r *Run) index(units []store.Unit) {
	r.byID = make(map[string]*slot, len(units))
	for _, u := range units {
		s := &slot{Unit: u}
		r.slots, r.byID[u.ID] = append(r.slots, s), s
	}
}

// load reads the run, and tidies up after an owner that died.
func (r *Run) load(ctx context.Context, id string) (err error) {
	s := r.engine.store
	if r.Run, err = s.Run(ctx, id); err != nil {
		return err
	}
	units, err := s.Units(ctx, id)
	if err != nil {
		return err
	}
	totals, err := s.Totals(ctx, id)
	if err != nil {
		return err
	}
	interrupts, err := Interrupts(ctx, s, id)
	if err != nil {
		return err
	}
	r.index(units)
	for _, i := range interrupts {
		r.follow(i)
	}
	r.cost = budget.Cost{Spent: totals.Spent, Held: totals.Held + totals.Reserved}

	f := r.facts("")
	if totals.Reserved != 0 {
		// Its calls in flight may have been billed, and no one will say for how much.
		f.Charges = []store.Charge{{At: time.Now(), Totals: store.Totals{Reserved: -totals.Reserved, Held: totals.Reserved}}}
	}
	for _, u := range units {
		if u.State == Running {
			f.about(u.ID).setState(Pending, "")
		}
	}
	if len(f.Charges)+len(f.Units) == 0 {
		return nil
	}
	return r.commit(f)
}

func (r *Run) commit(f *Facts) error {
	if len(f.Units) > 0 {
		r.withdraw(f)
	}
	if f.err != nil {
		return f.err
	}
	if err := r.journal.commit(store.Write{Run: r.ID, Epoch: r.lease.Epoch, Facts: f.Facts}); err != nil {
		return err
	}
	if len(f.Units) > 0 {
		r.mu.Lock()
		for _, u := range f.Units {
			if r.byID[u.ID].Unit = u; IsFinal(u.State) {
				r.crew.release(u.ID)
			}
		}
		r.mu.Unlock()
	}
	if r.Observe != nil {
		r.Observe(f.Facts)
	}
	return nil
}

// stand records the run's status.
func (r *Run) stand(status store.Status, reason string) error {
	r.Status, r.Reason = status, r.engine.redactor.String(reason)
	f := r.facts("")
	f.Standing = new(r.Standing)
	return r.commit(f)
}

// rest records the run's status at the end of a pass. Waits is the reason, if it was paused.
func (r *Run) rest(waits string) error {
	status := store.Completed
	for _, u := range r.Units() {
		switch {
		case u.State == Waiting:
			status = store.Waiting
		case !IsFinal(u.State) && waits != "":
			return r.stand(store.Waiting, waits)
		case !IsFinal(u.State):
			return r.stand(store.Pending, "")
		}
	}
	return r.stand(status, "")
}
