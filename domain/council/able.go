package council

import (
	"context"
	"fmt"
	"path/filepath"
)

// Able says what this machine lacks to work on a run: the place of its worktree, its
// repository and commit, its image or its models. It changes nothing.
func (r *Runner) Able(ctx context.Context, id string) error {
	run, err := r.Engine.Store().Run(ctx, id)
	if err != nil {
		return err
	}
	s, err := r.load(ctx, id)
	if err != nil {
		return err
	}
	if s.Worktree.Dir == "" {
		err = s.pinHome(ctx)
	} else {
		err = s.pinImage(ctx)
	}
	if err != nil {
		return err
	}
	if within, err := filepath.Rel(r.Workspaces, s.Worktree.Dir); err != nil || !filepath.IsLocal(within) {
		return fmt.Errorf("its worktree is to be %s, and this machine keeps worktrees in %s", s.Worktree.Dir, r.Workspaces)
	}
	repo, err := s.repository(ctx)
	if err != nil {
		return err
	}
	if _, err := repo.Resolve(ctx, s.Worktree.Base); err != nil {
		return err
	}
	return s.screen(ctx, run.Cap)
}
