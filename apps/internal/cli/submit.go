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

// handOver does what gives a run to another process. Nothing runs here that could be
// left to finish, so the first Ctrl-C ends it.
func handOver(ctx context.Context, give func(context.Context) error) error {
	ctx, release := stoppable(ctx)
	defer release()
	err := give(ctx)
	if _, told := errors.AsType[*exitError](err); err == nil || told || ctx.Err() == nil {
		return orExit(exitRunner, err)
	}
	return exit(exitInterrupted, fmt.Errorf("interrupted: %w\nIf a run was stored, llm-kit runs lists it", err))
}

func (v *pipelineVerb) submit(ctx context.Context) error {
	v.settings.CreateStore = true
	return handOver(ctx, func(ctx context.Context) error {
		return v.withParts(ctx, func(p *pipeline.Pipeline, runner *pipeline.Runner, desk *worker.Desk) error {
			id, err := runner.Create(ctx, p, v.pass)
			if err != nil {
				return err
			}
			return v.app.submit(ctx, desk, id, nil)
		})
	})
}
