package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/wipe"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func (r *repository) Remove(ctx context.Context, w workspace.Worktree, how workspace.Removal) error {
	rec, err := r.record(w)
	switch {
	case err != nil:
		return err
	case rec == "" && !exists(w.Dir):
		return nil
	case !rec.finished() && !rec.halfMade():
		return r.errNotOurs(w)
	case rec.finished() && !how.Force:
		if err := r.checkSaved(ctx, w, rec, how.Disposable); err != nil {
			return fmt.Errorf("worktree %s is kept: %w", w.Dir, err)
		}
	}
	if how.DryRun {
		return nil
	}
	// Were a crash to leave it half deleted in place, the missing files would pass for work.
	doomed := w.Dir + ".removing"
	if exists(w.Dir) {
		if err := errors.Join(wipe.Dir(doomed), os.Rename(w.Dir, doomed)); err != nil {
			return fmt.Errorf("remove worktree %s: %w", w.Dir, err)
		}
	}
	if err := errors.Join(wipe.Dir(doomed), wipe.Dir(w.Scratch())); err != nil {
		return fmt.Errorf("remove worktree %s: %w", w.Dir, err)
	}
	r.registry.Lock()
	defer r.registry.Unlock()
	return rec.remove()
}

// checkSaved returns [workspace.ErrUnsaved] unless branches hold all the work in w.
func (r *repository) checkSaved(ctx context.Context, w workspace.Worktree, rec record, disposable []string) error {
	out, err := r.refs().run(ctx, "rev-list", "--no-commit-header", "--format=%T", "--branches", "--not", w.Base, "--")
	if err != nil {
		return err
	}
	held := strings.Fields(out)

	head := "worktrees/" + filepath.Base(string(rec)) + "/HEAD"
	loose, err := r.refs().line(ctx, "rev-list", "-1", "--no-commit-header", "--format=%H %T", head, "--not", w.Base, "--branches", "--")
	if err != nil {
		return err
	}
	if commit, tree, ok := strings.Cut(loose, " "); ok && !slices.Contains(held, tree) {
		return fmt.Errorf("%w: commit %.12s", workspace.ErrUnsaved, commit)
	}
	if !exists(w.Dir) {
		return nil
	}

	s, err := r.snapshot(ctx, w, w.Base)
	if err != nil {
		return err
	}
	defer s.close()
	if !slices.Contains(held, s.tree) {
		changed, err := s.list(ctx, "diff-tree", "-r", "-z", "--name-only", w.Base, s.tree)
		if err != nil {
			return err
		}
		if len(changed) > 0 {
			return fmt.Errorf("%w: changes to %s", workspace.ErrUnsaved, workspace.Some(changed))
		}
	}
	omitted, err := s.omitted(ctx)
	if err != nil {
		return err
	}
	if omitted = slices.DeleteFunc(omitted, func(name string) bool { return slices.Contains(disposable, name) }); len(omitted) > 0 {
		return fmt.Errorf("%w: git leaves out %s", workspace.ErrUnsaved, workspace.Some(omitted))
	}
	return nil
}
