package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

func (r *repository) Root() string { return r.root }

func (r *repository) Subdir() string { return r.subdir }

func (r *repository) Resolve(ctx context.Context, revision string) (string, error) {
	commit, err := r.refs().line(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	switch {
	case answeredNo(err) && revision == "HEAD":
		return "", fmt.Errorf("the repository at %s has no commit yet", r.root)
	case answeredNo(err), err == nil && checkIDs(commit) != nil:
		return "", fmt.Errorf("%.200q names no commit in the repository at %s", revision, r.root)
	}
	return commit, err
}

func (r *repository) Dirty(ctx context.Context) ([]string, error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	p, err := r.private()
	if err != nil {
		return nil, err
	}
	defer p.close()

	// The user's files were checked out under their attributes and line endings,
	// so they are judged by those. A filter that is named there has no driver here.
	errs := []error{
		p.write("HEAD", head+"\n"), p.write("info/attributes", ""),
		p.borrow(r.commonDir, "info/attributes"), p.borrow(r.commonDir, "info/exclude"),
	}
	halves, _ := fs.Glob(os.DirFS(r.gitDir), "sharedindex.*") // Of a split index.
	for _, name := range halves {
		errs = append(errs, p.borrow(r.gitDir, name))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	entries, err := p.on(r.root).
		withEnv(pick(r.personal, "HOME", "USERPROFILE", "XDG_CONFIG_HOME")...). // For their list of files to ignore.
		withEnv("GIT_INDEX_FILE="+filepath.Join(r.gitDir, "index")).
		withConfig(r.inherited("core.autocrlf", "core.eol", "core.excludesfile")...).
		// To look inside a submodule, git would run there under its config.
		list(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		entries[i] = entry[len("XY "):]
	}
	slices.Sort(entries)
	return slices.Compact(entries), nil
}
