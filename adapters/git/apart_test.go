package git_test

import "testing"

func TestGitInAWorktreeApartCannotReachTheRepository(t *testing.T) {
	r := newRig(t)
	w := r.worktree(":")
	before := contents(r.root)
	r.ok(r.Apart(r.Context(), w, func() {
		r.equal("status", r.sh(w.Dir, "echo more >>src/b.txt; git status --short; git log --format=%H"), "M src/b.txt\n"+r.base)
		r.sh(w.Dir, "git commit -qam work; git branch -f main; git tag v1; git config user.name Other; git gc -q; rm .git; ln -s src/a.txt .git")
	}))
	r.equal("the repository", contents(r.root), before)
	r.equal("status afterwards", r.sh(w.Dir, "git status --short; git rev-parse main"), "M src/b.txt\n"+r.base)
}
