package sandboxtest

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// Rig is an open sandbox in a test.
type Rig struct {
	*testing.T
	sandbox.Sandbox
	Provider sandbox.Provider
	Spec     sandbox.Spec
}

// Open opens a sandbox until the test ends, on a new directory unless spec names one.
func Open(t *testing.T, p sandbox.Provider, spec sandbox.Spec) *Rig {
	t.Helper()
	if spec.Dir == "" {
		spec.Dir = t.TempDir()
	}
	s, err := p.Open(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Rig{T: t, Sandbox: s, Provider: p, Spec: spec}
}

// Sh returns the command that runs a script, up to its first failure.
func Sh(script string) sandbox.Command { return sandbox.Command{Argv: []string{"sh", "-ec", script}} }

// Run runs a command in the sandbox, where testing.T's would run a subtest.
func (r *Rig) Run(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	return r.Sandbox.Run(ctx, cmd)
}

// Must runs a command that must start and end.
func (r *Rig) Must(cmd sandbox.Command) sandbox.Result {
	r.Helper()
	result, err := r.Run(r.Context(), cmd)
	if err != nil {
		r.Fatalf("%.200q: %v", cmd.Argv, err)
	}
	return result
}

// Prints requires a command to succeed and print want, white space around it aside.
func (r *Rig) Prints(cmd sandbox.Command, want string) {
	r.Helper()
	got, err := r.Run(r.Context(), cmd)
	if err != nil || got.ExitCode != 0 || strings.TrimSpace(got.Stdout.Text) != want {
		r.Errorf("%.300q: exit %d, error %v\nstdout %q\n  want %q\nstderr %s", cmd.Argv, got.ExitCode, err, got.Stdout.Text, want, got.Stderr.Text)
	}
}

// Stray is a script that leaves a process running, which ignores SIGTERM and
// keeps adding to the file "pulse".
const Stray = `(trap '' TERM HUP; while echo >>pulse; do sleep 0.02; done) & until test -s pulse; do sleep 0.01; done; `

// StrayStarted reports whether the process of [Stray] has run.
func (r *Rig) StrayStarted() bool { return r.pulse() > 0 }

// AwaitStray waits until it has, or the test ends.
func (r *Rig) AwaitStray() {
	for !r.StrayStarted() && r.Context().Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// RequireNoStray fails the test if it still runs, or never did.
func (r *Rig) RequireNoStray() {
	r.Helper()
	before := r.pulse()
	time.Sleep(300 * time.Millisecond)
	if after := r.pulse(); before == 0 || after != before {
		r.Errorf("the stray process's file grew from %d to %d bytes", before, after)
	}
}

func (r *Rig) pulse() int64 {
	info, err := os.Stat(filepath.Join(r.Spec.Dir, "pulse"))
	if err != nil {
		return 0
	}
	return info.Size()
}
