package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/prune"
)

const pruneKeeps = `Spend totals, branches, a council's evidence, and a pipeline's edits stay.
So do a pipeline's answers, unless --answers is given and no remaining run used them.
A run's worktrees go with it. If one holds work that no branch does, the run is kept.`

func (a *app) runsPrune() *cobra.Command {
	var age time.Duration
	cmd := &cobra.Command{
		Use: "prune --older-than TIME", Short: "Delete the finished runs and chat sessions that are old", Args: cobra.NoArgs,
		Long:    "Delete the finished runs and chat sessions that have been idle for so long.\n\n" + pruneKeeps,
		Example: "  llm-kit runs prune --older-than 30d --dry-run",
	}
	a.pruning(cmd, func(ctx context.Context, p *prune.Pruner, _ []string) (prune.Report, error) {
		return p.Before(ctx, time.Now().Add(-age))
	})
	cmd.Flags().Func("older-than", "the `TIME` since a run was last active, such as 30d or 12h", func(s string) (err error) {
		if age, err = kit.ParseDuration(s); err == nil && s[len(s)-1] <= '9' {
			// Elsewhere a bare number is seconds, and here it would be meant as days.
			return errors.New("give it a unit, such as 30d or 12h")
		}
		return err
	})
	_ = cmd.MarkFlagRequired("older-than") // It fails only for an unknown flag.
	return cmd
}

func (a *app) runsDelete() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete RUN...", Short: "Delete finished runs, or chat sessions, by id", Args: cobra.MinimumNArgs(1),
		Long:    "Delete finished runs, or chat sessions, by id. It exits with 1 if one is kept.\n\n" + pruneKeeps,
		Example: "  llm-kit runs delete night trip",
	}
	a.pruning(cmd, func(ctx context.Context, p *prune.Pruner, ids []string) (prune.Report, error) {
		report, err := p.Named(ctx, ids...)
		if err == nil && len(report.Kept) > 0 {
			err = exit(exitFailed, errors.New(report.Kept[0].ID+" is kept: "+report.Kept[0].Note))
		}
		return report, err
	})
	return cmd
}

// pruning gives a command the flags and the output that both ways to delete have.
func (a *app) pruning(cmd *cobra.Command, choose func(context.Context, *prune.Pruner, []string) (prune.Report, error)) {
	var p prune.Pruner
	cmd.Flags().BoolVar(&p.DryRun, "dry-run", false, "show what would be deleted, and delete nothing")
	cmd.Flags().BoolVar(&p.Force, "force", false, "also discard work in worktrees that no branch holds")
	cmd.Flags().BoolVar(&p.Answers, "answers", false, "also delete pipelines' answers that no remaining run used, which would be paid for again")
	cmd.RunE = a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
		ctx, stop := stoppable(ctx)
		defer stop()
		p.Engine, p.Repositories = engine, kit.Repositories(a.settings.Env)
		report, err := choose(ctx, &p, args)
		if err != nil && ctx.Err() != nil {
			err = exit(exitInterrupted, errors.New("stopped: run it again to finish"))
		} else if errors.Is(err, pipeline.ErrAnswersNeeded) {
			err = exit(exitFailed, err)
		}
		if report.Answers > 0 {
			defer a.notef("%s %s. A pipeline that asks the same again pays again.", plural(report.Answers, "stored answer"), deletion(p.DryRun))
		}
		if report.Deleted == nil {
			return err
		}
		return cmp.Or(a.printPruned(report, p.DryRun), err)
	})
}

func (a *app) printPruned(report prune.Report, dryRun bool) error {
	if a.wantsJSON() {
		return a.printJSON(map[string]any{"deleted": report.Deleted, "kept": report.Kept, "answers": report.Answers, "dry_run": dryRun, "store": a.settings.StorePath()})
	}
	var rows [][]string
	for _, e := range report.Deleted {
		rows = append(rows, []string{e.ID, e.Kind, e.Active.Local().Format(time.DateTime), e.Note})
	}
	if len(rows) > 0 {
		if err := a.printTable([]string{"RUN", "KIND", "LAST ACTIVE", "NOTE"}, rows); err != nil {
			return err
		}
	}
	for _, e := range report.Kept {
		a.notef("Keeping %s: %s", e.ID, e.Note)
	}
	a.notef("%s %s, %d kept.", plural(len(report.Deleted), "run"), deletion(dryRun), len(report.Kept))
	return nil
}

func deletion(dryRun bool) string {
	if dryRun {
		return "would be deleted"
	}
	return "deleted"
}
