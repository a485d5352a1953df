package council

import (
	"context"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Delete removes a run from the store.
func Delete(ctx context.Context, run *durable.Run) error {
	return run.Delete(ctx, store.Keys{Exact: []string{homeKey(run.ID)}})
}
