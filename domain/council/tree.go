package council

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

const (
	maxDiff = 512 << 10
	// maxListed is how many changed files are recorded by name.
	maxListed = 200
)

// Change is how the worktree differs from the base. Its JSON form is a stored format.
type Change struct {
	Tree    string `json:"tree"`
	Summary string `json:"summary"`
	// Files are the first 200.
	Files []workspace.Change `json:"files"`
	Diff  workspace.Diff     `json:"diff"`
	// Flags are what a reviewer should look at, such as a test that was deleted.
	Flags []string `json:"flags,omitempty"`
	// Objection says why the tree cannot be committed, whatever the checks would say.
	Objection string `json:"objection,omitempty"`
}

func (c *Change) empty() bool { return c == nil || len(c.Files) == 0 }

// sites says how the run's commands are run.
func (w *walk) sites(ctx context.Context) (c worksite.Config, err error) {
	box := w.Policy.Sandbox
	c = worksite.Config{Redactor: w.Redactor, Spec: sandbox.Spec{Image: w.Image, Limits: sandbox.Limits{MemoryMB: box.MemoryMB, CPUs: box.CPUs}}}
	if w.runsCommands() {
		c.Setup = sandbox.Command{Argv: box.Setup, Network: box.Network, Timeout: box.Timeout}
		if c.Provider, err = w.provider(); err != nil {
			return c, err
		}
	}
	c.Repo, err = w.repository(ctx)
	return c, err
}

// enter makes sure of the worktree. One that was deleted during a pause is put
// back as it was last seen.
func (w *walk) enter(ctx context.Context) error {
	if w.entered {
		return nil
	}
	add := func(ctx context.Context, _ *durable.Facts) (bool, error) {
		repo, err := w.repository(ctx)
		if err == nil {
			err = repo.Add(ctx, w.Worktree)
		}
		if err == nil && w.change != nil {
			err = repo.Restore(ctx, w.Worktree, w.change.Tree)
		}
		return true, err
	}
	_, err := durable.Step(ctx, w.unit, worktreeStep, add)
	for _, missing := range w.Files(w.Worktree.Dir).Walk(ctx, ".") {
		if err == nil && errors.Is(missing, fs.ErrNotExist) {
			_, err = add(ctx, nil)
		}
		break
	}
	w.entered = err == nil
	return err
}

// workplace returns the worktree, ready for commands.
func (w *walk) workplace(ctx context.Context) (*worksite.Site, error) {
	if w.site == nil {
		sites, err := w.sites(ctx)
		if err != nil {
			return nil, err
		}
		w.site = sites.In(w.Worktree)
	}
	return w.site, w.enter(ctx)
}

// openForWriting makes the run's branch and runs the setup, once writing is approved.
func (w *walk) openForWriting(ctx context.Context) error {
	_, err := durable.Step(ctx, w.unit, branchStep, func(ctx context.Context, _ *durable.Facts) (bool, error) {
		if _, err := w.workplace(ctx); err != nil {
			return false, err
		}
		return true, w.repo.Reserve(ctx, branchOf(w.id), w.Worktree.Base)
	})
	if err != nil || !w.runsCommands() || len(w.Policy.Sandbox.Setup) == 0 {
		return err
	}
	_, err = durable.Step(ctx, w.unit, setupStep, func(ctx context.Context, _ *durable.Facts) (bool, error) {
		sites, err := w.sites(ctx)
		if err != nil {
			return false, err
		}
		site, err := w.workplace(ctx)
		if err != nil {
			return false, err
		}
		setup, _, err := site.Check(ctx, sites.Setup)
		if err != nil {
			return false, err
		}
		w.noteCommand("", setup.Command, ending(setup.Outcome, setup.ExitCode), setup.ExitCode)
		return true, worksite.SetupFault(setup)
	})
	return err
}

// look brings w.change up to date with the worktree.
func (w *walk) look(ctx context.Context) error {
	w.looks++
	change, err := durable.Step(ctx, w.unit, key(changeStep, w.looks), func(ctx context.Context, _ *durable.Facts) (*Change, error) {
		tree, err := w.snapshot(ctx)
		if err != nil || w.change != nil && tree == w.change.Tree {
			return nil, err
		}
		return w.compare(ctx, tree)
	})
	if change != nil && err == nil {
		w.change = change
	}
	return err
}

func (w *walk) snapshot(ctx context.Context) (string, error) {
	if _, err := w.workplace(ctx); err != nil {
		return "", err
	}
	return w.repo.Snapshot(ctx, w.Worktree)
}

func (w *walk) compare(ctx context.Context, tree string) (*Change, error) {
	base := w.Worktree.Base
	files, err := w.repo.Changes(ctx, base, tree)
	if err != nil {
		return nil, err
	}
	diff, err := w.repo.Diff(ctx, base, tree, maxDiff)
	if err != nil {
		return nil, err
	}
	if diff.Truncated { // Half a line may be half a secret, which is not recognised.
		diff.Text = diff.Text[:strings.LastIndexByte(diff.Text, '\n')+1]
	}
	diff.Text = w.Redactor.Known(diff.Text)
	before, after := protect.InTree(ctx, w.repo, base), protect.InTree(ctx, w.repo, tree)
	c := &Change{
		Tree: tree, Summary: workspace.Summary(files), Files: append([]workspace.Change{}, files[:min(len(files), maxListed)]...),
		Diff: diff, Flags: protect.Flags(files, before, after), Objection: guarded(files),
	}
	if slices.ContainsFunc(files, func(f workspace.Change) bool { return strings.HasPrefix(strings.ToLower(f.Path), ".agent-kit/") }) {
		c.Flags = append(c.Flags, "it changes .agent-kit, which will govern later runs")
	}
	rules := w.protected(ctx)
	c.Objection = cmp.Or(c.Objection, protect.Objection(rules.Violations(files, before, after)))
	if len(w.Workflow.Verify) > 0 {
		objection, flags := rules.Exits(files, before, after)
		c.Objection, c.Flags = cmp.Or(c.Objection, objection), append(c.Flags, flags...)
	}
	// Where the workflow allows this, it is for a person to judge.
	if tests := (protect.Rules{Tests: true}).Violations(files, before, after); len(tests) > 0 {
		c.Flags = append(c.Flags, "it changes existing tests, or how they run: "+workspace.Some(tests))
	}
	return c, context.Cause(ctx) // A read that was cut short looks like a missing file.
}

// protected says which files the checks rest on.
func (w *walk) protected(ctx context.Context) protect.Rules {
	rules := protect.Rules{Tests: len(w.Workflow.Verify) > 0 && !w.Workflow.EditsTests, MayAddTests: true, Globs: w.Workflow.Protect, Dir: "."}
	base := protect.InTree(ctx, w.repo, w.Worktree.Base)
	for _, argv := range w.Workflow.Verify {
		rules.Runs = append(rules.Runs, protect.Runs(argv, ".", base)...)
	}
	return rules
}

// guarded holds a tree to the path rules, which a command could otherwise get round.
func guarded(files []workspace.Change) string {
	var paths []string
	for _, f := range files {
		if workspace.Sensitive(f.Path) != "" {
			paths = append(paths, f.Path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return "it changed " + workspace.Some(paths) + ", which agents may not touch: undo that"
}

// proved reports whether the tree that was last seen is the one that passed.
func (w *walk) proved() bool {
	return w.proof != nil && w.proof.Passed && w.proof.Tree == w.change.Tree
}

// commit keeps the proved tree. It is named by its id, so nothing that happens in
// the worktree from here on can get in.
func (w *walk) commit(ctx context.Context) error {
	if w.change.empty() {
		return nil
	}
	_, err := durable.Step(ctx, w.unit, commitStep, func(ctx context.Context, f *durable.Facts) (string, error) {
		repo, err := w.repository(ctx)
		if err != nil {
			return "", err
		}
		subject := canon.Cut(strings.Join(strings.FieldsFunc(w.ShownGoal, func(r rune) bool { return r <= ' ' || r == 0x7f }), " "), 72)
		commit, err := repo.Commit(ctx, workspace.Commit{
			Branch: branchOf(w.id), Reserved: true, Base: w.Worktree.Base, Tree: w.proof.Tree, Time: w.At,
			Message: fmt.Sprintf("%s\n\nAgent-Kit-Run: %s\n", subject, w.id),
		})
		f.Emit(0, artifact, map[string]any{"commit": commit, "text": "committed " + commit + " to " + branchOf(w.id)})
		return commit, err
	})
	return err
}
