package durable

import (
	"context"
	"errors"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var errNoPruner = errors.New("this store cannot delete runs")

// Delete removes the run and the values that are its alone. What it cost stays on
// the books. The caller must still Close it.
func (r *Run) Delete(ctx context.Context, values store.Keys) error {
	if p, ok := r.engine.store.(store.Pruner); ok {
		return p.Delete(ctx, r.ID, r.lease.Epoch, values)
	}
	return errNoPruner
}

// Compact frees the space that deleted runs took.
func (e *Engine) Compact(ctx context.Context) error {
	if p, ok := e.store.(store.Pruner); ok {
		return p.Compact(ctx)
	}
	return errNoPruner
}
