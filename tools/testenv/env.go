package testenv

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Env returns the whole environment for a program that a test starts: the
// system's PATH, a new home, a new temporary directory, and extra, whose
// NAME=value entries (dummy keys, say) come last and so win in os/exec.
func Env(t testing.TB, extra ...string) []string {
	t.Helper()
	return append(baseEnv(t.TempDir(), SocketDir(t)), extra...)
}

// SocketDir is t.TempDir with a path that is short enough for sockets, which Chromium
// and the coding CLIs keep in TMPDIR.
func SocketDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "t") //nolint:usetesting // Its path holds the test's name.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// baseEnv leaves out the user's PATH, which leads to their own coding CLIs.
func baseEnv(home, tmp string) []string {
	if runtime.GOOS == "windows" {
		// Windows has no fixed place for git, and no sockets without SystemRoot.
		return append(inherit("PATH=", "PATHEXT=", "SYSTEMROOT="),
			"USERPROFILE="+home, "APPDATA="+home, "LOCALAPPDATA="+home, "TMP="+tmp)
	}
	return []string{"PATH=" + systemPath, "HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8"}
}

const systemPath = "/usr/bin:/bin:/usr/sbin:/sbin"

// SuiteEnv returns the whole environment for a process that runs tests. It has
// the given home and the LLM_KIT_TEST_ variables, and the go command works in
// it with the caller's caches.
func SuiteEnv(home string) ([]string, error) {
	settings, err := goSettings()
	if err != nil {
		return nil, err
	}
	return suiteEnv(home, settings), nil
}

func suiteEnv(home string, goSettings map[string]string) []string {
	env := append(baseEnv(home, os.TempDir()), inherit("LLM_KIT_TEST_", "SSL_CERT_", "GORACE=", "GOCOVERDIR=")...)
	for name, value := range goSettings {
		env = append(env, name+"="+value)
	}
	if runtime.GOOS != "windows" {
		env = append(env, "PATH="+filepath.Join(goSettings["GOROOT"], "bin")+":"+systemPath)
	}
	return env
}

// goSettings returns the settings that the go command would lose with the home directory.
func goSettings() (map[string]string, error) {
	out, err := exec.CommandContext(context.Background(), "go", "env", "-json",
		"GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN", "CGO_ENABLED").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	var settings map[string]string
	if err := json.Unmarshal(out, &settings); err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	return settings, nil
}

// inherit returns the entries of this process's environment that have one of the prefixes.
func inherit(prefixes ...string) []string {
	var env []string
	for _, entry := range os.Environ() {
		for _, prefix := range prefixes {
			if strings.HasPrefix(strings.ToUpper(entry), prefix) {
				env = append(env, entry)
			}
		}
	}
	return env
}
