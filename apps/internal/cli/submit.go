package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// submitFlag adds --submit to a verb that starts a run. Call it after the verb's other flags.
func submitFlag(cmd *cobra.Command, submit *bool) {
	cmd.Flags().BoolVar(submit, "submit", false, "hand the run to the store's workers, and print its id")
	// These act on this process or its files, which a worker is not and has not.
	for _, local := range []string{"detach", "record", "overwrite", "discard-edits"} {
		if cmd.Flags().Lookup(local) != nil {
			cmd.MarkFlagsMutuallyExclusive("submit", local)
		}
	}
}

// submit hands a stored run to the workers, and prints its id.
func (a *app) submit(ctx context.Context, desk *worker.Desk, id string, limit *money.USD) error {
	if err := desk.Submit(ctx, id, limit); err != nil {
		return err
	}
	a.notef("Run %s is with the workers: any llm-kit-server on this store.\nTo see it: %s", id, a.runsCommand("show", id))
	if a.wantsJSON() {
		return a.printJSON(map[string]any{"run": id, "store": a.settings.StorePath()})
	}
	_, err := fmt.Fprintln(a.stdout, id)
	return err
}

func (v *pipelineVerb) submit(ctx context.Context) error {
	v.settings.CreateStore = true
	ctx, stop := stoppable(ctx)
	defer stop()
	return v.withParts(ctx, func(p *pipeline.Pipeline, runner *pipeline.Runner, desk *worker.Desk) error {
		id, err := runner.Create(ctx, p, v.pass)
		if ctx.Err() != nil {
			return exit(exitInterrupted, errors.New("interrupted before it was handed to the workers: run the command again to submit it"))
		} else if err != nil {
			return err
		}
		return v.app.submit(ctx, desk, id, nil)
	})
}
