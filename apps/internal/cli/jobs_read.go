package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
)

// withEngine returns the body of a verb that needs only the store, so that it
// works even while the registry is broken.
func (a *app) withEngine(use func(ctx context.Context, engine *durable.Engine, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return orExit(exitRunner, wire.Run(cmd.Context(), a.settings, func(ctx context.Context, engine *durable.Engine) error {
			return use(ctx, engine, args)
		}))
	}
}

func (a *app) jobsStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status RUN", Short: "Show a run's jobs, attempts and spend", Args: cobra.ExactArgs(1),
		Example: "  llm-kit jobs status night\n  llm-kit jobs status night --json | jq .counts",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			snap, err := job.Look(ctx, engine.Store(), a.settings.Redactor, args[0])
			if err != nil {
				return err
			}
			if !a.wantsJSON() {
				defer a.noteNextStep(snap)
			}
			return a.printSnapshot(snap)
		}),
	}
}

func (a *app) printSnapshot(snap *job.Snapshot) error {
	if a.wantsJSON() {
		return a.printJSON(struct {
			*job.Snapshot
			Store string `json:"store"`
		}{snap, a.settings.StorePath()})
	}
	rows := make([][]string, len(snap.Jobs))
	for i, j := range snap.Jobs {
		rows[i] = []string{j.ID, j.EffectiveState, strconv.Itoa(j.Tries), j.Cost.String(), *cmp.Or(j.Branch, j.Answer, j.Error, new(""))}
	}
	if err := a.printTable([]string{"JOB", "STATE", "CALLS", "COST", "RESULT"}, rows); err != nil {
		return err
	}
	b := snap.Budget
	spend := describeSpend(budget.Cost{Spent: b.Spent, Held: b.Held})
	if b.Cap != nil {
		spend += " of " + b.Cap.String()
	}
	_, err := fmt.Fprintf(a.stdout, "\n%s: %s · %d in, %d out tokens · %s\n",
		snap.Run.Status, describeCounts(snap.Counts, job.States), b.Usage.Input, b.Usage.Output, spend)
	return err
}

func (a *app) jobsCancel() *cobra.Command {
	var (
		reason string
		ids    []string
	)
	cmd := &cobra.Command{
		Use: "cancel RUN", Short: "End a run's unfinished jobs, even while another process runs them", Args: cobra.ExactArgs(1),
		Example: `  llm-kit jobs cancel night --job rounding --reason "fixed by hand"`,
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			ended, err := engine.Cancel(ctx, args[0], reason, ids...)
			if err != nil {
				return err
			}
			jobs, rows := make([]map[string]string, len(ended)), make([][]string, len(ended))
			for i, u := range ended {
				outcome := "already-terminal"
				if u.Cancelled {
					outcome = durable.Cancelled
				}
				jobs[i], rows[i] = map[string]string{"id": u.ID, "state": u.State, "outcome": outcome}, []string{u.ID, u.State, outcome}
			}
			if a.wantsJSON() {
				return a.printJSON(map[string]any{"run": args[0], "jobs": jobs})
			}
			return a.printTable([]string{"JOB", "STATE", "OUTCOME"}, rows)
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "cancelled by the user", "the `TEXT` to record")
	cmd.Flags().StringArrayVar(&ids, "job", nil, "cancel only the job with this `ID` (repeatable)")
	return cmd
}

func (a *app) jobsEvents() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use: "events RUN", Short: "Print a run's events as JSON Lines", Args: cobra.ExactArgs(1),
		Example: "  llm-kit jobs events night --out night.jsonl",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, args []string) error {
			if out == "" {
				_, err := copyEvents(ctx, engine, args[0], a.stdout)
				return err
			}
			file, err := event.Create(out, event.Exclusive)
			if err != nil {
				return err
			}
			count, err := copyEvents(ctx, engine, args[0], file)
			if err = errors.Join(err, file.Close()); err != nil {
				return errors.Join(err, os.Remove(out))
			}
			path := a.settings.Env.Abs(a.settings.Env.Dir, out)
			return a.printJSON(map[string]any{"events": count, "out": path, "run": args[0], "store": a.settings.StorePath()})
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "write them to a new `FILE`")
	return cmd
}

func copyEvents(ctx context.Context, engine *durable.Engine, run string, to io.Writer) (count int, err error) {
	w := bufio.NewWriterSize(to, 64<<10)
	for line, err := range engine.Events(ctx, run) {
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		if err != nil {
			return count, err
		}
		count++
	}
	return count, w.Flush()
}
