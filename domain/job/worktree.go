package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// worktreeOf returns where a job's worktree for a round goes. Round 0 is its proof.
func (d *definition) worktreeOf(run, job string, round int) workspace.Worktree {
	name := fmt.Sprintf("attempt-%d-%s", round, d.Pins.Nonce)
	return workspace.Worktree{Dir: filepath.Join(d.workspaceRoot(run), safeName(job)+"-"+digest(job), name), Base: d.Pins.Bases[job]}
}

func (d *definition) workspaceRoot(run string) string {
	return cmp.Or(d.WorkspaceRoot, filepath.Join(d.Pins.Home, run))
}

// safeName reduces an id to what can be part of a path or of a branch's name.
func safeName(id string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, canon.Cut(id, 80))
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// enter gives the round its worktree, set up.
func (r *round) enter(ctx context.Context) error {
	// Its place is recorded first, so that gc knows of one that a crash left half made.
	tree, err := durable.Step(ctx, r.unit, stepKey(worktreeStep, r.no), func(context.Context, *durable.Facts) (workspace.Worktree, error) {
		return r.def.worktreeOf(r.run.ID, r.ID, r.no), nil
	})
	if err != nil {
		return err
	}
	r.site = &site{Site: r.sites().In(tree), subdir: r.repo.Subdir()}
	r.site.prepared, err = durable.Step(ctx, r.unit, stepKey(setupStep, r.no), func(ctx context.Context, _ *durable.Facts) (p prepared, err error) {
		if p.Setup, err = r.site.Build(ctx); err != nil {
			return p, failedIfFault(err)
		}
		if p.Tree = tree.Base; p.Setup == nil {
			return p, nil
		}
		if p.Tree, err = r.repo.Snapshot(ctx, tree); err == nil {
			p.Omitted, err = r.repo.Omitted(ctx, tree)
		}
		return p, failed(err)
	})
	if err != nil {
		return err
	}
	if err := worksite.SetupFault(r.site.Setup); err != nil {
		return ends(Failed, err) // It is on record, so even with room on the disk a resume would meet it again.
	}
	return nil
}

// answerApart is [round.answer] with the user's repository out of the model's sight.
func (r *round) answerApart(ctx context.Context, prompt string) (a *durable.Attempt, err error) {
	// Once there is a check the answer is in the journal, and needs no worktree.
	if checked, _ := r.unit.Past().Result(stepKey(checkStep, r.no), &struct{}{}); checked || r.site == nil {
		return r.answer(ctx, prompt)
	}
	if apartErr := r.repo.Apart(ctx, r.site.Worktree, func() { a, err = r.answer(ctx, prompt) }); apartErr != nil {
		return nil, failed(apartErr)
	}
	return a, err
}

// failed makes trouble with one job's files the end of that job, and not of the run.
// A full disk would end every job, and passes.
func failed(err error) error {
	if err == nil || workspace.DiskIsFull(err) {
		return err
	}
	return ends(Failed, err)
}

// checkAfresh runs the check on an attempt's tree, or with "" on the base, in a new checkout beside dir.
func (w *work) checkAfresh(ctx context.Context, dir, tree string, cmd sandbox.Command) (check *judgement, err error) {
	err = w.sites().Afresh(ctx, workspace.Worktree{Dir: dir, Base: w.base}, tree, func(s *worksite.Site) (err error) {
		if tree == "" {
			check, err = w.runCheck(ctx, s, cmd)
		} else {
			check, err = w.runWatched(ctx, s, cmd)
		}
		return err
	})
	return check, failedIfFault(err)
}

// prove makes sure, before any spend, that the check fails on the base.
func (w *work) prove(ctx context.Context) error {
	if !w.Prove {
		return nil
	}
	proof, err := durable.Step(ctx, w.unit, proofStep, func(ctx context.Context, _ *durable.Facts) (*Acceptance, error) {
		cmd := w.contract(w.timeout)
		cmd.Env = append(cmd.Env, "JOB_KIT_ATTEMPT_NO=0")
		check, err := w.checkAfresh(ctx, w.def.worktreeOf(w.run.ID, w.ID, 0).Dir, "", cmd)
		if err != nil {
			return nil, err
		}
		return &check.Acceptance, nil
	})
	switch {
	case err != nil:
		return err
	case proof.Outcome == NotRun:
		return ends(Failed, errors.New(proof.Failure(theCheck)))
	case proof.ExitCode != nil && *proof.ExitCode == 0:
		return ends(Failed, errors.New("the check passes before any work is done, so it would prove nothing"))
	}
	return nil
}

// keep puts accepted changes on the job's branch.
func (r *round) keep(ctx context.Context, changes *Changes) error {
	if changes == nil || changes.unchanged() {
		return nil
	}
	_, err := durable.Step(ctx, r.unit, stepKey(commitStep, r.no), func(ctx context.Context, f *durable.Facts) (k kept, err error) {
		commit := workspace.Commit{Branch: "llm-kit/" + safeName(r.run.ID) + "/" + safeName(r.ID), Base: r.base, Tree: changes.Tree, Message: r.message()}
		if safeName(r.ID) != r.ID {
			commit.Branch += "-" + digest(r.ID)
		}
		if k.Commit, err = r.repo.Commit(ctx, commit); errors.Is(err, workspace.ErrBranchTaken) { // By a run of this name in another store.
			commit.Branch += "-" + digest(r.def.Pins.Nonce+r.ID)
			k.Commit, err = r.repo.Commit(ctx, commit)
		}
		k.Branch = commit.Branch
		f.Emit(0, Kind+":committed", map[string]any{"branch": k.Branch, "commit": k.Commit})
		return k, err
	})
	return err
}

// message is that of the job's commit. It holds only what the user wrote.
func (w *work) message() string {
	task, _, _ := strings.Cut(strings.TrimSpace(w.Redactor.String(w.Prompt.User)), "\n")
	subject := canon.Cut(strings.Join(strings.Fields(strings.ReplaceAll(w.ID+": "+task, "\x00", "")), " "), 72)
	return fmt.Sprintf("%s\n\nAccepted in llm-kit run %s.\n", subject, w.run.ID)
}
