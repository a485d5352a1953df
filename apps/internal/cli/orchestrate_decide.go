package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/worker"
)

func (a *app) councilApprove() *cobra.Command {
	return a.deciding(&cobra.Command{
		Use: "approve RUN", Short: "Approve the gate that a run waits at, and work until the next",
		Example: "  llm-kit orchestrate approve RUN --approval approval-0123456789abcdef0123",
	}, new("approve"))
}

func (a *app) councilResume() *cobra.Command {
	var word string
	cmd := a.deciding(&cobra.Command{Use: "resume RUN", Short: "Go on after a crash, a failure or a want of budget, or decide a gate"}, &word)
	cmd.Example = "  llm-kit orchestrate resume RUN --budget 10\n  llm-kit orchestrate resume RUN --decision reject --approval approval-0123456789abcdef0123"
	cmd.Flags().Func("decision", "`approve` or reject the gate that the run waits at", func(s string) error {
		if word = s; s != "approve" && s != "reject" {
			return errors.New("it must be approve or reject")
		}
		return nil
	})
	return cmd
}

// deciding completes a verb that goes on with a run. Word is its decision, if it has one.
func (a *app) deciding(cmd *cobra.Command, word *string) *cobra.Command {
	var d council.Decision
	var pass council.Pass
	cmd.Args = cobra.ExactArgs(1)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *word == "" && d.Approval+d.Note != "" {
			return errors.New("--approval and --note go with --decision")
		}
		return nil
	}
	cmd.RunE = a.onCouncilRun(func(ctx context.Context, args []string) any {
		return func(runner *council.Runner, desk *worker.Desk) error {
			submitted, err := desk.Sender.Sent(ctx, args[0])
			switch {
			case err != nil:
				return err
			case *word == "" && submitted:
				return a.decideForWorkers(ctx, runner, desk, args[0], nil, pass)
			case *word == "":
				run, err := runner.Resume(ctx, args[0], pass)
				return a.finishCouncil(ctx, run, err)
			}
			if d.Approve, d.Actor = *word == "approve", pass.Grant.By; d.Approval == "" {
				if d.Approval, err = a.confirmGate(ctx, runner, args[0], *word); err != nil {
					return err
				}
			}
			if submitted {
				return a.decideForWorkers(ctx, runner, desk, args[0], &d, pass)
			}
			run, changed, err := runner.Answer(ctx, args[0], d, pass)
			if run == nil && (errors.Is(err, interrupt.ErrConflict) || errors.Is(err, durable.ErrNoInterrupt)) {
				return exit(exitUsage, err)
			}
			if err == nil && !changed {
				a.notef("%s was decided so before. Nothing has changed.", d.Approval)
			}
			return a.finishCouncil(ctx, run, err)
		}
	})
	cmd.Flags().StringVar(&d.Approval, "approval", "", "the `ID` of the gate that is decided. Without it, a terminal shows the gate and asks")
	cmd.Flags().StringVar(&d.Note, "note", "", "the `TEXT` to record with the decision")
	a.councilPassFlags(cmd, &pass)
	return cmd
}

// confirmGate shows the pending gate, and returns its id if a person at a terminal confirms the decision.
func (a *app) confirmGate(ctx context.Context, runner *council.Runner, id, word string) (string, error) {
	run, err := runner.Status(ctx, id)
	if err != nil {
		return "", err
	}
	if run.Pending == nil {
		return "", exit(exitUsage, fmt.Errorf("run %s waits at no gate: it is %s", id, run.Status))
	}
	a.showGate(run.Pending)
	if input := newLineReader(a.stdin, a.stderr); input.interactive() {
		answer, err := input.ask(ctx, strings.ToUpper(word[:1])+word[1:]+"? [y/N] ")
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
			return run.Pending.ID, nil
		}
	}
	a.notef("Nothing was decided.")
	a.noteDecisions(run)
	return "", exit(exitWaiting, a.printCouncilRun(run))
}
