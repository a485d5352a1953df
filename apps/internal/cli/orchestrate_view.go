package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/council"
)

// printText writes a result for a person to stdout, redacted.
func (a *app) printText(text string) error {
	_, err := fmt.Fprintln(a.stdout, inert(a.settings.Redactor.String(text)))
	return err
}

// finishCouncil prints the run and the way on from here, and returns the exit that it earns.
func (a *app) finishCouncil(ctx context.Context, run *council.Run, err error) error {
	if run == nil {
		return err
	}
	if err := errors.Join(a.showCouncilRun(run, nil), err); err != nil {
		return err
	}
	switch {
	case run.Status == council.Complete:
		return nil
	case run.Status == council.Failed || run.Status == council.Cancelled:
		return exit(exitFailed, nil)
	case ctx.Err() != nil:
		return exit(exitInterrupted, nil)
	}
	return exit(exitWaiting, nil)
}

func (a *app) showCouncilRun(run *council.Run, err error) error {
	if err != nil {
		return err
	}
	if err := a.printCouncilRun(run); err != nil {
		return err
	}
	resume := a.councilCommand("resume", run)
	switch run.Status {
	case council.Awaiting:
		a.showGate(run.Pending)
		a.noteDecisions(run)
	case council.Failed:
		a.notef("The run failed: %s\nIts worktree and evidence are kept. To try again from there: %s", run.Error, resume)
	case council.Blocked:
		if run.Cost.Cap != nil && strings.Contains(run.Error, budget.ErrExhausted.Error()) {
			resume += " --budget " + higherCap(*run.Cost.Cap).Decimal()
		}
		a.notef("The run is waiting: %s\nTo go on: %s", run.Error, resume)
	case council.Planned, council.Interrupted:
		a.notef("The run is unfinished. To go on: %s", resume)
	case council.Cancelled:
		a.notef("The run was cancelled: %s", run.Error)
	case council.Complete:
		a.notef("For the evidence: %s", a.councilCommand("export", run))
	}
	return nil
}

func (a *app) printCouncilRun(run *council.Run) error {
	if a.wantsJSON() {
		return a.printJSON(run)
	}
	lines := []string{fmt.Sprintf("Run %s (%s) is %s. Cost: %s.", run.ID, run.Workflow, run.Status, run.Cost)}
	for _, r := range run.Results {
		lines = append(lines, clip(oneLine(fmt.Sprintf("%d. %s %s: %s", r.Step, r.Agent, r.Verdict, r.Summary)), width(a.stdout)))
	}
	if run.Commit != "" {
		lines = append(lines, fmt.Sprintf("Commit %.12s is on %s, %s. Nothing was merged or pushed.", run.Commit, run.Branch, map[bool]string{true: "verified", false: "NOT VERIFIED"}[run.Verified]))
	}
	return a.printText(strings.Join(lines, "\n"))
}

func (a *app) printCouncilRuns(runs []*council.Run) error {
	rows := make([][]string, len(runs))
	for i, run := range runs {
		rows[i] = []string{run.ID, string(run.Status), run.Workflow, run.UpdatedAt.Local().Format(time.DateTime), run.Goal}
	}
	return a.printEither(map[string]any{"runs": runs}, []string{"RUN", "STATUS", "WORKFLOW", "UPDATED", "GOAL"}, rows)
}

// showGate spells out the characters that a terminal would obey or hide: a person
// is about to vouch for this text.
func (a *app) showGate(gate *council.Approval) {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(gate.Detail+"\n"+gate.Diff, "\r\n", "\n") {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	a.notef("\nGate %s: %s\n%s\n", gate.Risk, gate.Title, strings.TrimSpace(b.String()))
}

func (a *app) noteDecisions(run *council.Run) {
	a.notef("To approve: %s --approval %s\nTo reject:  %s --decision reject --approval %[2]s",
		a.councilCommand("approve", run), run.Pending.ID, a.councilCommand("resume", run))
}

// councilCommand returns a command about a run, ready to paste.
func (a *app) councilCommand(verb string, run *council.Run) string {
	return a.commandOn("orchestrate", verb, run.ID)
}
