package protect

import (
	"context"
	"path"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// InTree returns the files of a stored tree. Once ctx ends they all look absent.
func InTree(ctx context.Context, trees workspace.Trees, tree string) Source {
	return func(path string) ([]byte, bool) {
		content, err := trees.ReadFile(ctx, tree, path)
		return content, err == nil
	}
}

// InFiles returns the files of a directory, as they are at each read. Once ctx ends they all look absent.
func InFiles(ctx context.Context, files workspace.Files) Source {
	return func(path string) ([]byte, bool) {
		content, err := files.Read(ctx, path)
		return content, err == nil
	}
}

// Watch seals the protected files before a check. The function that it returns gives
// the objection, if they have changed since. A check runs the agent's code, so a new
// test could otherwise overwrite an old one just before its turn.
func (r Rules) Watch(paths []string, read Source) (tampered func() string) {
	before := r.Seal(paths, read)
	return func() string {
		// Configure and CMake write a Makefile. Of make's names it comes last, so it hides no other.
		generated := func(name string) bool { return before[name] == "" && path.Base(name) == "Makefile" }
		if broken := slices.DeleteFunc(r.Broken(before, r.Seal(paths, read)), generated); len(broken) > 0 {
			return "while the check ran, " + Objection(broken)
		}
		return ""
	}
}

// Objection tells an agent that it changed these protected files. It is empty if there are none.
func Objection(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return "it changed " + workspace.Some(paths) + ", which the check rests on: leave that as it was, and put any new tests in new files that do not change how the others run"
}
