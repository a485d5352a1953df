// Package overview reads runs of every kind for people to watch: lists, timelines,
// open questions and spend. It changes nothing, and all its text is redacted.
package overview

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Store is what a [Viewer] reads.
type Store interface {
	store.Reader
	store.Pager
	Usage(ctx context.Context, since time.Time) ([]meter.Line, error)
	Charges(ctx context.Context, since time.Time) ([]meter.Line, error)
}

// Viewer reads a store. All its fields are required. It is safe for concurrent use.
type Viewer struct {
	Store    Store
	Redactor *redact.Redactor
	// Repositories gives the diffs of work that was done on this machine.
	Repositories workspace.Opener
	Councils     *council.Runner

	titles memo[runKey, string]
	// counts are those of completed runs.
	counts   memo[runKey, map[string]int]
	expiries memo[store.InterruptRef, time.Time]
}

// ErrNoUnit means that a run has no unit with the id.
var ErrNoUnit = errors.New("no such unit")

// runKey names a run for good, and with events as it stood at one moment.
type runKey struct {
	id              string
	created, events int64
}

// maxText is how many characters are shown of one answer, argument list or result.
const maxText = 8000

// text redacts before it cuts, so that the cut splits no secret.
func (v *Viewer) text(s string) string {
	return canon.Clip(v.Redactor.String(s), maxText, "…")
}

func (v *Viewer) stored(ctx context.Context, id string) (store.Run, error) {
	run, err := v.Store.RunHead(ctx, id)
	if err != nil {
		return run, fmt.Errorf("run %s: %w", id, err)
	}
	return run, nil
}

// page cuts a list that was read with one item to spare, and returns the cursor of
// the next page, or "" if there is none.
func page[T any](items []T, limit int, id func(T) string) (_ []T, next string) {
	if len(items) <= limit {
		return items, ""
	}
	return items[:limit], id(items[limit-1])
}
