package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// binaries holds the path of each command that Main built.
var binaries = map[string]string{}

// Binary returns the path of a command that was named to [Main].
func Binary(t testing.TB, name string) string {
	t.Helper()
	path, ok := binaries[name]
	if !ok {
		t.Fatalf("%s is not built: TestMain must call testenv.Main(m, %[1]q)", name)
	}
	return path
}

// Build compiles apps/cmd/name into bin/test in the checkout and returns its
// path. It links nothing when the binary is current, and several processes may
// call it at once. Call it before [Isolate], while modules can be downloaded.
func Build(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "test")
	path := filepath.Join(dir, name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if Restarted() {
		return path, nil // built by the process that isolated this one
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(context.Background(), "go", "build", "-o", path, "./cmd/"+name)
	cmd.Dir = filepath.Join(root, "apps")
	// From the same file system, the go command puts the binary in place with
	// one rename, so no other suite ever starts half of it.
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return path, nil
}

// startDir is read before any test can change directory.
var startDir, _ = os.Getwd()

// Root returns the top of the checkout in which this process started.
func Root() (string, error) {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no go.work above %q: run this inside the checkout", startDir)
}
