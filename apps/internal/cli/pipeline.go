package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// maxSample keeps a trial's rows, which are all shown, within memory.
const maxSample = 10_000

// shownFailures is how many failed rows are told of as they happen.
const shownFailures = 10

func (a *app) pipeline() *cobra.Command {
	cmd := group("pipeline", "Ask a model about every row of a table, paying only for what changed",
		a.pipelinePlan(), a.pipelineRun(), a.pipelineStatus(), a.pipelineRetry())
	cmd.Long = cmd.Short + `.

Exit codes: 0 no row failed, 1 a row failed, 2 usage, 3 the runner failed or
a file is invalid, 4 the run waits for budget or credit.`
	cmd.Example = "  llm-kit pipeline plan triage.yaml --sample 20\n  llm-kit pipeline run triage.yaml"
	a.storeFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

// pipelineVerb is one use of a pipeline verb.
type pipelineVerb struct {
	*app
	cmd    *cobra.Command
	path   string
	models []string
	pass   pipeline.Pass

	progress *progress
	failures atomic.Int64
}

// newPipelineVerb completes a command that takes a pipeline file.
func (a *app) newPipelineVerb(cmd *cobra.Command, act func(*pipelineVerb, context.Context) error) *pipelineVerb {
	v := &pipelineVerb{app: a, cmd: cmd}
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		v.path, v.pass.Say = args[0], func(sentence string) { v.notef("%s", sentence) }
		return orExit(exitRunner, act(v, cmd.Context()))
	}
	modelFlag(cmd, &v.models, "run every step on the model `ID`, or on several in fallback order")
	return v
}

// spendFlags adds the flags of the verbs that may call a model.
func (v *pipelineVerb) spendFlags() {
	budgetFlag(v.cmd, &v.pass.Budget, "cap the run's whole spend at `USD`, or none (default the file's, else 5)")
	countFlag(v.cmd, "limit", &v.pass.Limit, pipeline.MaxRows, "work only on the input's first `N` rows")
	countFlag(v.cmd, "concurrency", &v.pass.Concurrency, kit.MaxParallel, "make up to `N` calls at once (default the file's, else 16)")
	consentFlags(v.cmd, &v.pass.Consent)
	v.recordFlag(v.cmd)
}

// outputFlags adds the flags of the verbs that replace the output.
func (v *pipelineVerb) outputFlags() *cobra.Command {
	v.spendFlags()
	flags := v.cmd.Flags()
	flags.BoolVar(&v.pass.Overwrite, "overwrite", false, "replace an output that is not ours or has edits which match no row, keeping a backup")
	flags.BoolVar(&v.pass.DiscardEdits, "discard-edits", false, "put the model's answers back in every edited cell, keeping a backup")
	return v.cmd
}

func (a *app) pipelineRun() *cobra.Command {
	var submit bool
	cmd := a.newPipelineVerb(&cobra.Command{
		Use: "run FILE", Short: "Work on the rows that need it, and write the output. Run it again to resume", SuggestFor: []string{"resume"},
		Example: "  llm-kit pipeline run triage.yaml --model ollama/llama3.2 --limit 100",
	}, func(v *pipelineVerb, ctx context.Context) error {
		if submit {
			return v.submit(ctx)
		}
		return v.work(ctx)
	}).outputFlags()
	submitFlag(cmd, &submit)
	return cmd
}

func (a *app) pipelineRetry() *cobra.Command {
	v := a.newPipelineVerb(&cobra.Command{
		Use: "retry FILE", Short: "Work again on the rows that failed, and on no others",
		Example: "  llm-kit pipeline retry triage.yaml",
	}, (*pipelineVerb).work)
	v.pass.Retry = true
	return v.outputFlags()
}

func (a *app) pipelinePlan() *cobra.Command {
	v := a.newPipelineVerb(&cobra.Command{
		Use: "plan FILE", Short: "Count the rows that need work and forecast the cost, with no call or with a trial",
		Example: "  llm-kit pipeline plan triage.yaml --sample 20",
	}, func(v *pipelineVerb, ctx context.Context) error {
		if v.pass.Sample > 0 {
			return v.work(ctx)
		}
		return v.look(ctx)
	})
	v.spendFlags()
	countFlag(v.cmd, "sample", &v.pass.Sample, maxSample, "answer `N` rows as a trial, which a run does not pay for again")
	return v.cmd
}

func (a *app) pipelineStatus() *cobra.Command {
	return a.newPipelineVerb(&cobra.Command{
		Use: "status FILE", Short: "Show how the rows and the latest run stand",
		Example: "  llm-kit pipeline status triage.yaml --json",
	}, (*pipelineVerb).look).cmd
}

// with calls use with the pipeline, which is read before any store is created, and its runner.
func (v *pipelineVerb) with(ctx context.Context, use func(*pipeline.Pipeline, *pipeline.Runner) error) error {
	return v.withParts(ctx, use)
}

// withParts is with for a function that takes other parts too.
func (v *pipelineVerb) withParts(ctx context.Context, use any) error {
	env := v.settings.Env
	return wire.Run(ctx, v.settings, use, func(registry *route.Registry) (*pipeline.Pipeline, error) {
		if _, err := registry.Resolve(v.models); err != nil {
			return nil, exit(exitUsage, fmt.Errorf("--model: %w", err))
		}
		p, err := v.settings.LoadPipeline(registry, v.path, env.AnchorModels(registry, env.Dir, v.models))
		return p, explainFile("pipeline", v.path, err)
	})
}

// look reports on a pipeline. Before its first run there is no store, and it leaves none.
func (v *pipelineVerb) look(ctx context.Context) error {
	given := v.settings
	if v.settings.LacksStore() {
		dir, err := os.MkdirTemp("", "llm-kit-plan-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		v.settings.Store, v.settings.CreateStore = filepath.Join(dir, "store.db"), true
	}
	ctx, stop := stoppable(ctx)
	defer stop()
	return v.with(ctx, func(p *pipeline.Pipeline, runner *pipeline.Runner) error {
		report, err := runner.Plan(ctx, p, v.pass)
		if err != nil {
			return err
		}
		if errors.Is(report.Obstacle, pipeline.ErrNoRecord) {
			defer v.notef("%s", v.whereElse(ctx, given))
		} else {
			v.noteExcess(report)
		}
		return v.printReport(p, report)
	})
}

// whereElse points to the store that may have written the output, since the usual
// reason for one without a record is that the user is in another directory.
func (v *pipelineVerb) whereElse(ctx context.Context, given wire.Settings) string {
	if other := given.NearbyStore(ctx, filepath.Dir(given.Env.Abs(given.Env.Dir, v.path))); other != "" {
		return fmt.Sprintf("If it was written from another directory: %s --store %s", v.again(v.cmd.Name()), shellWord(other))
	}
	return "If it was written from another directory, run this there, or name that store with --store."
}

// work makes one pass, with progress and signals.
func (v *pipelineVerb) work(ctx context.Context) error {
	v.settings.CreateStore, v.progress = !v.pass.Retry, newProgress(v.app)
	ctx, drain, release := drainable(ctx, func() {
		v.progress.say("Letting the running rows finish. Press Ctrl-C again to abandon them.")
	})
	defer release()
	v.watchModels()
	begun := false
	v.pass.Drain, v.pass.Failed, v.pass.Say = drain, v.failed, v.progress.say
	v.pass.Started = func(s pipeline.Start) {
		begun = true
		v.start(s)
	}
	return v.with(ctx, func(p *pipeline.Pipeline, runner *pipeline.Runner) error {
		models := slices.Clone(p.Models)
		for _, step := range p.Steps {
			models = append(models, step.Models...)
		}
		v.noteReplay(runner.Registry, models)
		report, err := runner.Run(ctx, p, v.pass)
		v.progress.stop()
		switch {
		case errors.Is(err, pipeline.ErrNoRecord):
			return fmt.Errorf("%w.\n%s\nOr to replace it, keeping a backup but none of its answers or edits: %s --overwrite", err, v.whereElse(ctx, v.settings), v.again(v.cmd.Name()))
		case errors.Is(err, pipeline.ErrWouldLose):
			return fmt.Errorf("%w.\nTo replace it all the same, keeping a backup: %s --overwrite", err, v.again(v.cmd.Name()))
		case report == nil && ctx.Err() != nil:
			return exit(exitInterrupted, nil)
		case report == nil && begun:
			return v.withWayOn(ctx, err)
		case report == nil:
			return err
		}
		if printErr := v.printReport(p, report); err != nil || printErr != nil {
			return v.withWayOn(ctx, errors.Join(err, printErr))
		}
		v.noteRemedies(ctx)
		return v.finish(report)
	})
}

// withWayOn adds to the error that stopped a run what to mend, and then how to go on.
func (v *pipelineVerb) withWayOn(ctx context.Context, err error) error {
	steps := append(v.settings.Remedies.Take(ctx), "To go on: "+v.again(v.cmd.Name()))
	return fmt.Errorf("%w\n%s", err, strings.Join(steps, "\n"))
}

func (v *pipelineVerb) start(s pipeline.Start) {
	for _, skip := range s.Skipped {
		v.notef("Skipping %s", skip)
	}
	p := s.Progress()
	v.notef("Run %s: %s to do of %d, %s. Forecast: %s.",
		s.Run.ID, plural(p.Total-p.Done, "row"), s.Report.Rows.Total, describeCap(s.Run.Cap), describeForecast(s.Report.Forecast))
	v.noteExcess(s.Report)
	v.progress.followRows(s.Run, s.Progress)
}

func (v *pipelineVerb) noteExcess(report *pipeline.Report) {
	if report.Forecast.Exceeds(report.Left) {
		v.notef("The forecast of %s is over the %s that the cap leaves, so the run will stop at the cap with rows pending. A higher --budget avoids that.",
			report.Forecast.Cost, report.Left)
	}
}

func (v *pipelineVerb) failed(line int, reason string) {
	switch n := v.failures.Add(1); {
	case n <= shownFailures:
		v.progress.say(fmt.Sprintf("line %d: failed: %s", line, clip(oneLine(reason), 300)))
	case n == shownFailures+1:
		v.progress.say("More rows have failed. Each has its reason in the output.")
	}
}

// finish tells the way on from here, and returns the exit that a pass earns.
func (v *pipelineVerb) finish(report *pipeline.Report) error {
	run, again := report.Run, v.again(v.cmd.Name())
	switch {
	case run.Status == store.Waiting && strings.Contains(run.Reason, budget.ErrExhausted.Error()):
		// Enough for the rest, and a whole number of dollars.
		higher := max(higherCap(run.Cap), (run.Cap+report.Forecast.Cost*5/4)/money.Dollar*money.Dollar+money.Dollar)
		v.notef("The run is waiting: %s.\nTo go on with a higher cap: %s --budget %s", run.Reason, again, higher.Decimal())
		return exit(exitWaiting, nil)
	case run.Status == store.Waiting:
		v.notef("The run is waiting: %s\nOnce that is mended: %s", run.Reason, again)
		return exit(exitWaiting, nil)
	case report.Stopped:
		v.notef("The run is unfinished.\nTo go on: %s", again)
		return exit(exitInterrupted, nil)
	case report.Trial != nil:
		v.noteExcess(report)
		if v.failures.Load() == 0 {
			return nil
		}
	case report.Rows.Failed == 0:
		return nil
	default:
		if first := report.Failures[0]; v.failures.Load() == 0 && v.wantsJSON() { // Nothing has told a person why.
			v.failed(first.Line, first.Reason)
		}
		v.notef("To work again on the rows that failed: %s", v.again("retry"))
	}
	return exit(exitFailed, nil)
}

// again returns a verb on the same file with the flags that still apply, ready to paste.
func (v *pipelineVerb) again(verb string) string {
	words := []string{"llm-kit pipeline", verb, shellWord(v.path)}
	if len(v.models) > 0 {
		words = append(words, "--model", shellWord(strings.Join(v.models, ",")))
	}
	for _, count := range []struct {
		flag string
		n    int
	}{{"--limit", v.pass.Limit}, {"--sample", v.pass.Sample}, {"--concurrency", v.pass.Concurrency}} {
		if count.n > 0 {
			words = append(words, fmt.Sprint(count.flag, " ", count.n))
		}
	}
	words = append(words, consentWords(v.pass.Consent)...)
	v.cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Name == "store" || f.Name == "record" {
			words = append(words, "--"+f.Name, shellWord(f.Value.String()))
		}
	})
	return strings.Join(words, " ")
}
