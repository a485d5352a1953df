package supervise

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

type handle struct {
	Schema int    `json:"schema"`
	RunDir string `json:"run_dir"`
	Nonce  string `json:"nonce"`
}

type process struct{ PID int }

type status struct {
	Handle            handle
	State, Detail     string
	Alive             bool
	ReturnCode        *int
	Survivors         []process
	Supervisor, Child *process
	StdoutPath        string `json:"stdout_path"`
	StderrPath        string `json:"stderr_path"`
	Result            *struct {
		Cancel *struct {
			ReturnCode     int
			Stdout, Stderr string
		}
	}
}

// rig is a project that must hold no process when its test ends.
type rig struct {
	*clitest.Project
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	r := rig{clitest.New(t), t}
	t.Cleanup(func() {
		defer func() {
			for _, pid := range r.processes() {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}()
		if !t.Failed() {
			// A supervisor exits a moment after it records the end.
			clitest.Eventually(t, "no process is left", func() bool { return len(r.processes()) == 0 })
		}
	})
	return r
}

// processes returns those that work in the project's directory. So it finds them
// by none of the signs that the supervisor uses.
func (r rig) processes() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == r.Dir {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

// start supervises a shell script, and returns its run directory.
func (r rig) start(script string, flags ...string) string {
	r.t.Helper()
	var h handle
	r.Run(append(append([]string{"supervise", "start"}, flags...), "sh", "-c", script)...).Exits(0).JSON(&h)
	return h.RunDir
}

// do runs a verb, which must exit with code and report the state.
func (r rig) do(code int, state string, args ...string) (s status) {
	r.t.Helper()
	result := r.Run(append([]string{"supervise"}, args...)...).Exits(code)
	result.JSON(&s)
	if alive := state == "running" || state == "cancelling" || state == "indeterminate"; s.State != state || s.Alive != alive {
		r.t.Fatalf("%q reports %s, want the state %s", args, result.Stdout, state)
	}
	return s
}

// pid waits for a script to write a process id to a file.
func (r rig) pid(name string) (pid int) {
	r.t.Helper()
	clitest.Eventually(r.t, name+" is written", func() bool {
		data, _ := os.ReadFile(r.Path(name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid != 0
	})
	return pid
}

func (r rig) exists(name string) bool {
	_, err := os.Stat(r.Path(name))
	return err == nil
}

// crashSupervisor ends a running command's supervisor as kill -9 does.
func (r rig) crashSupervisor(dir string) {
	r.t.Helper()
	pid := r.do(0, "running", "inspect", dir).Supervisor.PID
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		r.t.Fatal(err)
	}
	r.do(1, "indeterminate", "inspect", "--wait", dir)
}

func (r rig) wantGone(pids ...int) {
	r.t.Helper()
	for _, pid := range pids {
		if alive(pid) {
			r.t.Errorf("process %d is alive", pid)
		}
	}
}

func alive(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// daemon is a line of shell that leaves an orphan in a session of its own, which
// ignores SIGTERM and holds none of the command's files. Wrapper may clear its environment.
func daemon(pidFile, wrapper string) string {
	return "(" + wrapper + ` setsid sh -c 'trap "" TERM; echo $$ >` + pidFile + `; exec sleep 600' </dev/null >/dev/null 2>&1 &)` + "\n"
}

// until is a line of shell that waits for a file to hold something.
func until(name string) string { return "until [ -s " + name + " ]; do sleep 0.02; done\n" }
