package wire

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit"
)

// RefuseClonedStore fails if a store that nobody named came with the repository. Workers
// take up its runs unasked, and would run a stranger's commands with the user's keys.
func (s Settings) RefuseClonedStore(ctx context.Context) error {
	if s.namedStore() != "" || !s.committed(ctx, s.StorePath()) {
		return nil
	}
	return fmt.Errorf("the store %s is committed to this repository, so its runs may be a stranger's: "+
		"delete it, or if you trust it, name it with --store", s.StorePath())
}

// committed reports whether HEAD holds the file at path, by whatever links that is reached.
func (s Settings) committed(ctx context.Context, path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	repo, err := kit.Repositories(s.Env).Open(ctx, filepath.Dir(path))
	if err != nil {
		return false
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return false
	}
	paths, _ := repo.Paths(ctx, head) // A commit that cannot be read was not checked out.
	name := filepath.ToSlash(filepath.Join(repo.Subdir(), filepath.Base(path)))
	return slices.ContainsFunc(paths, func(tracked string) bool { return strings.EqualFold(tracked, name) })
}
