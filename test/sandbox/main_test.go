//go:build linux

// Package sandbox_test tries the sandbox, the worktrees and the workspace tools
// on a real Docker engine.
package sandbox_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/docker"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/sandbox/sandboxtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "own" {
		own(os.Args[2], os.Args[3])
	}
	testenv.Main(m)
}

// user owns the tests' directories. It is not root, who runs the tests.
const user = "1234:5678"

var sh = sandboxtest.Sh

func provider(t *testing.T, images ...string) (*docker.Provider, *testenv.Engine) {
	t.Helper()
	e := testenv.Docker(t, append(images, testenv.BusyboxImage)...)
	p := docker.New(docker.Config{Host: e.Host})
	t.Cleanup(func() { _ = p.Close() })
	return p, e
}

// open returns a sandbox, by default of BusyBox on an empty directory, and
// requires that no container outlives it.
func open(t *testing.T, spec sandbox.Spec) (*sandboxtest.Rig, *testenv.Engine) {
	t.Helper()
	if spec.Image == "" {
		spec.Image = testenv.BusyboxImage
	}
	p, e := provider(t, spec.Image)
	if spec.Dir == "" {
		spec.Dir = directory(t, "true")
	}
	t.Cleanup(func() {
		if left := e.Containers(t, spec.Dir); len(left) > 0 {
			t.Errorf("containers are left: %s", left)
		}
	})
	return sandboxtest.Open(t, p, spec), e
}

// directory returns a new one of the user's, filled by a script.
func directory(t *testing.T, script string) string {
	t.Helper()
	testenv.Docker(t) // Skips unless this is root.
	dir := t.TempDir()
	onHost(t, dir, script+"\nchown -hR "+user+" .")
	return dir
}

func onHost(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, testenv.Env(t)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// fails requires a script to fail, and to say why.
func fails(r *sandboxtest.Rig, script, why string) {
	r.Helper()
	if got := r.Must(sh(script)); got.ExitCode == 0 || !strings.Contains(got.Stderr.Text, why) {
		r.Errorf("%s: exit %d, stderr %q; want a failure that says %q", script, got.ExitCode, got.Stderr.Text, why)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestConformance(t *testing.T) {
	p, _ := provider(t)
	sandboxtest.Provider(t, p, testenv.BusyboxImage)
}
