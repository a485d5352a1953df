package council

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/markdown"
)

// Export returns a run's evidence as a page of Markdown.
func (r *Runner) Export(ctx context.Context, id string) (string, error) {
	run, err := r.Status(ctx, id)
	if err != nil {
		return "", err
	}
	return run.Markdown(), nil
}

// Markdown returns the run as a page. What users, models and programs wrote stays text.
func (r *Run) Markdown() string {
	var p page
	p.heading("# Council run", r.ID)
	p.WriteString(markdown.Block(r.Goal) + "\n\n")
	facts := [][]string{{"Status", string(r.Status)}, {"Reason", r.Error}, {"Workflow", r.Workflow}, {"Started", r.CreatedAt.Format(time.RFC3339)},
		{"Base", r.Base}, {"Worktree", r.Worktree}, {"Branch", r.Branch}, {"Commit", r.Commit},
		{"Verified", map[bool]string{true: "yes", false: "no"}[r.Verified]}, {"Cost", r.Cost.String()}}
	for _, fact := range facts {
		if fact[1] != "" {
			p.WriteString("- " + fact[0] + ": " + markdown.Text(fact[1]) + "\n")
		}
	}
	p.WriteString("\n")

	var decisions, commands, attempts [][]string
	for _, a := range r.Approvals {
		decision, when := cmp.Or(a.Decision, "pending"), ""
		if a.InAdvance {
			decision += ", in advance"
		}
		if a.Decision != "" {
			when = a.DecidedAt.UTC().Format(time.RFC3339)
		}
		decisions = append(decisions, []string{string(a.Risk), a.ID, a.Tree, decision, a.Actor, when, a.Note})
	}
	p.table("Decisions", []string{"Gate", "Approval", "Tree", "Decision", "By", "When", "Note"}, decisions)
	r.writeResults(&p)
	for _, a := range r.Attempts {
		attempts = append(attempts, []string{a.Agent, a.Provider, a.Model, a.Outcome, a.Cost.String(), a.Detail})
	}
	p.table("Attempts", []string{"Agent", "Provider", "Model", "Outcome", "Cost", "Detail"}, attempts)
	for _, e := range r.Events {
		if e.Type == "command" {
			commands = append(commands, []string{cmp.Or(e.Agent, "the runner"), e.Text, fmt.Sprint(e.Data["ended"])})
		}
	}
	p.table("Commands", []string{"By", "Command", "Ended with"}, commands)
	r.writeChecks(&p)
	if c := r.Change; !c.empty() {
		p.heading("## Diff:", c.Summary)
		for _, flag := range c.Flags {
			p.WriteString("Look at this: " + markdown.Text(flag) + "\n\n")
		}
		if p.WriteString(markdown.Block(c.Diff.Text) + "\n"); c.Diff.Truncated {
			fmt.Fprintf(&p, "\nIt is cut short. For all of it: `git diff %s %s`\n", r.Base, c.Tree)
		}
	}
	return strings.TrimSpace(p.String()) + "\n"
}

func (r *Run) writeResults(p *page) {
	if len(r.Results) > 0 {
		p.WriteString("## Results\n\n")
	}
	for _, result := range r.Results {
		p.heading(fmt.Sprintf("### Step %d:", result.Step), result.Agent)
		lines := []string{result.Summary}
		for _, part := range [][2]string{
			{"Verdict", result.Verdict}, {"Decision", result.Decision}, {"Risk", result.Risk}, {"Artifacts", strings.Join(result.Artifacts, "; ")},
			{"Claims, not checked", strings.Join(result.Verification, "; ")}, {"Asked for, not followed", result.RequestedHandoff},
		} {
			if part[1] != "" {
				lines = append(lines, part[0]+": "+part[1])
			}
		}
		p.WriteString(markdown.Block(strings.Join(lines, "\n")) + "\n\n")
	}
}

func (r *Run) writeChecks(p *page) {
	for _, v := range r.Verifications {
		p.heading(fmt.Sprintf("## Checks at step %d, on", v.Step), v.Tree)
		for _, c := range v.Checks {
			p.WriteString(markdown.Block(fmt.Sprintf("$ %s\n%s\n[%s]", commandLine(c.Command), c.Output(), ending(c.Outcome, c.ExitCode))) + "\n\n")
		}
		if !v.Passed {
			p.WriteString("Failed: " + markdown.Text(v.Objection) + "\n\n")
		} else if len(v.Checks) == 0 {
			p.WriteString("No check is configured.\n\n")
		}
	}
}

func (c Cost) String() string {
	text := c.Spent.String() + " spent"
	if c.Held > 0 {
		text += ", " + c.Held.String() + " held"
	}
	if c.Cap != nil {
		text += ", of a cap of " + c.Cap.String()
	}
	if c.Unpriced {
		text += "; some calls have no known price"
	}
	return text
}

type page struct{ strings.Builder }

func (p *page) heading(ours, theirs string) {
	p.WriteString(ours + " " + markdown.Text(theirs) + "\n\n")
}

func (p *page) table(title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.WriteString("## " + title + "\n\n| " + strings.Join(header, " | ") + " |\n" + strings.Repeat("|---", len(header)) + "|\n")
	for _, row := range rows {
		for _, cell := range row {
			p.WriteString("| " + markdown.Text(cell) + " ")
		}
		p.WriteString("|\n")
	}
	p.WriteString("\n")
}
