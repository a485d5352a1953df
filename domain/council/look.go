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
