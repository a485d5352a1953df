package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func (r *repository) Reserve(ctx context.Context, branch, base string) error {
	ref, err := r.refOf(ctx, branch)
	if err == nil {
		err = checkIDs(base)
	}
	if err == nil {
		if err = r.point(ctx, ref, "", base); err == nil {
			return nil
		}
		tips, _ := r.tips(ctx, ref) // If this fails too, the first failure says more.
		if t, found := tips[branch]; t.commit == base {
			return nil
		} else if found {
			err = workspace.ErrBranchTaken
		}
	}
	return fmt.Errorf("reserve branch %.200q: %w", branch, err)
}

// reservedAt returns base if the ref is there and may be moved on, and "" if it is not there.
func (r *repository) reservedAt(ctx context.Context, ref, base string) (string, error) {
	found, err := r.refs().line(ctx, "for-each-ref", "--count=1", "--format=%(objectname) %(worktreepath)", ref)
	commit, checkout, _ := strings.Cut(found, " ")
	switch {
	case err != nil || commit != base:
		return "", err
	case checkout != "": // Moving it would change that checkout's HEAD.
		return "", fmt.Errorf("it is checked out in %s: switch to another branch there", checkout)
	}
	return base, nil
}
