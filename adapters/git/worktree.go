package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/wipe"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

const (
	// unfinished is the reason on a worktree's lock until its files are in place.
	// git writes the lock first, so it marks whatever a crash leaves half made.
	unfinished = "llm-kit is making this worktree"
	// baseFile, in a worktree's record, says that it is ours and finished.
	baseFile = "llm-kit-base"
)

// record is the directory in which git keeps a worktree's HEAD and index. It is
// empty if git knows no such worktree.
type record string

func (rec record) read(name string) string {
	if rec == "" {
		return ""
	}
	content, _ := os.ReadFile(rec.path(name)) // An absent file says nothing.
	return strings.TrimSpace(string(content))
}

func (rec record) path(name string) string { return filepath.Join(string(rec), name) }

func (rec record) finished() bool { return rec.read(baseFile) != "" }

func (rec record) halfMade() bool { return !rec.finished() && rec.read("locked") == unfinished }

// remove begins with the file by which a record is found, so that a crash
// leaves nothing that looks like a damaged worktree.
func (rec record) remove() error {
	return errors.Join(os.Remove(rec.path("gitdir")), os.RemoveAll(string(rec)))
}

// record finds w from the repository's side. The .git file in w also leads
// there, but anyone who works in w can rewrite it.
func (r *repository) record(w workspace.Worktree) (record, error) {
	if !filepath.IsAbs(w.Dir) || filepath.Clean(w.Dir) != w.Dir {
		return "", fmt.Errorf("worktree %q: the path must be absolute and clean", w.Dir)
	}
	if err := checkIDs(w.Base); err != nil {
		return "", fmt.Errorf("worktree %s: base: %w", w.Dir, err)
	}
	records := filepath.Join(r.commonDir, "worktrees")
	names, err := os.ReadDir(records)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	want := filepath.Join(realPath(w.Dir), ".git")
	for _, name := range names {
		rec := record(filepath.Join(records, name.Name()))
		link := filepath.Clean(rec.read("gitdir"))
		if link != want && rec.path(link) != want { // It may be relative.
			continue
		}
		if base := rec.read(baseFile); base != "" && base != w.Base {
			return "", fmt.Errorf("worktree %s starts from %.12s, not %.12s", w.Dir, base, w.Base)
		}
		return rec, nil
	}
	return "", nil
}

// realPath resolves the symbolic links above path, as far as it exists.
func realPath(path string) string {
	parent := filepath.Dir(path)
	resolved, err := filepath.EvalSymlinks(parent)
	if err != nil && parent != path {
		resolved = realPath(parent)
	}
	return filepath.Join(resolved, filepath.Base(path))
}

// checkOurs refuses any directory that Add did not make, such as the user's checkout.
func (r *repository) checkOurs(w workspace.Worktree) error {
	rec, err := r.record(w)
	if err != nil {
		return err
	}
	if !rec.finished() {
		return r.errNotOurs(w)
	}
	info, err := os.Lstat(w.Dir)
	if err != nil {
		return fmt.Errorf("worktree: %w", err)
	}
	if !info.IsDir() {
		return fmt.Errorf("worktree %s is no longer a directory", w.Dir)
	}
	return nil
}

func (r *repository) errNotOurs(w workspace.Worktree) error {
	return fmt.Errorf("%s is not a worktree that llm-kit made of the repository at %s", w.Dir, r.root)
}

func (r *repository) Add(ctx context.Context, w workspace.Worktree) error {
	rec, err := r.record(w)
	if err != nil {
		return err
	}
	if rec.finished() && exists(w.Dir) {
		return r.checkOurs(w)
	}
	if rec, err = r.register(ctx, w); err == nil {
		err = r.fill(ctx, w, rec)
	}
	if err != nil {
		return fmt.Errorf("make worktree %s: %w", w.Dir, err)
	}
	return nil
}

// register has git record a worktree that has no files yet.
func (r *repository) register(ctx context.Context, w workspace.Worktree) (record, error) {
	s, err := r.refWriter(ctx)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(w.Dir), 0o700); err != nil {
		return "", err
	}
	r.registry.Lock()
	defer r.registry.Unlock()
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		if err := r.clearRemains(w); err != nil {
			return "", err
		}
		_, err := s.run(ctx, "worktree", "add", "--no-checkout", "--detach", "--lock", "--reason", unfinished, "--", w.Dir, w.Base)
		if err == nil {
			return r.record(w)
		}
		// git dies on reading a record that another process is writing or removing.
		if e, ok := errors.AsType[*exitError](err); !ok || !e.says("worktrees/") || pause > time.Second {
			return "", err
		}
		time.Sleep(pause)
	}
}

// clearRemains removes a half-made worktree, or the record of one that was deleted.
func (r *repository) clearRemains(w workspace.Worktree) error {
	rec, err := r.record(w)
	switch {
	case err != nil:
		return err
	case rec.halfMade():
		return errors.Join(wipe.Dir(w.Dir), rec.remove())
	case rec.finished() && !exists(w.Dir):
		return rec.remove()
	}
	return nil
}

// fill checks out the base, and leaves an index for those who run git there.
func (r *repository) fill(ctx context.Context, w workspace.Worktree, rec record) error {
	if rec == "" {
		return errors.New("git recorded it under another path")
	}
	p, err := r.private()
	if err != nil {
		return err
	}
	defer p.close()
	if _, err := p.on(w.Dir).withEnv("GIT_INDEX_FILE="+rec.path("index")).run(ctx, "read-tree", "--reset", "-u", w.Base); err != nil {
		return err
	}
	if err := os.WriteFile(rec.path(baseFile), []byte(w.Base+"\n"), 0o600); err != nil {
		return err
	}
	return os.Remove(rec.path("locked"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
