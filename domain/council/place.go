package council

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// PlaceOf returns a stored run's project and worktree. The worktree may not have been
// made, and has no Dir if no worker ever took the run.
func PlaceOf(ctx context.Context, s store.Reader, run store.Run) (root string, w workspace.Worktree, err error) {
	var d definition
	if err := json.Unmarshal(run.Definition, &d); err != nil {
		return "", w, fmt.Errorf("run %s: its definition is damaged: %w", run.ID, err)
	}
	err = d.findHome(ctx, s, run.ID)
	return d.Root, d.Worktree, err
}

// Delete removes a run from the store.
func Delete(ctx context.Context, run *durable.Run) error {
	return run.Delete(ctx, store.Keys{Exact: []string{homeKey(run.ID)}})
}
