package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAGitTooOldToCompareBranchesIsNamed(t *testing.T) {
	r := newRig(t)
	r.keep(r.worktree("echo a >src/a.txt"), "a")
	r.keep(r.worktree("echo b >src/a.txt"), "b")

	// It answers as git 2.34 does.
	bin := t.TempDir()
	r.sh(bin, `cat >git <<'END'
#!/bin/sh
case "$*" in *merge-tree*) echo 'usage: git merge-tree <base-tree> <branch1> <branch2>' >&2; exit 129; esac
exec '`+must(exec.LookPath("git"))+`' "$@"
END
chmod +x git`)
	r.env[0] = "PATH=" + bin + string(filepath.ListSeparator) + os.Getenv("PATH")
	if _, err := r.open(r.root).Conflicts(t.Context(), []string{"a", "b"}); err == nil || !strings.Contains(err.Error(), "git 2.38 or later") {
		t.Errorf("Conflicts() error = %v", err)
	}
}
