package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func (a *app) orchestrate() *cobra.Command {
	cmd := group("orchestrate", "Take a goal through a council of agents to one reviewed commit",
		a.councilValidate(), a.councilPlan(), a.councilRun(), a.councilApprove(), a.councilResume(), a.councilStatus(), a.councilCancel(), a.councilExport())
	cmd.Long = cmd.Short + `.

Exit codes: 0 done, 1 the run failed or was cancelled, 2 usage,
3 the runner failed or a file is invalid, 4 the run waits for a person, budget or credit.`
	a.storeFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

// inCouncil runs a verb at the root of the council's project. Use returns the
// function that [wire.Run] calls.
func (a *app) inCouncil(use func(ctx context.Context, args []string) any) func(*cobra.Command, []string) error {
	return a.councilVerb(use, func(context.Context, []string) (wire.Settings, error) { return a.settings.ForCouncil() })
}

// onCouncilRun is inCouncil for a verb whose argument is a run, wherever that is stored.
func (a *app) onCouncilRun(use func(ctx context.Context, args []string) any) func(*cobra.Command, []string) error {
	return a.councilVerb(use, func(ctx context.Context, args []string) (wire.Settings, error) {
		return a.settings.ForCouncilRun(ctx, args[0])
	})
}

func (a *app) councilVerb(use func(context.Context, []string) any, place func(context.Context, []string) (wire.Settings, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, release := stoppable(cmd.Context())
		defer release()
		settings, err := place(ctx, args)
		if err == nil {
			err = wire.Run(ctx, settings, use(ctx, args))
		}
		return orExit(exitRunner, err)
	}
}

func (a *app) councilValidate() *cobra.Command {
	return &cobra.Command{
		Use: "validate", Short: "Check the config and the roster, and list every fault", Args: cobra.NoArgs,
		Example: "  llm-kit orchestrate validate",
		RunE: a.inCouncil(func(context.Context, []string) any {
			return func(env kit.Env, backends kit.Backends) error {
				p, err := kit.LoadCouncil(env, backends.Registry)
				if err != nil && a.wantsJSON() {
					return cmp.Or(a.printJSON(map[string]any{"valid": false, "errors": strings.Split(err.Error(), "\n")}), err)
				} else if err != nil {
					return err
				}
				var ids []string
				for _, w := range p.Workflows {
					ids = append(ids, w.ID)
				}
				if a.noteWarnings(p); a.wantsJSON() {
					return a.printJSON(map[string]any{"valid": true, "enabled": p.Enabled, "workflows": ids, "warnings": append([]string{}, p.Warnings...)})
				}
				return a.printText(fmt.Sprintf("Valid, and %s. Workflows: %s.", map[bool]string{true: "enabled", false: "not enabled"}[p.Enabled], strings.Join(ids, ", ")))
			}
		}),
	}
}

func (a *app) noteWarnings(p *council.Project) {
	for _, warning := range p.Warnings {
		a.notef("warning: %s", warning)
	}
}

func workflowFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVar(id, "workflow", "", "the workflow's `ID` (default by the goal's words, else the roster's default)")
}

func (a *app) councilPlan() *cobra.Command {
	var workflow, format string
	cmd := &cobra.Command{
		Use: "plan GOAL", Short: "Show the graph that a goal would take, and start nothing", Args: cobra.ExactArgs(1),
		Example: "  llm-kit orchestrate plan \"Fix the off-by-one in paging\" --format mermaid",
		RunE: a.inCouncil(func(_ context.Context, args []string) any {
			return func(p *council.Project) error {
				plan, err := p.Plan(args[0], workflow)
				switch {
				case err != nil:
					return exit(exitUsage, err)
				case format == "mermaid":
					return a.printText(strings.TrimSpace(plan.Mermaid()))
				case format == "text":
					return a.printText(plan.Text())
				case format != "":
					return exit(exitUsage, fmt.Errorf("--format is text or mermaid, not %q", format))
				case !a.wantsJSON():
					return a.printText(plan.Text() + "\n\n```mermaid\n" + plan.Mermaid() + "```")
				}
				return a.printJSON(a.settings.Redactor.Value(map[string]any{
					"goal": plan.Goal, "workflowId": plan.Workflow.ID, "why": plan.Why, "sequence": plan.Workflow.Sequence,
					"nodes": plan.Nodes, "text": plan.Text(), "mermaid": plan.Mermaid(),
				}))
			}
		}),
	}
	workflowFlag(cmd, &workflow)
	cmd.Flags().StringVar(&format, "format", "", "print only the `text` or only the mermaid")
	return cmd
}

// councilPassFlags adds the flags of the verbs that work on a run.
func (a *app) councilPassFlags(cmd *cobra.Command, pass *council.Pass) {
	pass.Progress = func(line string) { a.notef("%s", clip(oneLine(line), 200)) }
	budgetFlag(cmd, &pass.Budget, "cap the run's whole spend at `USD`, or none (a new run's default is 5)")
	cmd.Flags().Func("allow-gates", "approve these `TIERS` in advance: plan, network, host, write, commit", func(list string) error {
		tiers, err := council.ParseTiers(list)
		pass.Grant.Tiers = append(pass.Grant.Tiers, tiers...)
		return err
	})
	user := cmp.Or(a.settings.Env.Get("USER"), a.settings.Env.Get("USERNAME"))
	cmd.Flags().StringVar(&pass.Grant.By, "actor", user, "the `NAME` to record as who decided")
	a.recordFlag(cmd)
}

func (a *app) councilRun() *cobra.Command {
	var req council.Request
	var submit bool
	var pass council.Pass
	cmd := &cobra.Command{
		Use: "run GOAL", Short: "Start a run, and work until its first gate", Args: cobra.ExactArgs(1),
		Example: `  llm-kit orchestrate run "Fix the off-by-one in paging" --allow-gates plan,write`,
		PreRun:  func(*cobra.Command, []string) { a.settings.CreateStore = true },
		RunE: a.inCouncil(func(ctx context.Context, args []string) any {
			return func(p *council.Project, runner *council.Runner, desk *worker.Desk) error {
				a.noteWarnings(p)
				req.Goal, req.Grant, req.Budget = args[0], pass.Grant, pass.Budget
				if req.Elsewhere = submit; submit {
					run, err := runner.Create(ctx, p, req)
					if err != nil {
						return err
					}
					return a.submit(ctx, desk, run.ID, nil)
				}
				run, err := runner.Start(ctx, p, req, pass)
				return a.finishCouncil(ctx, run, err)
			}
		}),
	}
	workflowFlag(cmd, &req.Workflow)
	cmd.Flags().BoolVar(&req.AcknowledgeDirty, "acknowledge-dirty-base", false, "start from HEAD although the checkout has changes, which stay out")
	cmd.Flags().StringVar(&req.ID, "run-id", "", "the new run's `ID` (default its time and a random part)")
	a.councilPassFlags(cmd, &pass)
	consentFlags(cmd, &req.Consent)
	submitFlag(cmd, &submit)
	return cmd
}

func (a *app) councilStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status [RUN]", Short: "Show a run, or list the latest 100", Args: cobra.MaximumNArgs(1),
		Example: "  llm-kit orchestrate status\n  llm-kit orchestrate status RUN --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return orExit(exitRunner, a.listCouncilRuns(cmd.Context()))
			}
			return a.onCouncilRun(func(ctx context.Context, args []string) any {
				return func(runner *council.Runner) error { return a.showCouncilRun(runner.Status(ctx, args[0])) }
			})(cmd, args)
		},
	}
}

func (a *app) listCouncilRuns(ctx context.Context) error {
	const most = 100
	stores, err := a.settings.CouncilStores()
	runs := []*council.Run{}
	for _, settings := range stores {
		if err == nil && !settings.LacksStore() {
			err = wire.Run(ctx, settings, func(runner *council.Runner) error {
				found, err := runner.List(ctx, most)
				runs = append(runs, found...)
				return err
			})
		}
	}
	if err != nil {
		return err
	}
	slices.SortStableFunc(runs, func(a, b *council.Run) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return a.printCouncilRuns(runs[:min(most, len(runs))])
}

func (a *app) councilCancel() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "cancel RUN", Short: "End a run for good, and keep its worktree and evidence", Args: cobra.ExactArgs(1),
		Example: "  llm-kit orchestrate cancel RUN --note \"fixed by hand\"",
		RunE: a.onCouncilRun(func(ctx context.Context, args []string) any {
			return func(runner *council.Runner) error { return a.showCouncilRun(runner.Cancel(ctx, args[0], reason)) }
		}),
	}
	cmd.Flags().StringVar(&reason, "note", "", "the `TEXT` to record as the reason")
	return cmd
}

func (a *app) councilExport() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use: "export RUN", Short: "Print a run's evidence as Markdown", Args: cobra.ExactArgs(1),
		Example: "  llm-kit orchestrate export RUN --output evidence.md",
		RunE: a.onCouncilRun(func(ctx context.Context, args []string) any {
			return func(env kit.Env, runner *council.Runner) error {
				page, err := runner.Export(ctx, args[0])
				switch {
				case err != nil:
					return err
				case output != "":
					return a.saveExport(env.Dir, env.Abs(a.settings.Env.Dir, output), args[0], page)
				case a.json:
					return a.printJSON(map[string]any{"runId": args[0], "markdown": page})
				}
				_, err = a.stdout.WriteString(page)
				return err
			}
		}),
	}
	cmd.Flags().StringVar(&output, "output", "", "write it to `FILE`, in the project")
	return cmd
}

func (a *app) saveExport(root, path, run, page string) error {
	name, err := filepath.Rel(root, path)
	if name = filepath.ToSlash(name); err != nil || workspace.CheckPath(name) != nil {
		return exit(exitUsage, fmt.Errorf("--output must be a file in %s, and none of git's or llm-kit's own", root))
	}
	if err := kit.WriteInProject(root, name, []byte(page)); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"runId": run, "output": path})
	}
	a.notef("Wrote %s.", path)
	return nil
}
