package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The test binary is also the supervisor, and the command.
func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:min(2, len(os.Args))], "") {
	case "serve":
		if err := Serve(context.Background(), os.Args[2], os.Stdin); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case "sleep":
		time.Sleep(time.Hour)
	case "greet":
		fmt.Print("hello, ", os.Getenv("NAME"))
	default:
		os.Exit(m.Run())
	}
}

func setUp(t *testing.T, supervisor, command string) (Manager, Spec) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	env := []string{"SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "GORACE=atexit_sleep_ms=0"}
	spec := Spec{RunDir: filepath.Join(dir, "run"), Argv: []string{self, command}, Dir: dir, LeasePath: filepath.Join(dir, "lease.json")}
	t.Cleanup(func() { // A supervisor writes until it lets go.
		r := run{handle: Handle{RunDir: spec.RunDir}}
		for owned, _ := r.owned(); owned && !t.Failed(); owned, _ = r.owned() {
			time.Sleep(poll)
		}
	})
	return Manager{Supervisor: []string{self, supervisor}, Env: env, Handshake: time.Minute}, spec
}

func wantState(t *testing.T, want State) func(Status, error) Status {
	return func(s Status, err error) Status {
		t.Helper()
		if err != nil || s.State != want {
			t.Fatalf("status = %+v, %v; want %s", s, err, want)
		}
		return s
	}
}

func TestStartAndWait(t *testing.T) {
	m, spec := setUp(t, "serve", "greet")
	spec.Env = []string{"NAME=you"}
	h, err := m.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	s := wantState(t, Finished)(Wait(t.Context(), h))
	if out, _ := os.ReadFile(s.StdoutPath); string(out) != "hello, you" || *s.ExitCode != 0 {
		t.Errorf("it wrote %q and exited with %d", out, *s.ExitCode)
	}
}

func TestLeaseErrorCarriesTheHolder(t *testing.T) {
	m, spec := setUp(t, "serve", "sleep")
	h, err := m.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	second := spec
	second.RunDir += "2"
	_, err = m.Start(t.Context(), second)
	if held, ok := errors.AsType[*LeaseError](err); !ok || held.Holder != h || held.State != Running {
		t.Errorf("error = %v, want a LeaseError with the first handle", err)
	}
	wantState(t, Cancelled)(m.Cancel(t.Context(), h, ""))
}

func TestSupervisorThatNeverServes(t *testing.T) {
	m, spec := setUp(t, "greet", "sleep")
	h, err := m.Start(t.Context(), spec)
	if err == nil || !strings.Contains(err.Error(), "the supervisor exited") {
		t.Fatalf("error = %v", err)
	}
	wantState(t, Refused)(Inspect(h))
	if err := Serve(t.Context(), h.RunDir, strings.NewReader(`{"Nonce":"`+h.Nonce+`"}`)); err == nil {
		t.Error("a supervisor that came late was let in")
	}
}

func TestCommandNeedsTheManagersWholeWord(t *testing.T) {
	_, spec := setUp(t, "serve", "sleep")
	r := run{Handle{schema, spec.RunDir, "abc"}, spec}
	if err := errors.Join(r.takeLease(t.Context(), r.create), Serve(t.Context(), spec.RunDir, strings.NewReader(`{"Nonce":"abc","Env":[`))); err != nil {
		t.Fatal(err)
	}
	wantState(t, Refused)(Inspect(r.handle))
}

// A test cannot make a process that outlives SIGKILL, so this one skips the signals.
func TestSurvivorsAreIndeterminate(t *testing.T) {
	m, spec := setUp(t, "serve", "sleep")
	spec.CancelArgv = []string{spec.Argv[0], "greet"}
	spec.Grace, spec.CancelTimeout = time.Second, time.Minute
	r := run{Handle{schema, spec.RunDir, "abc"}, spec}
	self, _ := describe(os.Getpid())
	survivor, err := os.StartProcess(spec.Argv[0], spec.Argv, &os.ProcAttr{Env: r.marked(m.Env), Sys: detached()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = survivor.Kill(); _, _ = survivor.Wait() })
	if err := errors.Join(r.takeLease(t.Context(), r.create), r.save(runnerFile, runner{self.Process, bootID()})); err != nil {
		t.Fatal(err)
	}
	tree, _ := r.tree()
	if err := r.conclude(t.Context(), tree, Result{State: Cancelled}, m.Env); err != nil {
		t.Fatal(err)
	}

	s := wantState(t, Indeterminate)(Inspect(r.handle))
	if len(s.Survivors) != 1 || s.Survivors[0].PID != survivor.Pid || s.Result.Cancel != nil || !s.Alive {
		t.Errorf("status = %+v, want one survivor and no cancel command", s)
	}
	if _, held := errors.AsType[*LeaseError](r.takeLease(t.Context(), r.create)); !held {
		t.Error("the lease was released")
	}

	// After a restart of the machine, the same id and start time are another process's.
	if err := r.save(runnerFile, runner{self.Process, "earlier"}); err != nil {
		t.Fatal(err)
	}
	if s := wantState(t, Indeterminate)(Inspect(r.handle)); len(s.Survivors) != 0 {
		t.Errorf("%v survived a restart", s.Survivors)
	}
}

func TestSpecIsChecked(t *testing.T) {
	for want, spoil := range map[string]func(*Spec){
		"names no program":  func(s *Spec) { s.Argv = nil },
		"run directory":     func(s *Spec) { s.RunDir = "run" },
		"working directory": func(s *Spec) { s.Dir = "" },
		"the lease":         func(s *Spec) { s.LeasePath = "" },
		"negative":          func(s *Spec) { s.Grace = -1 },
		"UTF-8":             func(s *Spec) { s.Argv[1] = "\xff" },
	} {
		m, spec := setUp(t, "serve", "greet")
		spoil(&spec)
		if _, err := m.Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}
