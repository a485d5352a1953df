package durable

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// eventPage is how many events are held in memory at once.
const eventPage = 1000

// Summary is a run as it stands, allowing for an owner that died before it
// could say so.
type Summary struct {
	store.Run
	Totals store.Totals
}

// Summarize adds its totals to a run that was read from s.
func Summarize(ctx context.Context, s store.Reader, run store.Run) (Summary, error) {
	totals, err := s.Totals(ctx, run.ID)
	if !run.Owned {
		totals.Held, totals.Reserved = totals.Held+totals.Reserved, 0
		if run.Status == store.Running {
			run.Status, run.Reason = store.Pending, "its process died"
		}
	}
	return Summary{run, totals}, err
}

// Recheck ends the reading of a run's parts, which another process may have overtaken.
// A run that was resumed meanwhile becomes Owned, so that its new work is not taken for
// a dead owner's. One that was deleted is [store.ErrNoRun], as the parts may be missing.
func Recheck(ctx context.Context, s store.Reader, run *store.Run) error {
	now, err := s.Run(ctx, run.ID)
	if err == nil && !now.CreatedAt.Equal(run.CreatedAt) {
		err = store.ErrNoRun // Its id has gone to a new run.
	}
	if err != nil {
		return fmt.Errorf("run %s: %w", run.ID, err)
	}
	run.Owned = run.Owned || now.Owned
	return nil
}

// Latest returns up to limit runs of a kind, or with "" of any, newest first. Only
// a store that is no [store.Pager] has to list all that it holds.
func (e *Engine) Latest(ctx context.Context, kind string, limit int) ([]store.Run, error) {
	if pager, ok := e.store.(store.Pager); ok {
		return pager.RunPage(ctx, store.RunFilter{Kind: kind, Limit: limit})
	}
	runs, err := e.store.Runs(ctx)
	runs = slices.DeleteFunc(runs, func(run store.Run) bool { return kind != "" && run.Kind != kind })
	return runs[:min(limit, len(runs))], err
}

// List returns up to limit runs, newest first.
func (e *Engine) List(ctx context.Context, limit int) ([]Summary, error) {
	runs, err := e.Latest(ctx, "", limit)
	if err != nil {
		return nil, err
	}
	list := make([]Summary, len(runs))
	for i := range list {
		if list[i], err = Summarize(ctx, e.store, runs[i]); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Events yields a run's events so far, in order, as canonical JSON.
func (e *Engine) Events(ctx context.Context, run string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for from := int64(0); ; from += eventPage {
			page, err := e.store.Events(ctx, run, from, eventPage)
			if err == nil && from == 0 && len(page) == 0 { // Every run has a first event.
				err = fmt.Errorf("run %s: %w", run, store.ErrNoRun)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, line := range page {
				if !yield(line, nil) {
					return
				}
			}
			if len(page) < eventPage {
				return
			}
		}
	}
}
