package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
)

func (a *app) jobsReport() *cobra.Command {
	return &cobra.Command{
		Use: "report RUN", Short: "Print a Markdown page of each job's verdict, cost, branch and evidence", Args: cobra.ExactArgs(1),
		Example: "  llm-kit jobs report night > night.md",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			snap, err := job.Look(ctx, engine.Store(), a.settings.Redactor, args[0])
			if err == nil {
				_, err = fmt.Fprint(a.stdout, job.Report(ctx, snap, kit.Repositories(a.settings.Env), a.settings.Redactor))
			}
			return err
		}),
	}
}

func (a *app) jobsGC() *cobra.Command {
	var sweep job.Sweep
	cmd := &cobra.Command{
		Use: "gc [RUN]", Short: "Remove the worktrees of ended jobs whose work a branch holds", Args: cobra.MaximumNArgs(1),
		Example: "  llm-kit jobs gc night --accepted-only",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			if len(args) > 0 {
				// An unset shell variable must not come to mean every run.
				if sweep.Run = args[0]; sweep.Run == "" {
					return exit(exitUsage, durable.CheckID(""))
				}
			}
			swept, err := job.GC(ctx, engine, kit.Repositories(a.settings.Env), sweep)
			if err != nil {
				return err
			}
			return a.printSwept(swept)
		}),
	}
	cmd.Flags().BoolVar(&sweep.AcceptedOnly, "accepted-only", false, "leave the worktrees of attempts that were not accepted")
	cmd.Flags().BoolVar(&sweep.Force, "force", false, "also discard work that no branch holds")
	return cmd
}

func (a *app) printSwept(swept *job.Swept) error {
	counts := map[string]int{"removed": len(swept.Removed), "refused": len(swept.Refused), "skipped": len(swept.Skipped)}
	if a.wantsJSON() {
		return a.printJSON(struct {
			*job.Swept
			Counts map[string]int `json:"counts"`
			Store  string         `json:"store"`
		}{swept, counts, a.settings.StorePath()})
	}
	for _, w := range swept.Refused {
		a.notef("%s: %s", w.JobID, w.Reason)
	}
	_, err := fmt.Fprintf(a.stdout, "%s removed, %d refused, %d skipped\n", plural(counts["removed"], "worktree"), counts["refused"], counts["skipped"])
	if len(swept.Refused) > 0 {
		a.notef("To discard what those hold, add --force.")
	}
	return err
}
