package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// verbatim outranks every .gitattributes. With it a worktree's bytes are the
// tree's bytes, so what was checked is what is committed, and no change can be
// hidden from a diff.
const verbatim = "* -text -filter -ident !eol !working-tree-encoding !diff !merge\n"

// sealed returns a session on a git directory that reads no settings of the
// user or the system, and calls no hook.
func (r *repository) sealed(gitDir string) session {
	return session{
		Git: r.Git, dir: gitDir,
		env: []string{"GIT_DIR=" + gitDir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1"},
		config: []setting{
			{"core.hooksPath", "/dev/null"},
			{"core.fsmonitor", "false"},
			// The journal will name what we store, so it must be on disk first.
			{"core.fsync", "objects,reference"},
			{"core.fsyncMethod", "batch"},
		},
	}
}

// refs returns a session on the real git directory, for reading refs. It must
// not be used for commands that touch files.
func (r *repository) refs() session { return r.sealed(r.gitDir) }

// refWriter is refs for commands that write them. Newer versions of git also
// take hooks from the config, and each of those must be turned off by name.
func (r *repository) refWriter(ctx context.Context) (session, error) {
	s := r.refs()
	settings, err := s.settings(ctx)
	for key := range settings {
		if hook, ok := strings.CutSuffix(key, ".event"); ok && strings.HasPrefix(key, "hook.") {
			s = s.withConfig(setting{hook + ".enabled", "false"}, setting{key, ""})
		}
	}
	return s.withEnv(r.identity()...), err
}

// identity names the user as author, or llm-kit if git does not know them.
func (r *repository) identity() []string {
	name, email := r.settings["user.name"], r.settings["user.email"]
	if name == "" || email == "" {
		name, email = "llm-kit", "llm-kit@localhost"
	}
	return []string{"GIT_AUTHOR_NAME=" + name, "GIT_AUTHOR_EMAIL=" + email, "GIT_COMMITTER_NAME=" + name, "GIT_COMMITTER_EMAIL=" + email}
}

// private is a throwaway git directory, with an index of its own, on the
// repository's object store.
type private struct {
	session
	gitDir string
}

// private returns a new one, which the caller must close.
func (r *repository) private() (*private, error) {
	dir, err := os.MkdirTemp("", "llm-kit-git-")
	if err != nil {
		return nil, err
	}
	p := &private{gitDir: dir, session: r.sealed(dir).
		withEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(r.commonDir, "objects")).
		// These only describe the file system.
		withConfig(r.inherited("core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode",
			"core.longpaths", "core.sharedrepository")...)}
	err = errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.Mkdir(filepath.Join(dir, "info"), 0o700),
		p.write("HEAD", "ref: refs/heads/none\n"),
		p.write("config", "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = "+r.hash+"\n"),
		p.write("info/attributes", verbatim),
		p.borrow(r.commonDir, "shallow"),
	)
	if err != nil {
		p.close()
		return nil, fmt.Errorf("make a temporary git directory: %w", err)
	}
	return p, nil
}

// inherited returns those of the keys that the user has set.
func (r *repository) inherited(keys ...string) []setting {
	var settings []setting
	for _, key := range keys {
		if value, ok := r.settings[key]; ok {
			settings = append(settings, setting{key, value})
		}
	}
	return settings
}

// on returns a session whose working tree is dir.
func (p *private) on(dir string) session {
	s := p.withEnv("GIT_WORK_TREE=" + dir)
	s.dir = dir
	return s
}

func (p *private) write(name, content string) error {
	return os.WriteFile(filepath.Join(p.gitDir, name), []byte(content), 0o600)
}

// borrow copies a file of another git directory, if it has it.
func (p *private) borrow(from, name string) error {
	content, err := os.ReadFile(filepath.Join(from, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return p.write(name, string(content))
}

func (p *private) close() { _ = os.RemoveAll(p.gitDir) }
