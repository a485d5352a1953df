package git_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/git"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// rig is a real repository with one commit.
type rig struct {
	*testing.T
	workspace.Repository
	root, base string
	env        []string
}

const seed = `mkdir src docs; printf 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n' >src/a.txt; echo b >src/b.txt
echo guide >docs/guide.txt; printf '#!/bin/sh\n' >run.sh; chmod +x run.sh; printf 'build/\n*.log\n' >.gitignore`

func newRig(t *testing.T, initFlags ...string) *rig {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the repositories are set up by sh")
	}
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, root: root, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}}
	r.sh(root, `git config --global user.name Tester; git config --global user.email tester@example.com
		git init -q -b main `+strings.Join(initFlags, " "))
	r.commitAll(seed)
	return r
}

// commitAll runs a script in the checkout, and makes the result the base.
func (r *rig) commitAll(script string) {
	r.Helper()
	r.sh(r.root, script+"\ngit add -A; git commit -qm change")
	r.Repository = r.open(r.root)
	r.base = must(r.Resolve(r.Context(), "HEAD"))
}

func (r *rig) opener() *git.Git {
	return git.New(git.Config{Launcher: launcher.Launcher{}, Env: r.env})
}

func (r *rig) open(dir string) workspace.Repository { return must(r.opener().Open(r.Context(), dir)) }

func (r *rig) sh(dir, script string) string {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// worktree adds one and runs a script in it, as an agent would.
func (r *rig) worktree(script string) workspace.Worktree {
	r.Helper()
	w := workspace.Worktree{Dir: filepath.Join(r.TempDir(), "job", "attempt-1"), Base: r.base}
	r.ok(r.Add(r.Context(), w))
	r.sh(w.Dir, script)
	return w
}

func (r *rig) snapshot(w workspace.Worktree) string { return must(r.Snapshot(r.Context(), w)) }

// keep puts a worktree's files on a branch.
func (r *rig) keep(w workspace.Worktree, branch string) {
	must(r.Commit(r.Context(), workspace.Commit{Branch: branch, Base: w.Base, Tree: r.snapshot(w), Message: "Fix"}))
}

// changed returns a worktree's changes as "added x, deleted y".
func (r *rig) changed(w workspace.Worktree) string {
	var words []string
	for _, c := range must(r.Changes(r.Context(), w.Base, r.snapshot(w))) {
		words = append(words, string(c.Status)+" "+c.Path)
	}
	return strings.Join(words, ", ")
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		r.Errorf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func (r *rig) fails(err error, words string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		r.Errorf("error = %v, want one that says %q", err, words)
	}
}

// contents describes everything under dir but the paths that have one of the prefixes.
func contents(dir string, except ...string) map[string]string {
	files := map[string]string{}
	must(0, filepath.WalkDir(dir, func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		name := must(filepath.Rel(dir, file))
		for _, prefix := range except {
			if strings.HasPrefix(name, prefix) {
				return nil
			}
		}
		if target, err := os.Readlink(file); err == nil {
			files[name] = "-> " + target
		} else {
			files[name] = fmt.Sprintf("%v %.6x", must(d.Info()).Mode()&0o100, sha256.Sum256(must(os.ReadFile(file))))
		}
		return nil
	}))
	return files
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func failure[T any](_ T, err error) error { return err }
