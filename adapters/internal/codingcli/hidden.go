package codingcli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/internal/secretfiles"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// hidden returns all that a request's agent must not see, as a sandbox can take it.
// A sandbox hides a path by mounting over it, so a missing one would be created in
// the user's project, and one inside another could not be mounted.
func hidden(req harness.Request, env Env) []string {
	if req.TextOnly || req.Sandbox == harness.FullAccess {
		return nil
	}
	dir := resolved(req.Dir)
	// To name a store among the directories to work in is to share it.
	stores := slices.DeleteFunc(env.credentialStores(), func(store string) bool {
		return slices.ContainsFunc(req.AddDirs, func(added string) bool { return holds(resolved(store), resolved(added)) })
	})
	origin := cmp.Or(req.Origin, req.Dir)
	private := slices.Concat(privateIn(origin), privateIn(req.Project))
	for _, root := range slices.Compact([]string{ProjectRoot(origin), repositoryOf(req.Project)}) {
		private = append(private, secretfiles.Under(root)...)
	}
	if req.Origin != "" && resolved(req.Origin) != dir {
		// A worktree has only what was let into it, even if it lies in the project.
		private = slices.DeleteFunc(private, func(path string) bool { return holds(dir, path) })
	}
	var found []string
	for _, path := range slices.Concat(req.Hidden, env.logins(), stores, private) {
		// The user may have put the worktrees among our records.
		if path = existing(path); path != "" && !holds(path, dir) {
			found = append(found, path)
		}
	}
	slices.Sort(found)
	var outermost []string
	for _, path := range found {
		if !slices.ContainsFunc(outermost, func(outer string) bool { return holds(outer, path) }) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

// privateIn lists the guarded files and our own in dir, and above it as far as its repository's root.
func privateIn(dir string) (paths []string) {
	if dir == "" {
		return nil
	}
	root := ProjectRoot(dir)
	for dir = resolved(dir); ; dir = filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, ".llm-kit", ".env"), filepath.Join(dir, ".llm-kit", "state"))
		paths = append(paths, secretfiles.In(dir)...)
		if dir == root {
			return paths
		}
	}
}

// existing returns an absolute path with no link in it, or "" if there is nothing to
// cover. People point variables and histories at /dev/null, which commands need.
func existing(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeDevice != 0 {
		return ""
	}
	return resolved(path)
}

// ProjectRoot returns the root of the git repository that holds dir, or else dir, with no link in it.
func ProjectRoot(dir string) string { return cmp.Or(repositoryOf(dir), resolved(dir)) }

// repositoryOf returns the root of the git repository that holds dir, or "".
func repositoryOf(dir string) string {
	if dir == "" {
		return ""
	}
	for above := resolved(dir); ; above = filepath.Dir(above) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			return above
		}
		if above == filepath.Dir(above) {
			return ""
		}
	}
}

func resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path) // A missing path has no links to follow.
	return cmp.Or(target, filepath.Clean(path))
}

// holds reports whether path is dir, or lies under it.
func holds(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
