package clitest

import (
	"os/exec"
	"strings"
)

// Git runs git in the project, and returns what it printed. It fails the test if git does.
func (p *Project) Git(args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.test"}, args...)...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// CommitAll makes a directory of the project a repository with a user, and commits all that is in it.
func (p *Project) CommitAll(dir string) {
	p.t.Helper()
	p.Git("-C", dir, "init", "--quiet")
	p.Git("-C", dir, "config", "user.name", "Test")
	p.Git("-C", dir, "config", "user.email", "test@example.test")
	p.Git("-C", dir, "add", "--all")
	p.Git("-C", dir, "commit", "--quiet", "--message=Work")
}
