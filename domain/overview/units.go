package overview

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Unit is a piece of a run, such as a job.
type Unit struct {
	ID        string    `json:"id"`
	State     string    `json:"state"`
	Reason    string    `json:"reason,omitempty"`
	UpdatedAt time.Time `json:"updated_at"`
}

// UnitPage is some of a run's units, in the order that they start.
type UnitPage struct {
	Units []Unit `json:"units"`
	Next  string `json:"next,omitempty" doc:"Pass it as after for the next page"`
}

// Units returns a page of a run's units.
func (v *Viewer) Units(ctx context.Context, id string, filter store.UnitFilter) (UnitPage, error) {
	run, err := v.stored(ctx, id)
	if err != nil {
		return UnitPage{}, err
	}
	return v.units(ctx, run, filter)
}

func (v *Viewer) units(ctx context.Context, run store.Run, filter store.UnitFilter) (UnitPage, error) {
	limit := filter.Limit
	filter.Limit++
	stored, err := v.Store.UnitPage(ctx, run.ID, filter)
	stored, next := page(stored, limit, func(u store.Unit) string { return u.ID })
	units := make([]Unit, len(stored))
	for i, u := range stored {
		if units[i] = Unit(u); u.State == durable.Running && !run.Owned {
			units[i].State = durable.Pending
		}
	}
	return UnitPage{units, next}, err
}

// unit returns one unit and its run, or [ErrNoUnit].
func (v *Viewer) unit(ctx context.Context, id, unit string) (store.Run, Unit, error) {
	run, err := v.stored(ctx, id)
	if err != nil {
		return run, Unit{}, err
	}
	found, err := v.units(ctx, run, store.UnitFilter{ID: unit, Limit: 1})
	if len(found.Units) == 0 {
		return run, Unit{}, cmp.Or(err, fmt.Errorf("run %s: %w: %q", id, ErrNoUnit, unit))
	}
	return run, found.Units[0], err
}
