// Package git keeps agents' work in worktrees and on branches, with the git
// program, version 2.38 or later.
//
// An agent can write much that git would obey: attributes, the worktree's .git
// file, a nested repository and, from the host, the repository's own config and
// hooks. So every call that reads or writes file content runs in a throwaway git
// directory that shares only the object store. The real one is used for refs
// alone, with hooks off. Nothing is ever discovered from a worktree.
package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Config configures a [Git].
type Config struct {
	Launcher process.Launcher // Required.
	// Env is the user's environment. It serves to find git and to read a few
	// settings, such as their name. Nothing else in it reaches git.
	Env []string
}

// Git is a [workspace.Opener].
type Git struct {
	launcher process.Launcher
	system   []string // What any program needs of the environment.
	personal []string // What leads to the user's settings.
}

// New returns a Git. It runs nothing.
func New(c Config) *Git {
	return &Git{
		launcher: c.Launcher,
		system:   pick(c.Env, "PATH", "PATHEXT", "SYSTEMROOT", "TMPDIR", "TMP", "TEMP"),
		personal: pick(c.Env, "HOME", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "XDG_CONFIG_HOME", "SUDO_UID",
			"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES"),
	}
}

func pick(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, strings.ToUpper(name))
	})
}

// repository is a [workspace.Repository].
type repository struct {
	*Git
	root, subdir string
	gitDir       string // Holds the checkout's HEAD and index.
	commonDir    string // Holds objects and refs. It differs if the checkout is itself a worktree.
	hash         string // sha1 or sha256.
	settings     map[string]string

	// registry guards git's list of worktrees, which git does not lock.
	registry sync.Mutex
}

// Open implements [workspace.Opener].
func (g *Git) Open(ctx context.Context, dir string) (workspace.Repository, error) {
	asUser := session{Git: g, dir: dir, env: g.personal}
	out, err := asUser.run(ctx, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--show-prefix")
	if e, ok := errors.AsType[*exitError](err); ok && e.says("not a git repository", "must be run in a work tree") {
		return nil, fmt.Errorf("%s is %w, and isolation needs one", dir, workspace.ErrNoRepository)
	}
	if err != nil {
		return nil, fmt.Errorf("open the repository at %s: %w", dir, err)
	}
	facts := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if len(facts) != 5 {
		return nil, fmt.Errorf("open the repository at %q: its path holds a line break, or git is older than 2.38", dir)
	}
	settings, err := asUser.settings(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the repository at %s: %w", dir, err)
	}
	return &repository{
		Git:  g,
		root: filepath.Clean(facts[0]), gitDir: filepath.Clean(facts[1]), commonDir: filepath.Clean(facts[2]),
		hash: facts[3], subdir: path.Clean(facts[4]), settings: settings,
	}, nil
}
