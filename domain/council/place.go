package council

import (
	"encoding/json"
	"fmt"

	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// PlaceOf returns a stored run's project and worktree. The worktree may not have been made.
func PlaceOf(run store.Run) (root string, w workspace.Worktree, err error) {
	var d definition
	if err := json.Unmarshal(run.Definition, &d); err != nil {
		return "", w, fmt.Errorf("run %s: its definition is damaged: %w", run.ID, err)
	}
	return d.Root, d.Worktree, nil
}
