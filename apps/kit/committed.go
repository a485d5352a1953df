package kit

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Committed reports whether a repository's HEAD holds the file at path, by whatever
// links that is reached. Such a file may have come with a clone.
func (e Env) Committed(ctx context.Context, path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	repo, err := Repositories(e).Open(ctx, filepath.Dir(path))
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
