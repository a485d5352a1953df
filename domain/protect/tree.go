package protect

import (
	"context"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// InTree returns the files of a stored tree. Once ctx ends they all look absent.
func InTree(ctx context.Context, trees workspace.Trees, tree string) Source {
	return func(path string) ([]byte, bool) {
		content, err := trees.ReadFile(ctx, tree, path)
		return content, err == nil
	}
}

// Objection tells an agent that it changed these protected files. It is empty if there are none.
func Objection(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return "it changed " + workspace.Some(paths) + ", which the check rests on: leave that as it was, and put any new tests in new files that do not change how the others run"
}
