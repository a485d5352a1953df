package durable

import (
	"context"
	"errors"
)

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
