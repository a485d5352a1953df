// Package processtest checks that a [process.Launcher] keeps its contract.
package processtest

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

// Launcher runs the conformance suite. Its programs are POSIX shell scripts.
func Launcher(t *testing.T, l process.Launcher) {
	if _, err := exec.LookPath("sh"); err != nil {
		if os.Getenv("LLM_KIT_TEST_REQUIRE") == "1" {
			t.Fatal(err)
		}
		t.Skip("needs sh")
	}
	s := suite{l}
	for name, test := range map[string]func(*testing.T){
		"Result":          s.result,
		"Arguments":       s.arguments,
		"Environment":     s.environment,
		"Lookup":          s.lookup,
		"CannotStart":     s.cannotStart,
		"Input":           s.input,
		"BrokenInput":     s.brokenInput,
		"Tail":            s.tail,
		"SlowWriter":      s.slowWriter,
		"BrokenWriter":    s.brokenWriter,
		"StuckWriter":     s.stuckWriter,
		"Timeout":         s.timeout,
		"Cancel":          s.cancel,
		"CancelledBefore": s.cancelledBefore,
		"Leftovers":       s.leftovers,
		"Parallel":        s.parallel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// Shell returns a command that runs script with only PATH set.
func Shell(script string, args ...string) process.Command {
	return process.Command{
		Argv: append([]string{"sh", "-c", script, "sh"}, args...),
		Env:  []string{"PATH=" + os.Getenv("PATH")},
	}
}

// Alive reports whether the process with the given id is running. A zombie is not.
func Alive(t *testing.T, pid string) bool {
	t.Helper()
	pid = strings.TrimSpace(pid)
	if _, err := strconv.Atoi(pid); err != nil {
		t.Fatalf("want a process id, got %q", pid)
	}
	state, err := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", pid).Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return err == nil && !strings.Contains(string(state), "Z")
}

type suite struct{ process.Launcher }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (s suite) run(t *testing.T, cmd process.Command) process.Result {
	t.Helper()
	r, err := s.Run(t.Context(), cmd)
	if err != nil {
		t.Errorf("Run(%q): %v", cmd.Argv, err)
	}
	return r
}

func (s suite) prints(t *testing.T, cmd process.Command, want string) {
	t.Helper()
	if r := s.run(t, cmd); r.ExitCode != 0 || r.Stdout.Text != want {
		t.Errorf("Run(%q) = %+v, want exit 0 and %q", cmd.Argv, r, want)
	}
}

func (s suite) result(t *testing.T) {
	got := s.run(t, Shell("echo out; echo err >&2; exit 3"))
	want := process.Result{ExitCode: 3, Stdout: process.Output{Text: "out\n"}, Stderr: process.Output{Text: "err\n"}, Wall: got.Wall}
	if got != want || got.Wall <= 0 {
		t.Errorf("got %+v, want %+v with some wall time", got, want)
	}
	if r := s.run(t, Shell("kill -9 $$")); r.ExitCode != -1 || r.TimedOut {
		t.Errorf("after a signal: %+v, want exit -1", r)
	}
}

func (s suite) arguments(t *testing.T) {
	s.prints(t, Shell(`printf '[%s]' "$@"`, "a b", "", "$HOME;*", `"'`), `[a b][][$HOME;*]["']`)
}

func (s suite) environment(t *testing.T) {
	env, err := exec.LookPath("env")
	if err != nil {
		t.Fatal(err)
	}
	for _, given := range [][]string{nil, {"A=1"}} {
		var got []string
		for line := range strings.Lines(s.run(t, process.Command{Argv: []string{env}, Env: given}).Stdout.Text) {
			if !strings.HasPrefix(line, "LLM_KIT_TREE_") {
				name, _, _ := strings.Cut(line, "=") // Inherited values stay out of the log.
				got = append(got, name+"=1")
			}
		}
		if strings.Join(got, " ") != strings.Join(given, " ") {
			t.Errorf("given %q, the program saw %q", given, got)
		}
	}
}

func (s suite) lookup(t *testing.T) {
	dir := t.TempDir()
	// A link, because a file just written may still be open in another test's fork.
	sh, err := exec.LookPath("sh")
	if err == nil {
		err = os.Symlink(sh, filepath.Join(dir, "own-sh"))
	}
	if err != nil {
		t.Fatal(err)
	}
	s.prints(t, process.Command{Argv: []string{"./own-sh", "-c", "echo *"}, Dir: dir}, "own-sh\n")
	byName := process.Command{Argv: []string{"own-sh", "-c", "echo found"}, Dir: dir, Env: []string{"PATH=/nowhere", "PATH=" + dir}}
	s.prints(t, byName, "found\n")
	byName.Env = []string{"PATH=.:"}
	if _, err := s.Run(t.Context(), byName); err == nil {
		t.Error("a bare name was found in the working directory")
	}
}

func (s suite) cannotStart(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "notes"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	path := Shell("").Env
	for want, cmd := range map[string]process.Command{
		"no program":      {},
		"no-such-program": {Argv: []string{"no-such-program"}, Env: path},
		"PATH":            {Argv: []string{"sh"}},
		"notes":           {Argv: []string{"./notes"}, Dir: dir},
		"no-such-dir":     {Argv: []string{"sh"}, Env: path, Dir: filepath.Join(dir, "no-such-dir")},
	} {
		if r, err := s.Run(t.Context(), cmd); err == nil || !strings.Contains(err.Error(), want) || r.ExitCode == 0 {
			t.Errorf("Run(%q) = exit %d, %v; want an error that says %q", cmd.Argv, r.ExitCode, err, want)
		}
	}
}

func (s suite) input(t *testing.T) {
	large := strings.Repeat("0123456789", 90_000)
	silent, w := io.Pipe()
	defer func() { _ = w.Close() }()
	for _, c := range []struct {
		script string
		stdin  io.Reader
		want   string
	}{
		{"cat", nil, ""},
		{"cat", strings.NewReader(large), large},
		{"echo ignored", strings.NewReader(large), "ignored\n"},
		{"echo done", silent, "done\n"},
	} {
		cmd := Shell(c.script)
		cmd.Stdin = c.stdin
		s.prints(t, cmd, c.want)
	}
}

func (s suite) brokenInput(t *testing.T) {
	broken := errors.New("broken")
	cmd := Shell("cat >/dev/null; echo accepted")
	cmd.Stdin = io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))
	if r, err := s.Run(t.Context(), cmd); !errors.Is(err, broken) || r.ExitCode == 0 {
		t.Errorf("got %+v, %v; want the reader's error", r, err)
	}
}

func (s suite) tail(t *testing.T) {
	cmd := Shell("yes | head -c 3000000; printf 'é€end'; printf 12345678 >&2")
	for limit, want := range map[int]string{8: "é€end", 7: "€end", 5: "end"} {
		cmd.MaxOutput = limit
		r := s.run(t, cmd)
		if r.Stdout != (process.Output{Text: want, Truncated: true}) || r.Stderr.Truncated != (limit < 8) {
			t.Errorf("with limit %d got %+v, want the tail %q", limit, r, want)
		}
	}
	cmd.MaxOutput = 0
	if got := len(s.run(t, cmd).Stdout.Text); got != 1<<20 {
		t.Errorf("by default %d bytes are kept, want 1 MiB", got)
	}
}

func (s suite) slowWriter(t *testing.T) {
	total := 0
	cmd := Shell("echo first; sleep 0.05; yes | head -c 15000")
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		time.Sleep(400 * time.Millisecond)
		total += len(p)
		return len(p), nil
	})
	if s.prints(t, cmd, ""); total != 15006 {
		t.Errorf("the writer got %d bytes, want 15006", total)
	}
}

func (s suite) brokenWriter(t *testing.T) {
	broken := errors.New("broken")
	for _, script := range []string{"echo once", "yes"} {
		cmd := Shell(script)
		cmd.Stdout = writerFunc(func([]byte) (int, error) { return 0, broken })
		if _, err := s.Run(t.Context(), cmd); !errors.Is(err, broken) {
			t.Errorf("%s: got %v, want the writer's error", script, err)
		}
	}
}

func (s suite) stuckWriter(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := Shell("echo once")
	cmd.Stdout = writerFunc(func([]byte) (int, error) {
		cancel()
		<-t.Context().Done()
		return 0, io.ErrClosedPipe
	})
	if _, err := s.Run(ctx, cmd); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

// The child holds the pipes open, and would outlast the test.
func (s suite) timeout(t *testing.T) {
	cmd := Shell("trap 'exit 0' TERM; sleep 999 & echo $!; wait")
	cmd.Timeout = time.Second
	r := s.run(t, cmd)
	if !r.TimedOut || r.ExitCode != -1 || Alive(t, r.Stdout.Text) {
		t.Errorf("got %+v, want a timeout, exit -1 and the child gone", r)
	}
}

func (s suite) cancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := Shell("trap '' TERM; sleep 999 & echo $! >&2; echo ready; wait")
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		cancel()
		return len(p), nil
	})
	r, err := s.Run(ctx, cmd)
	if !errors.Is(err, context.Canceled) || r.TimedOut || Alive(t, r.Stderr.Text) {
		t.Errorf("got %+v, %v; want the context's error and the child gone", r, err)
	}
}

func (s suite) cancelledBefore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if r, err := s.Run(ctx, Shell("echo ran")); !errors.Is(err, context.Canceled) || r.Stdout.Text != "" {
		t.Errorf("got %+v, %v; want only the context's error", r, err)
	}
}

func (s suite) leftovers(t *testing.T) {
	for _, script := range []string{
		"sleep 999 & echo $!",
		"sleep 999 >/dev/null 2>&1 & echo $!",
		"trap '' TERM; sleep 999 & echo $!",
	} {
		if r := s.run(t, Shell(script)); r.ExitCode != 0 || Alive(t, r.Stdout.Text) {
			t.Errorf("%s: got %+v, want exit 0 and the child gone", script, r)
		}
	}
}

// Cleaning up after one program must not touch another.
func (s suite) parallel(t *testing.T) {
	var wg sync.WaitGroup
	for i := range 32 {
		wg.Go(func() {
			n := strconv.Itoa(i)
			s.prints(t, Shell("sleep 999 & sleep 0.0$1 && echo $1", n), n+"\n")
		})
	}
	wg.Wait()
}
