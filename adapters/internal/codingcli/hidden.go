package codingcli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// ClaudeDir is where Claude Code keeps its settings and its login.
func (e Env) ClaudeDir() string {
	return cmp.Or(e.Get("CLAUDE_CONFIG_DIR"), filepath.Join(e.Home(), ".claude"))
}

// CodexDir is where Codex keeps its settings and its login.
func (e Env) CodexDir() string { return cmp.Or(e.Get("CODEX_HOME"), filepath.Join(e.Home(), ".codex")) }

// logins are the files in which the CLIs keep credentials. Each CLI's agent could read the others'.
func (e Env) logins() []string {
	data := cmp.Or(e.Get("XDG_DATA_HOME"), filepath.Join(e.Home(), ".local", "share"))
	return []string{
		filepath.Join(e.ClaudeDir(), ".credentials.json"), filepath.Join(e.CodexDir(), "auth.json"), filepath.Join(data, "opencode", "auth.json"),
	}
}

// hidden returns all that a request's agent must not see, as a sandbox can take it.
// A sandbox hides a path by mounting over it, so a missing one would be created in
// the user's project, and one inside another could not be mounted.
func hidden(req harness.Request, env Env) []string {
	if req.TextOnly || req.Sandbox == harness.FullAccess {
		return nil
	}
	var found []string
	for _, path := range slices.Concat(req.Hidden, env.logins(), privateIn(cmp.Or(req.Origin, req.Dir)), privateIn(req.Project)) {
		// The user may have put the worktrees among our records.
		if path, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) && !holds(path, resolved(req.Dir)) {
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

// privateIn lists the environment files and our own in dir, and above it as far as its repository's root.
func privateIn(dir string) (paths []string) {
	if dir == "" {
		return nil
	}
	root := ProjectRoot(dir)
	for dir = resolved(dir); ; dir = filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, ".llm-kit", ".env"), filepath.Join(dir, ".llm-kit", "state"))
		entries, _ := os.ReadDir(dir) // What we cannot list, the agent cannot either.
		for _, entry := range entries {
			// A directory of that name is a Python environment.
			if name := entry.Name(); strings.HasPrefix(name, ".env") && workspace.Sensitive(name) != "" && !entry.IsDir() {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
		if dir == root {
			return paths
		}
	}
}

// ProjectRoot returns the root of the git repository that holds dir, or else dir, with no link in it.
func ProjectRoot(dir string) string {
	dir = resolved(dir)
	for above := dir; ; above = filepath.Dir(above) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			return above
		}
		if above == filepath.Dir(above) {
			return dir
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
