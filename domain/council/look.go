package council

import "context"

// Look is [Runner.Status] for a caller that must write nothing.
func (r *Runner) Look(ctx context.Context, id string) (*Run, error) {
	s, err := r.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.read(ctx)
}

// Able says why this machine cannot work on a run, if it lacks the run's repository or commit.
func (r *Runner) Able(ctx context.Context, id string) error {
	s, err := r.load(ctx, id)
	if err != nil {
		return err
	}
	repo, err := s.repository(ctx)
	if err == nil {
		_, err = repo.Resolve(ctx, s.Worktree.Base)
	}
	return err
}
