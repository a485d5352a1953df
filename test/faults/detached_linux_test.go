package faults

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// foreground starts a command in a process group of its own, as a shell does.
func (m *machine) foreground(args ...string) *process {
	cmd := m.Command(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return m.launch(cmd)
}

// ctrlC signals the whole group, as a terminal does.
func (p *process) ctrlC() { ok(p.t, syscall.Kill(-p.Process.Pid, syscall.SIGINT)) }

// opened returns whether anyone has opened a file since this call.
func (m *machine) opened(path string) func() bool {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	ok(m.t, err)
	m.t.Cleanup(func() { _ = syscall.Close(fd) })
	_, err = syscall.InotifyAddWatch(fd, path, syscall.IN_OPEN)
	ok(m.t, err)
	seen := false
	return func() bool {
		n, _ := syscall.Read(fd, make([]byte, 4096))
		seen = seen || n > 0
		return seen
	}
}

func (m *machine) has(name string) func() bool {
	return func() bool {
		_, err := os.Stat(m.Path(name))
		return err == nil
	}
}

type supervised struct {
	State      string
	Alive      bool
	Supervisor struct{ PID int }
}

func (m *machine) inspect(args ...string) (s supervised) {
	m.Run(append([]string{"supervise", "inspect"}, args...)...).JSON(&s)
	return s
}

// stubborn starts a command that notes a SIGTERM, and ends only once there is a file named go.
func (m *machine) stubborn() (handle string) {
	handle = m.Run("supervise", "start", "--timeout", "5m", "--grace", "5m", "--run-dir", "run", "--cancel-argv", `["touch","cleaned"]`,
		"--", "sh", "-c", `(trap 'touch asked' TERM; touch begun; until [ -e go ]; do sleep 0.02; done) & wait`).Exits(0).Stdout
	m.t.Cleanup(func() { m.Write("go", "") })
	clitest.Eventually(m.t, "the command begins", m.has("begun"))
	return handle
}

func TestCtrlCOnSuperviseStartLeavesNothingRunning(t *testing.T) {
	m := newMachine(t)
	lock := m.create("lease.lock")
	ok(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	waits := m.opened(lock.Name())
	p := m.foreground("supervise", "start", "--lease", "lease", "--run-dir", "run", "--", "true")
	p.await("it waits for the lease", waits)
	p.ctrlC()
	if p.exits(130, "nothing runs in the background"); m.has("run")() {
		t.Error("it was started")
	}
}

func TestCtrlCOnInspectAndCancelEndsOnlyTheWait(t *testing.T) {
	m := newMachine(t)
	handle := m.stubborn()
	looks := m.opened(m.Path("run/owner.lock"))
	p := m.foreground("supervise", "inspect", "--wait", handle)
	p.await("it looks", looks)
	p.ctrlC()
	p.exits(130, `"state":"running"`, "the command goes on")

	p = m.foreground("supervise", "cancel", handle)
	p.await("the command is asked to stop", m.has("asked"))
	p.ctrlC()
	p.exits(130, `"state":"cancelling"`, "the request stands")
	m.Write("go", "")
	if s := m.inspect("--wait", handle); s.State != "cancelled" || !m.has("cleaned")() {
		t.Errorf("the cancel was not carried out: %+v", s)
	}
}

func TestCtrlCLetsAdoptFinish(t *testing.T) {
	m := newMachine(t)
	handle := m.stubborn()
	ok(t, syscall.Kill(m.inspect(handle).Supervisor.PID, syscall.SIGKILL))
	clitest.Eventually(t, "the supervisor is gone", func() bool { return m.inspect(handle).State == "indeterminate" })
	p := m.foreground("supervise", "adopt", handle)
	p.await("the command is asked to stop", m.has("asked"))
	p.ctrlC()
	p.awaitText("Finishing")
	m.Write("go", "")
	if p.exits(130, `"state":"cancelled"`); !m.has("cleaned")() {
		t.Error("the cancel command did not run")
	}
	m.inspect("--wait", m.Run("supervise", "start", "--", "true").Exits(0).Stdout)
}

func TestCtrlCOnDetachLeavesNothingInTheBackground(t *testing.T) {
	m := newMachine(t)
	// The jobs file is a pipe, so the detached process cannot begin before it is fed a second time.
	file, jobs := m.Path("jobs.yaml"), []byte("- {id: j, models: m, prompt: '[[2]]', contract: ['true']}")
	ok(t, syscall.Mkfifo(file, 0o600))
	p := m.foreground("jobs", "run", "jobs.yaml", "--run-id", "night", "--detach")
	feed := func() bool {
		pipe, err := os.OpenFile(file, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			_, err = pipe.Write(jobs)
			err = errors.Join(err, pipe.Close())
		}
		return err == nil
	}
	recorded := func(name string) []string {
		found, _ := filepath.Glob(m.Path(".llm-kit/state/supervised/*/" + name))
		return found
	}
	fed := false
	p.await("it reads the file", func() bool {
		fed = fed || feed()
		return fed
	})
	p.await("it has detached", func() bool { return len(recorded("child.json")) > 0 })
	dir := filepath.Dir(recorded("child.json")[0])
	defer m.Run("supervise", "cancel", dir)
	p.ctrlC()
	p.await("it reacts", func() bool { return len(recorded("cancel.json")) > 0 || p.said() != "" })
	clitest.Eventually(t, "it ends", func() bool {
		feed()
		return closed(p.ended)
	})
	if p.exits(130, "nothing runs in the background"); m.inspect(dir).Alive || strings.Contains(p.said(), "Letting") {
		t.Errorf("the run goes on, or was said to:\n%s", p.said())
	}
}
