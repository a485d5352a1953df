package job

import (
	"context"
	"errors"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Sweep says which worktrees [GC] removes.
type Sweep struct {
	// Run limits it to one run. Zero means every run of jobs in the store.
	Run string
	// AcceptedOnly leaves the worktrees of attempts that were not accepted.
	AcceptedOnly bool
	// Force removes a worktree even if no branch holds its work.
	Force bool
	// DryRun reports what would be removed, and removes nothing.
	DryRun bool
}

// Swept is what [GC] did. Its JSON form is what `jobs gc` prints.
type Swept struct {
	Runs         []string `json:"runs"`
	AcceptedOnly bool     `json:"accepted_only"`
	// Refused are those that could not go, and Skipped those that were not due to.
	Removed []SweptWorktree `json:"removed"`
	Refused []SweptWorktree `json:"refused"`
	Skipped []SweptWorktree `json:"skipped"`
}

// SweptWorktree is one worktree in a [Swept].
type SweptWorktree struct {
	RunID string `json:"run_id"`
	JobID string `json:"job_id"`
	// AttemptID is which of the job's max_attempts it served.
	AttemptID int    `json:"attempt_id"`
	Workspace string `json:"workspace"`
	Reason    string `json:"reason"`
}

// GC removes the worktrees of jobs that have ended. Branches stay.
func GC(ctx context.Context, engine *durable.Engine, repos workspace.Opener, sweep Sweep) (*Swept, error) {
	g := &collector{Sweep: sweep, engine: engine, opener: repos, repos: map[string]workspace.Repository{}, Swept: Swept{
		Runs: []string{}, AcceptedOnly: sweep.AcceptedOnly, Removed: []SweptWorktree{}, Refused: []SweptWorktree{}, Skipped: []SweptWorktree{},
	}}
	if sweep.Run != "" {
		return &g.Swept, g.sweepRun(ctx, sweep.Run)
	}
	runs, err := engine.Store().Runs(ctx)
	for _, run := range runs {
		if run.Kind == Kind && err == nil {
			err = g.sweepRun(ctx, run.ID)
		}
	}
	return &g.Swept, err
}

type collector struct {
	Sweep
	Swept
	engine *durable.Engine
	opener workspace.Opener
	repos  map[string]workspace.Repository
}

func (g *collector) sweepRun(ctx context.Context, id string) (err error) {
	_, d, err := read(ctx, g.engine.Store(), id)
	if err != nil {
		return err
	}
	if g.Runs = append(g.Runs, id); len(d.Pins.Bases) == 0 {
		return nil
	}
	run, err := g.engine.Resume(ctx, id)
	if err == nil {
		defer func() { err = errors.Join(err, run.Close()) }()
	} else if !errors.Is(err, store.ErrBusy) {
		return err
	}
	past, err := histories(ctx, g.engine.Store(), id, d.Jobs)
	for i := 0; i < len(d.Jobs) && err == nil; i++ {
		if j := &d.Jobs[i]; j.Workspace.Isolate {
			err = g.sweepJob(ctx, id, run, d, j, past[j.ID])
		}
	}
	return err
}

// sweepJob is given a nil run if another process owns it.
func (g *collector) sweepJob(ctx context.Context, id string, run *durable.Run, d *definition, j *Job, h *history) error {
	repo, openErr := g.repos[j.Directory], error(nil)
	if repo == nil {
		repo, openErr = g.opener.Open(ctx, j.Directory)
		g.repos[j.Directory] = repo
	}
	ended := run != nil && durable.IsFinal(run.Unit(j.ID).State)
	for no := 0; ended && openErr == nil && no <= len(h.rounds); no++ {
		// A crash may have left a check's checkout, which holds no one's work.
		checkout := d.worktreeOf(id, j.ID, no)
		checkout.Dir += worksite.CheckoutSuffix
		_ = repo.Remove(ctx, checkout, workspace.Removal{Force: true, DryRun: g.DryRun})
	}
	for i, round := range h.rounds {
		if round.worktree == nil || round.removal != nil {
			continue
		}
		item, list := SweptWorktree{RunID: id, JobID: j.ID, AttemptID: i + 1, Workspace: round.worktree.Dir}, &g.Skipped
		switch {
		case run == nil:
			item.Reason = "another process is running its run"
		case !ended:
			item.Reason = "its job has not ended"
		case g.Sweep.AcceptedOnly && (run.Unit(j.ID).State != Accepted || round != h.last()):
			item.Reason = "it was not accepted"
		case openErr != nil:
			item.Reason, list = openErr.Error(), &g.Refused
		default:
			if err := repo.Remove(ctx, *round.worktree, g.removal(round)); err != nil {
				item.Reason, list = err.Error(), &g.Refused
			} else if g.DryRun {
				item.Reason, list = "it would be removed", &g.Removed
			} else if err := run.Amend(j.ID, stepKey(removeStep, i+1), removal{time.Now(), g.Force}); err != nil {
				return err
			} else {
				item.Reason, list = "its job has ended", &g.Removed
			}
		}
		*list = append(*list, item)
	}
	return context.Cause(ctx)
}

func (g *collector) removal(round *pastRound) workspace.Removal {
	how := workspace.Removal{Force: g.Force, DryRun: g.DryRun}
	if round.prepared != nil {
		how.Disposable = round.prepared.Omitted
	}
	return how
}
