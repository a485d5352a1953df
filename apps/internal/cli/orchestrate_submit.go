package cli

import (
	"context"
	"errors"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// errGrantHere refuses a grant for one pass, when the pass is another process's.
var errGrantHere = errors.New("the run is with the workers, so --allow-gates goes with 'orchestrate run --submit': approve each later gate by itself")

// decideForWorkers stands in for a pass over a run that was submitted, whose worktree
// is a worker's. A nil decision only hands the run over again.
func (a *app) decideForWorkers(ctx context.Context, runner *council.Runner, desk *worker.Desk, id string, d *council.Decision, pass council.Pass) error {
	if len(pass.Grant.Tiers) > 0 {
		return exit(exitUsage, errGrantHere)
	}
	if d == nil {
		return a.submit(ctx, desk, id, pass.Budget)
	}
	// The cap comes first, since the decision wakes the run.
	if pass.Budget != nil {
		if err := desk.Engine.Ready(ctx, id, pass.Budget); err != nil {
			return err
		}
	}
	run, _, err := runner.Decide(ctx, id, *d)
	if stored, _ := desk.Engine.Store().Run(ctx, id); err == nil && stored.Status != store.Completed {
		a.notef("The workers go on with the run.")
	}
	return a.showCouncilRun(run, err)
}
