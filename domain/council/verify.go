package council

import (
	"context"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Verification is one round of checks, made by the runner. Its JSON form is a stored format.
type Verification struct {
	Step int `json:"step"`
	// Tree is what was checked. In a read-only workflow it is the base commit.
	Tree   string `json:"tree"`
	Passed bool   `json:"passed"`
	// Checks ends with the first that failed.
	Checks    []worksite.Check `json:"checks"`
	Objection string           `json:"objection,omitempty"`
}

// verify checks the worktree's files, and returns what is wrong with them. A round
// that a crash cuts short is made again, in a new checkout.
func (w *walk) verify(ctx context.Context, _ *Node) (objection string, err error) {
	v := &Verification{Step: w.step, Tree: w.Worktree.Base, Checks: []worksite.Check{}}
	if w.Writes() {
		if err := w.look(ctx); err != nil {
			return "", err
		}
		v.Tree, v.Objection = w.change.Tree, w.change.Objection
	}
	v, err = durable.Step(ctx, w.unit, key(verifyStep, w.step), func(ctx context.Context, f *durable.Facts) (*Verification, error) {
		if v.Objection == "" && len(w.Workflow.Verify) > 0 {
			sites, err := w.sites(ctx)
			if err == nil {
				err = sites.Afresh(ctx, w.Worktree, v.Tree, func(s *worksite.Site) error { return w.runChecks(ctx, s, v) })
			}
			if err != nil {
				return nil, err
			}
		}
		text := "every check passed"
		if v.Passed = v.Objection == ""; !v.Passed {
			text = w.brief(v.Objection)
		} else if len(v.Checks) == 0 {
			text = "no check is configured"
		}
		f.Emit(0, verification, map[string]any{"text": text, "passed": v.Passed, "tree": v.Tree})
		return v, nil
	})
	if err != nil {
		return "", err
	}
	w.proof = v
	if n := len(v.Checks); n > 0 && v.Checks[n-1].Outcome == worksite.NotRun && w.Writes() {
		// Most likely the image lacks the program, and another turn would be paid for in vain.
		err = w.fail(ctx, v.Objection)
	}
	return v.Objection, err
}

func (w *walk) runChecks(ctx context.Context, s *worksite.Site, v *Verification) error {
	paths, err := w.repo.Paths(ctx, v.Tree)
	if err != nil {
		return err
	}
	tampered := w.protected(ctx).Watch(paths, protect.InFiles(ctx, w.Files(s.Worktree.Dir)))
	for _, argv := range w.Workflow.Verify {
		check, _, err := s.Check(ctx, sandbox.Command{Argv: argv, Timeout: w.Policy.Sandbox.Timeout})
		if err != nil {
			return err
		}
		w.noteCommand("", check.Command, ending(check.Outcome, check.ExitCode), check.ExitCode)
		if v.Checks = append(v.Checks, *check); !check.Accepted {
			v.Objection = check.Failure("the check " + commandLine(check.Command))
			return nil
		}
		if v.Objection = tampered(); v.Objection != "" {
			return context.Cause(ctx) // A read that was cut short looks like a missing file.
		}
	}
	// A check that mends files, as a formatter does, has passed on another tree than ours.
	after, err := w.repo.Snapshot(ctx, s.Worktree)
	if err != nil || after == v.Tree {
		return err
	}
	changes, err := w.repo.Changes(ctx, v.Tree, after)
	var rewritten []string
	for _, c := range slices.DeleteFunc(changes, func(c workspace.Change) bool { return c.Status == workspace.Added }) {
		rewritten = append(rewritten, c.Path)
	}
	if len(rewritten) > 0 {
		v.Objection = "the checks passed only after they changed " + workspace.Some(rewritten) + ": make those changes in the worktree"
	}
	return err
}
