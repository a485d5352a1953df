package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/worker"
)

func (a *app) jobs() *cobra.Command {
	cmd := group("jobs", "Run durable jobs whose answers are checked, under a spend cap",
		a.jobsRun(), a.jobsStatus(), a.jobsReport(), a.jobsResume(), a.jobsResolve(), a.jobsRetry(), a.jobsCancel(), a.jobsEvents(), a.jobsGC())
	cmd.Long = cmd.Short + `.

Exit codes: 0 every job was accepted, 1 a job ended otherwise, 2 usage,
3 the runner failed or a file is invalid, 4 the run waits for a person, budget, credit or quota.`
	cmd.Example = "  llm-kit jobs run night.yaml --run-id night --detach\n  llm-kit jobs report night"
	a.storeFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

// passFlags adds the flags of the verbs that work on a run.
func (a *app) passFlags(cmd *cobra.Command, pass *job.Pass) {
	countFlag(cmd, "max-parallel", &pass.MaxParallel, kit.MaxParallel, "run up to `N` jobs at once")
	durationFlag(cmd, "timeout", &pass.Timeout, "limit each attempt, call and check together, to `SECONDS` (default 900)")
	budgetFlag(cmd, &pass.Budget, "cap the run's whole spend at `USD`, or none (a new run's default is 5)")
	cmd.Flags().Func("quota-wait", "sleep for a spent quota if it resets within `TIME` of now, or none (default 12h)", func(s string) error {
		wait, err := kit.ParseWait(s)
		pass.QuotaWait = &wait
		return err
	})
	consentFlags(cmd, &pass.Consent)
	a.recordFlag(cmd)
}

func (a *app) jobsRun() *cobra.Command {
	return a.newRunCommand(&cobra.Command{
		Use: "run FILE", Short: "Start a run of the jobs in a file",
		Example: "  llm-kit jobs run jobs.yaml --model ollama/llama3.2 --max-parallel 4",
	}, true, func(path string, models []string) any {
		return func(env kit.Env, registry *route.Registry) (*job.File, error) {
			file, err := kit.LoadJobs(env, registry, path, models)
			return file, explainFile("jobs", path, err)
		}
	})
}

func (a *app) jobsRetry() *cobra.Command {
	return a.newRunCommand(&cobra.Command{
		Use: "retry RUN", Short: "Start a new run of the jobs that a completed run did not accept",
		Example: "  llm-kit jobs retry night --run-id night-2 --model claude/opus",
	}, false, func(id string, _ []string) any {
		return func(ctx context.Context, engine *durable.Engine) (*job.File, error) {
			return job.Leftovers(ctx, engine.Store(), id)
		}
	})
}

// newRunCommand completes a verb that starts a run. Source returns the
// constructor of its jobs, which runs before any store is created.
func (a *app) newRunCommand(cmd *cobra.Command, createStore bool, source func(arg string, models []string) any) *cobra.Command {
	var (
		pass   job.Pass
		models []string
		id     string
		detach bool
		submit bool
	)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.settings.CreateStore = createStore
		return a.work(cmd.Context(), &pass, detach || submit, func(ctx context.Context, w *watcher) any {
			return func(file *job.File, runner *job.Runner, desk *worker.Desk) error {
				if _, err := runner.Registry.Resolve(models); err != nil {
					return fmt.Errorf("--model: %w", err)
				}
				if detach {
					return a.detach(ctx, runner.Engine.Store(), cmp.Or(id, durable.NewID()), true)
				}
				file.UseModels(a.settings.Env.AnchorModels(runner.Registry, a.settings.Env.Dir, models))
				if submit {
					id, err := runner.Create(ctx, id, file, pass)
					if err != nil {
						return err
					}
					return a.submit(ctx, desk, id, nil)
				}
				for _, j := range file.Jobs {
					if a.noteReplay(runner.Registry, j.Models) {
						break
					}
				}
				id, err := runner.Start(ctx, id, file, pass)
				return w.finish(runner, id, err)
			}
		}, source(args[0], models))
	}
	modelFlag(cmd, &models, "run every job on the model `ID`, or on several in fallback order")
	cmd.Flags().Func("run-id", "the new run's `ID` (default random)", func(s string) error {
		id = s
		return durable.CheckID(s)
	})
	cmd.Flags().BoolVar(&pass.Again, "again", false, "start although the latest run of the same jobs is unfinished, and pay for both")
	a.passFlags(cmd, &pass)
	detachFlag(cmd, &detach)
	submitFlag(cmd, &submit)
	return cmd
}

func (a *app) jobsResume() *cobra.Command {
	var pass job.Pass
	var detach bool
	cmd := &cobra.Command{
		Use: "resume RUN", Short: "Go on with a run, repeating no call that was recorded", Args: cobra.ExactArgs(1),
		Example: "  llm-kit jobs resume night\n  llm-kit jobs resume night --budget 20 --detach",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.work(cmd.Context(), &pass, detach, func(ctx context.Context, w *watcher) any {
				return func(runner *job.Runner) error {
					if detach {
						return a.detach(ctx, runner.Engine.Store(), args[0], false)
					}
					return w.finish(runner, args[0], runner.Resume(ctx, args[0], pass))
				}
			})
		},
	}
	a.passFlags(cmd, &pass)
	detachFlag(cmd, &detach)
	return cmd
}

// work makes one pass over a run, with progress and signals. Use returns the
// function that [wire.Run] calls. Elsewhere says that it only hands the run over.
func (a *app) work(ctx context.Context, pass *job.Pass, elsewhere bool, use func(context.Context, *watcher) any, extra ...any) error {
	if text := a.settings.Env.Get("JOB_KIT_BACKPRESSURE_CAP_S"); text != "" {
		seconds, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return errors.New("JOB_KIT_BACKPRESSURE_CAP_S must be a whole number of seconds")
		}
		pass.Patience = new(time.Duration(seconds) * time.Second)
	}
	a.watchModels()
	w := &watcher{app: a, progress: newProgress(a)}
	if elsewhere {
		return handOver(ctx, func(ctx context.Context) error { return wire.Run(ctx, a.settings, use(ctx, w), extra...) })
	}
	ctx, drain, release := drainable(ctx, func() {
		w.progress.say("Letting the running jobs finish. Press Ctrl-C again to abandon them.")
	})
	defer release()
	pass.Drain, pass.Started, pass.Note = drain, w.start, w.progress.say
	return orExit(exitRunner, wire.Run(ctx, a.settings, use(ctx, w), extra...))
}

// noteReplay makes sure that no one takes recorded answers for live ones. It reports whether it had to.
func (a *app) noteReplay(registry *route.Registry, models []string) bool {
	for _, id := range models {
		if e, err := registry.Lookup(id); err == nil && e.Kind == route.KindReplay {
			a.notef("Replaying answers recorded in %s: no model is called.", strings.TrimPrefix(e.Model, a.settings.Env.Dir+"/"))
			a.notef("To run live, add --model with a model of yours, such as --model ollama/llama3.2 or --model openai/gpt-5-mini.")
			return true
		}
	}
	return false
}
