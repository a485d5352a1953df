package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/markdown"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// maxReported is how much of an answer a report shows.
const maxReported = 2000

// Report returns one Markdown page about a run. It asks the repositories which of
// the accepted branches conflict, as they stand now.
func Report(ctx context.Context, snap *Snapshot, repos workspace.Opener, redactor *redact.Redactor) string {
	p := page{redactor: redactor}
	var counts []string
	for _, state := range States {
		if n := snap.Counts[state]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, markdown.Text(state)))
		}
	}
	p.para("# Run %s", markdown.Text(snap.Run.ID))
	p.para("The run is %s: %s. It has spent %s, and %s more is held for calls of unknown cost.",
		snap.Run.Status, strings.Join(counts, ", "), markdown.Text(snap.Budget.Spent.String()), markdown.Text(snap.Budget.Held.String()))
	p.WriteString("| Job | Verdict | Cost | Branch | Changes | Flags |\n|---|---|--:|---|---|--:|\n")
	for i := range snap.Jobs {
		p.row(&snap.Jobs[i])
	}
	p.WriteString("\n")
	p.conflicts(ctx, snap, repos)
	for i := range snap.Jobs {
		p.job(&snap.Jobs[i])
	}
	return strings.TrimSuffix(p.String(), "\n")
}

type page struct {
	strings.Builder
	redactor *redact.Redactor
}

func (p *page) para(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

func (p *page) text(s string) string { return markdown.Text(p.redactor.String(s)) }

// code sets a branch's name, which is made of safe characters, ready to copy.
func code(branch string) string { return "`" + branch + "`" }

func (p *page) block(s string) {
	if s = p.redactor.String(s); strings.TrimSpace(s) != "" {
		p.para("%s", markdown.Block(s))
	}
}

func (p *page) row(j *View) {
	var branch, summary, flags string
	if j.Branch != nil {
		branch = code(*j.Branch)
	}
	if check := j.history.last().verdict(); check != nil && check.Changes != nil {
		if summary = check.Changes.Summary; len(check.Changes.Flags) > 0 {
			flags = fmt.Sprintf("**%d**", len(check.Changes.Flags))
		}
	}
	fmt.Fprintf(p, "| %s | %s | %s | %s | %s | %s |\n",
		p.text(j.ID), markdown.Text(j.EffectiveState), markdown.Text(j.Cost.String()), branch, summary, flags)
}

func (p *page) conflicts(ctx context.Context, snap *Snapshot, opener workspace.Opener) {
	var (
		roots    []string
		byDir    = map[string]workspace.Repository{}
		byRoot   = map[string]workspace.Repository{}
		branches = map[string][]string{}
		lines    []string
	)
	for i := range snap.Jobs {
		j := &snap.Jobs[i]
		if j.Branch == nil {
			continue
		}
		repo := byDir[j.definition.Directory]
		var err error
		if repo == nil {
			repo, err = opener.Open(ctx, j.definition.Directory)
		}
		if err == nil {
			byDir[j.definition.Directory] = repo
			_, err = repo.Resolve(ctx, "refs/heads/"+*j.Branch)
		}
		if err != nil {
			lines = append(lines, fmt.Sprintf("- %s was not compared: %s", code(*j.Branch), p.text(err.Error())))
			continue
		}
		if byRoot[repo.Root()] == nil {
			roots, byRoot[repo.Root()] = append(roots, repo.Root()), repo
		}
		branches[repo.Root()] = append(branches[repo.Root()], *j.Branch)
	}
	for _, root := range roots {
		conflicts, err := byRoot[root].Conflicts(ctx, branches[root])
		if err != nil {
			lines = append(lines, fmt.Sprintf("- The branches in %s were not compared: %s", p.text(root), p.text(err.Error())))
		}
		for _, c := range conflicts {
			lines = append(lines, fmt.Sprintf("- %s and %s, in %s", code(c.A), code(c.B), p.text(workspace.Some(c.Paths))))
		}
	}
	if len(lines) > 0 {
		p.para("## Conflicts\n\n%s", strings.Join(lines, "\n"))
	} else if len(roots) > 0 {
		p.para("## Conflicts\n\nNo two accepted branches conflict.")
	}
}

func (p *page) job(j *View) {
	h := j.history
	p.para("## %s: %s", p.text(j.ID), markdown.Text(j.EffectiveState))
	if j.Branch != nil {
		p.para("Branch %s, commit %.12s.", code(*j.Branch), *j.Commit)
	}
	if check := h.last().verdict(); j.Error != nil && (check == nil || check.Accepted || j.State != Rejected) {
		p.block(*j.Error)
	}
	if h.proof != nil {
		p.command("Before the work, the check", h.proof)
	}
	for i, round := range h.rounds {
		p.round(h, i+1, round)
	}
	if j.Answer != nil {
		p.para("The answer:")
		p.block(canon.Clip(p.redactor.String(*j.Answer), maxReported, "\n[...]"))
	}
}

func (p *page) round(h *history, no int, round *pastRound) {
	title := fmt.Sprintf("### Attempt %d", no)
	var model string
	for i := range h.attempts {
		if _, of := splitKey(h.attempts[i].Key); of == no {
			model = h.attempts[i].Entry
		}
	}
	if model != "" {
		title += ", by " + p.text(model)
	}
	p.para("%s", title)
	if round.worktree != nil && round.removal == nil {
		p.para("Its worktree is %s.", p.text(round.worktree.Dir))
	}
	check := round.verdict()
	if check == nil {
		p.para("It reached no check.")
		return
	}
	if c := check.Changes; c != nil {
		p.changes(c)
	}
	p.command("The check", &check.Acceptance)
}

func (p *page) changes(c *Changes) {
	for _, flag := range c.Flags {
		p.para("**Flag:** %s.", p.text(flag))
	}
	if c.unchanged() {
		return
	}
	p.para("%s:", c.Summary)
	for _, f := range c.Files {
		fmt.Fprintf(p, "- %s (%s, +%d -%d)\n", p.text(f.Path), f.Status, f.Insertions, f.Deletions)
	}
	p.WriteString("\n")
}

func (p *page) command(name string, a *Acceptance) {
	switch {
	case a.Reason != "":
		p.para("%s did not accept it: %s", name, p.text(a.Reason))
	case len(a.Command) == 0:
		p.para("The answer fits its schema.")
		return
	case a.Outcome == InterruptRequested:
		p.para("%s asked a question.", name)
	case a.ExitCode != nil:
		p.para("%s exited with %d after %.1f s.", name, *a.ExitCode, float64(a.WallMS)/1000)
	case a.Outcome == TimedOut:
		p.para("%s ran out of time.", name)
	default:
		p.para("%s could not start.", name)
	}
	if a.Outcome != Refused || a.ExitCode != nil {
		p.block(strings.TrimSpace("$ " + strings.Join(a.Command, " ") + "\n" + a.Output()))
	}
}
