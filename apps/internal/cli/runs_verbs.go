package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// runsCommand returns a command about a run of any kind, ready to paste.
func (a *app) runsCommand(verb, id string) string { return a.commandOn("runs", verb, id) }

// runVerbs need only a run's id, so they work from any machine.
func (a *app) runVerbs() []*cobra.Command {
	return []*cobra.Command{a.runsShow(), a.runsSubmit(), a.runsCancel(), a.runsFetch()}
}

func (a *app) runsShow() *cobra.Command {
	return &cobra.Command{
		Use: "show RUN", Short: "Show how a run of any kind stands", Args: cobra.ExactArgs(1),
		Example: "  llm-kit runs show RUN --json",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			return a.showRun(ctx, engine, args[0])
		}),
	}
}

func (a *app) showRun(ctx context.Context, engine *durable.Engine, id string) error {
	run, err := engine.Store().Run(ctx, id)
	if err != nil {
		return fmt.Errorf("run %s: %w", id, err)
	}
	r, err := durable.Summarize(ctx, engine.Store(), run)
	if err != nil {
		return err
	}
	view, rows := runView(r), ""
	if view["reason"] = r.Reason; r.Kind == pipeline.Kind {
		b, err := pipeline.ReadBulletin(ctx, engine.Store(), id)
		if err != nil {
			return err
		}
		view["rows"], rows = b, fmt.Sprintf("%d of %d done, %d failed", b.Done, b.Total, b.Failed)
	}
	if a.wantsJSON() {
		return a.printJSON(view)
	}
	spend := describeSpend(budget.Cost{Spent: r.Totals.Spent, Held: r.Totals.Held})
	return a.printTable([]string{"RUN", "KIND", "STATUS", "ROWS", "COST", "WHY"}, [][]string{{r.ID, r.Kind, string(r.Status), rows, spend, r.Reason}})
}

func (a *app) runsSubmit() *cobra.Command {
	var limit *money.USD
	cmd := &cobra.Command{
		Use: "submit RUN", Short: "Hand a run that has stopped to the workers", Args: cobra.ExactArgs(1),
		Example: "  llm-kit runs submit nightly --budget 20",
		RunE: func(cmd *cobra.Command, args []string) error {
			return orExit(exitRunner, wire.Run(cmd.Context(), a.settings, func(ctx context.Context, desk *worker.Desk) error {
				return a.submit(ctx, desk, args[0], limit)
			}))
		},
	}
	budgetFlag(cmd, &limit, "cap the run's whole spend at `USD`, or none")
	return cmd
}

func (a *app) runsCancel() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "cancel RUN", Short: "End a run of any kind, on whichever machines it is", Args: cobra.ExactArgs(1),
		Example: "  llm-kit runs cancel RUN --reason \"wrong input\"",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			if _, err := engine.Cancel(ctx, args[0], reason); err != nil {
				return err
			}
			return a.showRun(ctx, engine, args[0])
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` to record")
	return cmd
}

func (a *app) runsFetch() *cobra.Command {
	return &cobra.Command{
		Use: "fetch RUN FILE", Short: "Write the output of a submitted pipeline to a new file", Args: cobra.ExactArgs(2),
		Example: "  llm-kit runs fetch pipeline-3f9c1a07b2de-1 triaged.csv",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			out := tablefile.File{Path: a.settings.Env.Abs(a.settings.Env.Dir, args[1])}
			if _, err := os.Lstat(out.Path); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s exists, and was left as it is: name a new file", out.Path)
			}
			results, err := pipeline.Results(ctx, engine.Store(), args[0])
			if err != nil {
				return err
			}
			if err := table.Copy(ctx, out, results.Table); err != nil {
				return err
			}
			rows := results.Rows
			a.notef("Wrote %s: %d ok, %d failed, %d pending.", out.Path, rows.OK, rows.Failed, rows.Pending)
			switch {
			case rows.Pending > 0:
				return exit(exitWaiting, nil)
			case rows.Failed > 0:
				return exit(exitFailed, nil)
			}
			return nil
		}),
	}
}
