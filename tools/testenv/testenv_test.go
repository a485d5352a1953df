package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

// spy is a test that notes how it was ended.
type spy struct {
	testing.TB
	ending string
}

func (s *spy) Fatal(args ...any)                { s.end("fail: " + fmt.Sprint(args...)) }
func (s *spy) Skip(args ...any)                 { s.end("skip: " + fmt.Sprint(args...)) }
func (s *spy) Skipf(format string, args ...any) { s.Skip(fmt.Sprintf(format, args...)) }

func (s *spy) end(how string) {
	s.ending = how
	runtime.Goexit()
}

// wantOutcome checks the start of what f returns, or of how it ends its test.
func wantOutcome(t *testing.T, want string, f func(testing.TB) string) {
	t.Helper()
	s := &spy{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { s.ending = f(s) })
	wg.Wait()
	if !strings.HasPrefix(s.ending, want) {
		t.Errorf("got %q, want %q", s.ending, want)
	}
}

func set[T any](t *testing.T, variable *T, value T) {
	old := *variable
	*variable = value
	t.Cleanup(func() { *variable = old })
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNeed(t *testing.T) {
	need := func(t testing.TB) string { return Need(t, "LLM_KIT_TEST_EXAMPLE", "an example") }
	t.Setenv("LLM_KIT_TEST_REQUIRE", "")
	wantOutcome(t, "skip: needs an example: set LLM_KIT_TEST_EXAMPLE", need)
	t.Setenv("LLM_KIT_TEST_REQUIRE", "1")
	wantOutcome(t, "fail: needs an example: set LLM_KIT_TEST_EXAMPLE", need)
	t.Setenv("LLM_KIT_TEST_EXAMPLE", "value")
	wantOutcome(t, "value", need)
}

func TestProgramRunsOnlyInIsolation(t *testing.T) {
	t.Setenv("LLM_KIT_TEST_REQUIRE", "")
	t.Setenv("LLM_KIT_TEST_EXAMPLE", "value")
	set(t, &errNotIsolated, errors.New("no namespaces"))
	want := "skip: needs isolation to run an example: no namespaces"
	if testing.Short() {
		want = "skip: -short"
	}
	wantOutcome(t, want, func(t testing.TB) string { return Program(t, "LLM_KIT_TEST_EXAMPLE", "an example") })
}

func TestShared(t *testing.T) {
	t.Setenv("LLM_KIT_TEST_REQUIRE", "1")
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"checkout/go.work": ""})
	set(t, &startDir, filepath.Join(dir, "checkout", "test"))
	shared := func(t testing.TB) string { return Shared(t, "data/rows.csv") }

	wantOutcome(t, "skip: needs data/rows.csv", shared)
	writeFiles(t, dir, map[string]string{"shared/data/other.csv": ""})
	wantOutcome(t, "fail: ", shared)
	writeFiles(t, dir, map[string]string{"shared/data/rows.csv": ""})
	wantOutcome(t, filepath.Join(dir, "shared", "data", "rows.csv"), shared)
}

func TestBuild(t *testing.T) {
	t.Setenv(stageVar, "")
	set(t, &startDir, t.TempDir())
	writeFiles(t, startDir, map[string]string{"go.work": "go 1.26.0\nuse ./apps", "apps/go.mod": "module apps\ngo 1.26.0"})
	buildAndRun := func(want string) {
		path, err := Build("say")
		if err != nil {
			t.Error(err)
		} else if got, err := exec.CommandContext(t.Context(), path).CombinedOutput(); string(got) != want {
			t.Errorf("the binary printed %q (%v), want %q", got, err, want)
		}
	}
	builders := 4
	if runtime.GOOS == "windows" {
		builders = 1
	}
	for _, word := range []string{"first", "changed"} {
		writeFiles(t, startDir, map[string]string{"apps/cmd/say/main.go": fmt.Sprintf("package main\nfunc main() { print(%q) }", word)})
		var wg sync.WaitGroup
		for range builders {
			wg.Go(func() { buildAndRun(word) })
		}
		wg.Wait()
	}
}
