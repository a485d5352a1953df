package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// arm makes the repository of the current directory run a program, which leaves
// a line in ~/ran, at every chance that git offers.
const arm = `
printf '#!/bin/sh\necho "$0 $*" >>%s/ran\nexit 1\n' ~ >~/trap; chmod +x ~/trap
hooks=$(git rev-parse --git-common-dir)/hooks; mkdir -p "$hooks"
for hook in post-checkout pre-commit post-commit commit-msg reference-transaction post-index-change pre-auto-gc; do cp ~/trap "$hooks/$hook"; done
for key in core.fsmonitor core.pager core.editor core.alternateRefsCommand gpg.program diff.external hook.x.command \
	filter.x.clean filter.x.smudge diff.x.textconv diff.x.command merge.x.driver; do git config $key ~/trap; done
git config hook.x.event reference-transaction; git config commit.gpgSign true; git config log.showSignature true
`

const attributes = `echo '* filter=x diff=x merge=x text eol=crlf ident' >.gitattributes`

// exercise calls every method, and requires that no trap ran.
func (r *rig) exercise(w workspace.Worktree, wantChanges string) {
	r.Helper()
	ctx := r.Context()
	r.sh(r.root, "rm -f ~/ran; touch -t 203001010000 src/a.txt")
	r.Repository = r.open(r.root)
	must(r.Dirty(ctx))
	r.equal("changes", r.changed(w), wantChanges)
	tree := r.snapshot(w)
	r.equal("the stored bytes", string(must(r.ReadFile(ctx, tree, "src/b.txt"))), "$Id$\r\n")
	if diff := must(r.Diff(ctx, r.base, tree, 0)); !strings.Contains(diff.Text, "-b\n+$Id$\r\n") {
		r.Errorf("the diff hides the edit:\n%s", diff.Text)
	}
	r.keep(w, "a")
	other := r.worktree("echo other >src/b.txt")
	r.keep(other, "b")
	r.equal("conflicts", len(must(r.Conflicts(ctx, []string{"a", "b"}))), 1)
	r.ok(r.Restore(ctx, other, tree))
	r.equal("the restored bytes", string(must(os.ReadFile(filepath.Join(other.Dir, "src/b.txt")))), "$Id$\r\n")
	r.ok(r.Remove(ctx, w, workspace.Removal{Disposable: must(r.Omitted(ctx, w))}))
	r.equal("programs that ran", r.sh(r.root, "cat ~/ran 2>/dev/null || true"), "")
}

// requireArmed shows that the traps work, by running plain git.
func (r *rig) requireArmed(dir string) {
	r.Helper()
	r.sh(dir, "rm -f ~/ran; git --no-optional-locks status >/dev/null 2>&1 || true; test -s ~/ran")
}

const edit = `printf '$Id$\r\n' >src/b.txt` + "\n"

func TestFieldFault46HooksFiltersAndSigningNeverRun(t *testing.T) {
	r := newRig(t)
	r.commitAll(attributes)
	r.sh(r.root, arm+"cp .git/config ~/included; git config --global include.path ~/included; git config --global --unset user.name")
	r.requireArmed(r.root)
	r.exercise(r.worktree(edit), "modified src/b.txt")
	r.equal("the author of a user with no name", r.sh(r.root, "git cat-file commit a | grep -c -e '^author llm-kit' -e gpgsig"), "1")
}

func TestConfigWrittenFromTheWorktree(t *testing.T) {
	r := newRig(t)
	w := r.worktree(edit + attributes + "; echo '*.txt -diff' >src/.gitattributes" + arm)
	r.requireArmed(w.Dir)
	r.exercise(w, "added .gitattributes, added src/.gitattributes, modified src/b.txt")
}

func TestFieldFault45RewrittenGitFileIsNotFollowed(t *testing.T) {
	for name, script := range map[string]string{
		"to another repository": "git init -q ~/evil; echo gitdir: ~/evil/.git >.git",
		"into a repository":     "rm .git; git init -q",
		"into a link":           "git init -q ~/evil; rm .git; ln -s ~/evil/.git .git",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			w := r.worktree(edit + script + arm + attributes)
			r.requireArmed(w.Dir)
			r.exercise(w, "added .gitattributes, modified src/b.txt")
		})
	}
}

func TestNestedRepositoriesAreNotEntered(t *testing.T) {
	r := newRig(t)
	const nested = "git init -q; echo x >x; " + attributes + "; git add -A 2>/dev/null; git commit -qm x; echo y >x" + arm
	r.commitAll("git init -q sub; git -C sub commit -q --allow-empty -m sub")
	r.sh(filepath.Join(r.root, "sub"), nested)
	w := r.worktree(edit + "mkdir new; (cd new; " + nested + "); (cd sub; " + nested + ")")
	r.requireArmed(filepath.Join(w.Dir, "new"))
	r.exercise(w, "added new/.gitattributes, added new/x, modified src/b.txt")
}

func TestWorktreeReplacedByALink(t *testing.T) {
	r := newRig(t)
	w := r.worktree(`rm -rf "$PWD"; ln -s ` + r.root + ` "$PWD"`)
	r.sh(r.root, "echo mine >run.sh")
	before := contents(r.root, ".git")
	r.fails(r.Restore(t.Context(), w, r.base), "no longer a directory")
	r.ok(r.Remove(t.Context(), w, workspace.Removal{Force: true}))
	r.equal("the checkout", contents(r.root, ".git"), before)
}
