package prune

import (
	"context"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// clear removes a completed run's worktrees, which nothing could find once it is
// gone. It says what else the run leaves.
func (p *Pruner) clear(ctx context.Context, run store.Run) (left string, err error) {
	var refusal string
	switch run.Kind {
	case pipeline.Kind:
		left = "its answers and edits stay"
	case job.Kind:
		refusal, err = p.clearJobs(ctx, run.ID)
	case council.Kind:
		left = "its evidence stays in .agent-kit/runtime/runs/" + run.ID
		refusal, err = p.clearCouncil(ctx, run.ID)
	}
	switch {
	case err != nil || refusal == "":
		return left, err
	case p.Force:
		return "a worktree may be left: " + refusal, nil
	}
	return "", obstacle(refusal + "; --force goes ahead all the same")
}

func (p *Pruner) clearJobs(ctx context.Context, id string) (refusal string, err error) {
	swept, err := job.GC(ctx, p.Engine, p.Repositories, job.Sweep{Run: id, Force: p.Force, DryRun: p.DryRun})
	switch {
	case err != nil:
		return "", err
	case len(swept.Skipped) > 0:
		return "", store.ErrBusy // All its jobs have ended, so there is no other reason.
	case len(swept.Refused) > 1:
		return fmt.Sprintf("%s (and %d more)", swept.Refused[0].Reason, len(swept.Refused)-1), nil
	case len(swept.Refused) > 0:
		return swept.Refused[0].Reason, nil
	}
	return "", nil
}

func (p *Pruner) clearCouncil(ctx context.Context, id string) (refusal string, err error) {
	run, err := p.Engine.Store().Run(ctx, id)
	if err != nil {
		return "", err
	}
	root, worktree, err := council.PlaceOf(ctx, p.Engine.Store(), run)
	if err != nil || worktree.Dir == "" {
		return "", err
	}
	repo, failure := p.Repositories.Open(ctx, root)
	if failure == nil {
		failure = repo.Remove(ctx, worktree, workspace.Removal{Force: p.Force, DryRun: p.DryRun})
	}
	if failure != nil {
		refusal = failure.Error()
	}
	return refusal, context.Cause(ctx)
}
