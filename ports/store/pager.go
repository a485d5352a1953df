package store

import "context"

// Pager reads runs a page at a time, so that the cost of a page does not grow with
// the store. A cursor that names nothing gives an empty page, as does an unknown run.
type Pager interface {
	// RunPage returns runs, newest first and without their definitions.
	RunPage(ctx context.Context, filter RunFilter) ([]Run, error)
	// RunHead is [Reader.Run] without the definition, which can be megabytes.
	RunHead(ctx context.Context, id string) (Run, error)
	// UnitPage returns units in the order of [Reader.Units].
	UnitPage(ctx context.Context, run string, filter UnitFilter) ([]Unit, error)
	// UnitCounts returns how many of a run's units are in each state.
	UnitCounts(ctx context.Context, run string) (map[string]int, error)
	// EventCount returns how many events a run has, which is the next one's seq.
	EventCount(ctx context.Context, run string) (int64, error)
	// LastRecords returns the end of a unit's journal, oldest first: its last n
	// records or more. Fewer than n are the whole journal.
	LastRecords(ctx context.Context, run, unit string, n int) ([]Record, error)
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

// UnitFilter chooses a page of units. An empty ID or State matches any.
type UnitFilter struct {
	ID, State string
	// After is the id of the last unit of the page before, if there was one.
	After string
	Limit int
}
