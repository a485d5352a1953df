package store

import "context"

// Pager reads runs a page at a time, so that the cost of a page does not grow with
// the store. A cursor that names nothing gives an empty page, as does an unknown run.
type Pager interface {
	// RunPage returns runs, newest first and without their definitions.
	RunPage(ctx context.Context, filter RunFilter) ([]Run, error)
	// UnitPage returns up to limit units in the order of [Reader.Units], starting
	// after the one with this id or, with "", at the first.
	UnitPage(ctx context.Context, run, after string, limit int) ([]Unit, error)
	// UnitCounts returns how many of a run's units are in each state.
	UnitCounts(ctx context.Context, run string) (map[string]int, error)
	// EventCount returns how many events a run has, which is the next one's seq.
	EventCount(ctx context.Context, run string) (int64, error)
}

// RunFilter chooses a page of runs. An empty Kind or Status matches any.
type RunFilter struct {
	Kind string
	// Status is the stored one, which stays running if the owner dies.
	Status Status
	// After is the id of the last run of the page before, if there was one.
	After string
	Limit int
}
