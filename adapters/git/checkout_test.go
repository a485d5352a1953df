package git_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func TestOpen(t *testing.T) {
	r := newRig(t)
	r.env = append(r.env, "GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere") // As inside a hook.
	sub := r.open(filepath.Join(r.root, "src"))
	r.equal("root and subdirectories", []string{sub.Root(), sub.Subdir(), r.Subdir()}, []string{r.root, "src", "."})
	r.env = r.env[:len(r.env)-2]

	outside, bare, unborn := t.TempDir(), t.TempDir(), t.TempDir()
	r.sh(bare, "git init -q --bare")
	r.sh(unborn, "git init -q")
	r.env = append(r.env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(outside))
	for _, dir := range []string{outside, bare} {
		err := failure(r.opener().Open(t.Context(), dir))
		r.equal("ErrNoRepository", errors.Is(err, workspace.ErrNoRepository), true)
		r.fails(err, dir)
	}
	r.fails(failure(r.open(unborn).Resolve(t.Context(), "HEAD")), "no commit yet")
	for _, revision := range []string{"nope", "--all", "", "^main", "HEAD:src"} {
		r.fails(failure(r.Resolve(t.Context(), revision)), "names no commit")
	}
}

func TestDirty(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		want   []string
	}{
		"touched":   {"touch -t 203001010000 src/a.txt", nil},
		"ignored":   {"echo x >x.log; echo x >y; echo y >.git/info/exclude; echo z >z; echo z >~/skip; git config --global core.excludesFile '~/skip'", nil},
		"CRLF":      {"git config core.autocrlf true; rm src/a.txt; git checkout -q .; touch -t 203001010000 src/a.txt", nil},
		"split":     {"git update-index --split-index; echo x >>run.sh", []string{"run.sh"}},
		"sparse":    {"git sparse-checkout set --sparse-index src", nil},
		"all kinds": {"echo x >>src/a.txt; git mv src/b.txt c; rm run.sh; echo x >'n w'", []string{"c", "n w", "run.sh", "src/a.txt", "src/b.txt"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.root, c.script)
			r.equal("Dirty", must(r.open(r.root).Dirty(t.Context())), c.want)
			w := r.worktree("test -f docs/guide.txt")
			r.equal("changes that reached the worktree", r.changed(w), "")
		})
	}
}

func TestCheckoutIsUntouched(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		t.Run(hash, func(t *testing.T) {
			r := newRig(t, "--object-format="+hash)
			r.sh(r.root, "echo mine >>src/a.txt; echo new >new; git add new; touch -t 203001010000 run.sh")
			ours := []string{".git/objects/", ".git/refs/heads/kit/", ".git/logs/refs/heads/kit/"}
			before := contents(r.root, ours...)

			must(r.Dirty(t.Context()))
			a, b := r.worktree("echo a >src/a.txt"), r.worktree("echo b >src/a.txt")
			r.keep(a, "kit/a")
			r.keep(b, "kit/b")
			r.equal("conflicts", len(must(r.Conflicts(t.Context(), []string{"kit/a", "kit/b"}))), 1)
			r.ok(r.Restore(t.Context(), a, r.base))
			r.ok(errors.Join(r.Remove(t.Context(), a, workspace.Removal{}), r.Remove(t.Context(), b, workspace.Removal{})))

			checkout := workspace.Worktree{Dir: r.root, Base: r.base}
			r.fails(r.Add(t.Context(), checkout), "already exists")
			r.fails(r.Restore(t.Context(), checkout, r.base), "not a worktree that llm-kit made")
			r.fails(r.Remove(t.Context(), checkout, workspace.Removal{Force: true}), "not a worktree that llm-kit made")

			r.equal("the checkout", contents(r.root, ours...), before)
			r.sh(r.root, "git fsck --strict")
		})
	}
}

func TestCheckoutThatIsAWorktreeOfAShallowClone(t *testing.T) {
	r := newRig(t)
	r.commitAll("echo more >>src/b.txt")
	dir := t.TempDir()
	r.sh(dir, "git clone -q --depth 1 file://"+r.root+" clone; git -C clone worktree add -q ../linked")
	r.Repository = r.open(filepath.Join(dir, "linked"))
	r.equal("Dirty", must(r.Dirty(t.Context())), []string{})
	r.keep(r.worktree("echo a >run.sh"), "a")
	r.keep(r.worktree("echo b >run.sh"), "b")
	r.equal("conflicts", must(r.Conflicts(t.Context(), []string{"a", "b", "main"})), []workspace.Conflict{{A: "a", B: "b", Paths: []string{"run.sh"}}})
}

func TestTrackedSecrets(t *testing.T) {
	r := newRig(t)
	r.commitAll("echo X= >.env.example; echo use flake >.envrc; mkdir -p .agent-kit/runtime; touch .agent-kit/runtime/.gitkeep")
	r.sh(r.root, "echo X=1 >.env")
	r.ok(workspace.RefuseSecrets(t.Context(), r, r.base))

	r.commitAll("echo k >src/Server.PEM")
	err := workspace.RefuseSecrets(t.Context(), r, r.base)
	r.equal("ErrTrackedSecret", errors.Is(err, workspace.ErrTrackedSecret), true)
	r.fails(err, `".env", "src/Server.PEM"`)
	r.ok(workspace.RefuseSecrets(t.Context(), r, r.base, ".env", "src/Server.PEM"))
}

func TestReadFile(t *testing.T) {
	r := newRig(t)
	r.commitAll("echo star >'*'; ln -s src/b.txt link")
	for name, want := range map[string]string{"src/b.txt": "b\n", "*": "star\n", "link": "src/b.txt"} {
		r.equal(name, string(must(r.ReadFile(t.Context(), r.base, name))), want)
	}
	for _, name := range []string{"nope", "docs", "src/*", "../x", "", "--help"} {
		r.equal(name+" is missing", errors.Is(failure(r.ReadFile(t.Context(), r.base, name)), fs.ErrNotExist), true)
	}
	r.fails(failure(r.Paths(t.Context(), "--help")), "not the full id")
}
