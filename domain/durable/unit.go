package durable

import (
	"context"
	"errors"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/budget"
)

// Unit is one unit of a run, while it is worked on. Steps with different keys
// may run concurrently.
type Unit struct {
	ID  string
	run *Run

	past     Past
	isPart   bool
	retainer retainer
	// last is a step that waits to commit with the unit's state.
	last *Facts

	mu       sync.Mutex
	numbered int
	// postponed waits for the next write.
	postponed []*Facts
	started   bool
}

func (r *Run) unit(ctx context.Context, id string) (u *Unit, err error) {
	u = &Unit{ID: id, run: r}
	r.mu.Lock()
	fresh := r.fresh
	r.mu.Unlock()
	if !fresh {
		u.past, err = ReadPast(ctx, r.engine.store, r.ID, id)
		u.numbered = u.past.numbered
	}
	return u, err
}

// Past returns the unit's journal as it was when this pass began.
func (u *Unit) Past() *Past { return &u.past }

// RunID returns the id of the unit's run.
func (u *Unit) RunID() string { return u.run.ID }

// Budget returns the account of the unit's run.
func (u *Unit) Budget() *budget.Account { return u.run.account }

// errPartAsks refuses a question that no state would show as waiting.
var errPartAsks = errors.New("this work cannot wait for a person")

// Part returns a piece of the unit with a journal of its own, which is read only
// now. So a unit of any size needs memory only for the pieces being worked on. A
// part has no state, and cannot [Unit.Ask].
func (u *Unit) Part(ctx context.Context, id string) (*Unit, error) {
	id = u.ID + "/" + id
	past, err := ReadPast(ctx, u.run.engine.store, u.run.ID, id)
	return &Unit{ID: id, run: u.run, past: past, numbered: past.numbered, started: true, isPart: true}, err
}
