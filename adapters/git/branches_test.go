package git_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func TestCommit(t *testing.T) {
	r := newRig(t)
	w := r.worktree("echo x >run.sh")
	c := workspace.Commit{Branch: "kit/a", Base: r.base, Tree: r.snapshot(w), Message: "--amend $(id)\x00\n\nRun: 1", Time: time.Unix(1e9, 0)}
	r.sh(w.Dir, "echo later >run.sh")
	// A git that was killed while writing the ref left its lock.
	r.sh(r.root, "mkdir .git/refs/heads/kit; touch -t 200001010000 .git/refs/heads/kit/a.lock")
	commit := must(r.Commit(t.Context(), c))
	r.equal("the branch", r.sh(r.root, "git log --format='%H %T %P %an %at %B' main..kit/a"),
		fmt.Sprint(commit, " ", c.Tree, " ", r.base, " Tester 1000000000 --amend $(id)\n\nRun: 1"))

	c.Time = time.Time{}
	r.equal("the commit when repeated", must(r.Commit(t.Context(), c)), commit)
	c.Tree = r.snapshot(w)
	for _, c.Branch = range []string{"kit/a", "main"} {
		r.equal("ErrBranchTaken", errors.Is(failure(r.Commit(t.Context(), c)), workspace.ErrBranchTaken), true)
	}
	r.equal("tips", r.sh(r.root, "git rev-parse kit/a main"), commit+"\n"+r.base)
	for _, c.Branch = range []string{"", "-x", "HEAD", "a..b", "../../config", "a b", "a.lock"} {
		r.fails(failure(r.Commit(t.Context(), c)), "does not allow that name")
	}
	c.Branch = "kit"
	r.fails(failure(r.Commit(t.Context(), c)), "refs/heads/kit/a")
}

// Conflicts agrees with git merge on every pair.
func TestConflicts(t *testing.T) {
	r := newRig(t)
	var branches []string
	for i, script := range []string{
		"sed s/one/1/ src/a.txt >t; mv t src/a.txt",
		"sed s/one/I/ src/a.txt >t; mv t src/a.txt; echo '* merge=union' >.gitattributes",
		"sed s/seven/7/ src/a.txt >t; mv t src/a.txt",
		"mv docs manual",
		"echo x >docs/new.txt",
		"echo x >x",
		"mkdir x; echo y >x/y",
		"rm src/a.txt",
	} {
		branches = append(branches, fmt.Sprint("b", i))
		r.keep(r.worktree(script), branches[i])
	}
	r.commitAll("echo other >x")
	r.keep(r.worktree("echo z >z"), "later")
	branches = append(branches, "later")

	var got, want []string
	conflicts := must(r.Conflicts(t.Context(), branches))
	for _, c := range conflicts {
		got = append(got, c.A+"+"+c.B)
	}
	r.sh(r.root, "echo '* !merge' >.git/info/attributes")
	for i, a := range branches {
		for _, b := range branches[i+1:] {
			if r.sh(r.root, "git reset -q --hard; git checkout -q --detach "+a+"; git merge --no-edit "+b+" >/dev/null 2>&1 || echo conflict") != "" {
				want = append(want, a+"+"+b)
			}
		}
	}
	r.equal("pairs", got, want)
	r.equal("the first", conflicts[0], workspace.Conflict{A: "b0", B: "b1", Paths: []string{"src/a.txt"}})
	r.fails(failure(r.Conflicts(t.Context(), []string{"b0", "nope"})), `no branch "nope"`)
}
