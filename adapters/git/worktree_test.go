package git_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/git"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func TestChangesAndDiff(t *testing.T) {
	r := newRig(t)
	w := r.worktree(`test -z "$(git status --porcelain)"
		printf 'b\nc\n' >src/b.txt; rm docs/guide.txt; chmod -x run.sh; printf '\0\1' >bin; echo x >"$(printf -- '-t\tn\nl')"; echo x >x.log`)
	tree := r.snapshot(w)
	changes := must(r.Changes(t.Context(), r.base, tree))
	r.equal("changes", changes, []workspace.Change{
		{Path: "-t\tn\nl", Status: workspace.Added, Insertions: 1},
		{Path: "bin", Status: workspace.Added, Binary: true},
		{Path: "docs/guide.txt", Status: workspace.Deleted, Deletions: 1},
		{Path: "run.sh", Status: workspace.Modified},
		{Path: "src/b.txt", Status: workspace.Modified, Insertions: 1},
	})
	r.equal("summary", workspace.Summary(changes), "5 files changed, +2 -1")
	r.equal("the tree that git itself makes", tree, r.sh(w.Dir, "git add -A; git write-tree"))

	diff := must(r.Diff(t.Context(), r.base, tree, 0))
	r.equal("diff", diff, workspace.Diff{Text: r.sh(w.Dir, "git diff --cached") + "\n"})
	cut := must(r.Diff(t.Context(), r.base, tree, 100))
	r.equal("a cut diff", cut.Truncated && len(cut.Text) <= 100 && cut.Text != "" && strings.HasPrefix(diff.Text, cut.Text), true)
}

func TestSnapshotSeesThroughDisguises(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"assume unchanged":  {"git update-index --assume-unchanged run.sh; echo x >run.sh", "modified run.sh"},
		"same size and age": {"cp -p src/b.txt ~/b; echo c >src/b.txt; touch -r ~/b src/b.txt", "modified src/b.txt"},
		"committed":         {"echo x >run.sh; git commit -qam mine", "modified run.sh"},
		"newly ignored":     {"echo run.sh >>.gitignore; echo x >run.sh", "modified .gitignore, modified run.sh"},
		"excluded":          {`echo new >"$(git rev-parse --git-common-dir)/info/exclude"; echo x >new`, "added new"},
		"link for a dir":    {"mv docs ~/docs; ln -s ~/docs docs", "added docs, deleted docs/guide.txt"},
		"dir for a file":    {"rm run.sh; git init -q run.sh; echo x >run.sh/x", "deleted run.sh, added run.sh/x"},
		"pipe for a file":   {"rm run.sh; mkfifo run.sh", "deleted run.sh"},
		"nested":            {"git init -q n; git init -q n/m; git init -q empty; echo x >n/x; echo y >n/m/y", "added n/m/y, added n/x"},
		"half written":      {"echo x >src/.a" + workspace.PartialSuffix, ""},
		"no .git":           {"rm .git; echo x >new", "added new"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			w := r.worktree(c.script)
			r.equal("changes", r.changed(w), c.want)
			r.ok(r.Restore(t.Context(), w, r.base))
			r.equal("changes after Restore", r.changed(w), "")
		})
	}
}

func TestRestore(t *testing.T) {
	r := newRig(t)
	outside := t.TempDir()
	r.sh(outside, "echo precious >guide.txt")
	w := r.worktree("rm -r docs; ln -s " + outside + " docs; echo x >kept.log; echo hidden >>.gitignore; echo x >hidden")
	r.ok(r.Restore(t.Context(), w, r.base))
	r.equal("files", contents(w.Dir, ".git", "kept.log"), contents(r.root, ".git"))
	r.equal("omitted", must(r.Omitted(t.Context(), w)), []string{"kept.log"})
	r.equal("the file behind the link", r.sh(outside, "cat guide.txt"), "precious")
}

// After any edits, restoring a snapshot gives back the very files it was taken of.
func TestRestoreAnySnapshot(t *testing.T) {
	r := newRig(t)
	w := r.worktree("true")
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"src", "docs", "run.sh", "x", "é y"}
	edits := []string{"rm -rf @", `rm -rf @; printf '#\r\n' >@`, "rm -rf @; mkdir -p @/d; echo # >@/d/f", "rm -rf @; ln -s ../# @", "rm -rf @; echo # >@; chmod +x @"}
	taken := map[string]map[string]string{}
	for i := range 12 {
		for range 3 {
			r.sh(w.Dir, strings.NewReplacer("@", "'"+names[random.IntN(len(names))]+"'", "#", fmt.Sprint(i)).Replace(edits[random.IntN(len(edits))]))
		}
		taken[r.snapshot(w)] = contents(w.Dir)
	}
	for tree, want := range taken {
		r.ok(r.Restore(t.Context(), w, tree))
		r.equal("files", contents(w.Dir), want)
	}
}

func TestRemoveKeepsUnsavedWork(t *testing.T) {
	for name, c := range map[string]struct{ script, reason string }{
		"edit":            {"echo x >run.sh", `changes to "run.sh"`},
		"new file":        {"echo x >new", `changes to "new"`},
		"ignored":         {"mkdir -p build/d; echo x >build/d/x", `leaves out "build/"`},
		"detached commit": {"echo x >run.sh; git commit -qam mine; git checkout -q HEAD~ -- .", ": commit "},
		"nested history":  {"git init -q n; git -C n commit -q --allow-empty -m mine", `leaves out "n/"`},
		"in a submodule":  {"echo x >sub/x", `leaves out "sub/x"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.commitAll("git init -q sub; git -C sub commit -q --allow-empty -m sub")
			w := r.worktree(c.script)
			before := contents(w.Dir)
			err := r.Remove(t.Context(), w, workspace.Removal{})
			r.equal("ErrUnsaved", errors.Is(err, workspace.ErrUnsaved), true)
			r.fails(err, c.reason)
			r.equal("files", contents(w.Dir), before)
			r.ok(r.Remove(t.Context(), w, workspace.Removal{Force: true}))
			r.gone(w)
		})
	}
}

func (r *rig) gone(w workspace.Worktree) {
	r.Helper()
	r.equal("left beside the worktree", must(os.ReadDir(filepath.Dir(w.Dir))), []string{})
	r.equal("worktrees that git lists", r.sh(r.root, "git worktree list --porcelain | grep ^worktree"), "worktree "+r.root)
}

func TestRemoveOnceABranchHoldsTheWork(t *testing.T) {
	r := newRig(t)
	w := r.worktree(`echo x >run.sh; git commit -qam mine; mkdir build empty; echo x >build/x
		mkdir -p "$PWD.scratch/cache"; echo x >"$PWD.scratch/cache/x"; chmod 555 "$PWD.scratch/cache"`)
	how := workspace.Removal{Disposable: must(r.Omitted(t.Context(), w))}
	r.keep(w, "fix")
	r.sh(w.Dir, "echo later >>run.sh")
	r.fails(r.Remove(t.Context(), w, how), "changes to")
	r.sh(w.Dir, "echo x >run.sh")
	r.sh(r.root, "git merge -q fix; git branch -qd fix; git commit -q --allow-empty -m onwards")
	r.ok(r.Remove(t.Context(), w, how))
	r.ok(r.Remove(t.Context(), w, how))
	r.gone(w)

	theirs := workspace.Worktree{Dir: filepath.Join(t.TempDir(), "theirs"), Base: r.base}
	r.sh(r.root, "git worktree add -q "+theirs.Dir)
	r.fails(r.Remove(t.Context(), theirs, workspace.Removal{Force: true}), "not a worktree that llm-kit made")
	r.fails(r.Add(t.Context(), theirs), "already exists")
}

// dying is a launcher that stops for good after some commands, as a killed process does.
type dying struct{ left int }

func (d *dying) Run(ctx context.Context, c process.Command) (process.Result, error) {
	d.left--
	if d.left < 0 {
		return process.Result{}, errKilled
	}
	result, err := launcher.Launcher{}.Run(ctx, c)
	if d.left == 0 {
		err = errKilled
	}
	return result, err
}

var errKilled = errors.New("killed")

func TestCrashAfterEachCommand(t *testing.T) {
	r := newRig(t)
	for n, finished := 1, false; !finished; n++ {
		w := workspace.Worktree{Dir: filepath.Join(t.TempDir(), "w"), Base: r.base}
		branch := fmt.Sprint("fix-", n)
		attempt := func(repo workspace.Repository) error {
			if err := repo.Add(t.Context(), w); err != nil {
				return err
			}
			r.sh(w.Dir, "echo "+branch+" >run.sh")
			tree, err := repo.Snapshot(t.Context(), w)
			if err != nil {
				return err
			}
			return failure(repo.Commit(t.Context(), workspace.Commit{Branch: branch, Base: r.base, Tree: tree, Message: "Fix"}))
		}
		doomed := &dying{left: 1000}
		repo := must(git.New(git.Config{Launcher: doomed, Env: r.env}).Open(t.Context(), r.root))
		doomed.left = n
		finished = attempt(repo) == nil

		r.ok(attempt(r))
		r.equal("the branch", r.sh(r.root, "git log --format=%s --name-only main.."+branch), "Fix\n\nrun.sh")
		r.ok(r.Remove(t.Context(), w, workspace.Removal{}))
		r.gone(w)
	}
}

func TestAddAgain(t *testing.T) {
	r := newRig(t)
	w := r.worktree("echo x >new")
	r.ok(r.Add(t.Context(), w))
	r.equal("work after a second Add", r.changed(w), "added new")

	r.ok(os.RemoveAll(w.Dir))
	r.ok(r.Add(t.Context(), w))
	r.equal("a deleted worktree, made again", contents(w.Dir, ".git"), contents(r.root, ".git"))

	r.commitAll("echo x >other")
	r.fails(r.Add(t.Context(), workspace.Worktree{Dir: w.Dir, Base: r.base}), "starts from")
	r.fails(r.Add(t.Context(), workspace.Worktree{Dir: "relative", Base: r.base}), "absolute")
}

func TestParallelUse(t *testing.T) {
	r := newRig(t)
	top := t.TempDir()
	var all sync.WaitGroup
	for i := range 16 {
		repo := r.open(r.root) // One each shares no lock, like processes.
		all.Go(func() {
			w := workspace.Worktree{Dir: filepath.Join(top, fmt.Sprint(i), "attempt-1"), Base: r.base}
			err := errors.Join(repo.Add(t.Context(), w), os.WriteFile(filepath.Join(w.Dir, "who"), fmt.Append(nil, i), 0o600))
			tree, snapErr := repo.Snapshot(t.Context(), w)
			_, commitErr := repo.Commit(t.Context(), workspace.Commit{Branch: fmt.Sprint("kit/", i), Base: r.base, Tree: tree, Message: "Fix"})
			if err := errors.Join(err, snapErr, commitErr, repo.Remove(t.Context(), w, workspace.Removal{})); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for i := range 16 {
		r.equal("a branch's file", r.sh(r.root, fmt.Sprintf("git show kit/%d:who", i)), i)
	}
}
