package launcher_test

import (
	"bufio"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/process/processtest"
)

func run(t *testing.T, cmd process.Command) process.Result {
	t.Helper()
	r, err := launcher.Launcher{}.Run(t.Context(), cmd)
	if err != nil {
		t.Error(err)
	}
	return r
}

func kill(pid string) {
	if n, err := strconv.Atoi(strings.TrimSpace(pid)); err == nil {
		_ = syscall.Kill(n, syscall.SIGKILL)
	}
}

// settled waits until the script's last child has become sleep.
const settled = ` until [ "$(cat /proc/$!/comm)" = sleep ]; do sleep 0.01; done; echo $!;`

func TestDescendantsThatLeaveAreEnded(t *testing.T) {
	const quiet = " >/dev/null 2>&1 &"
	for name, script := range map[string]string{
		"own group":           "exec bash -c 'set -m; env -i sleep 999" + quiet + settled + "'",
		"known by its mark":   "setsid sleep 999" + quiet + settled,
		"known by its output": "setsid env -i sleep 999 &" + settled,
		"known by its parent": "trap '' TERM; setsid env -i sleep 999" + quiet + settled + "trap - TERM; wait",
		"after a long run":    "setsid sleep 999" + quiet + settled + "sleep 1.1",
		"a daemon":            "setsid sh -c 'sleep 999" + quiet + " echo $!'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := processtest.Shell(script)
			cmd.Timeout = 2 * time.Second
			if pid := run(t, cmd).Stdout.Text; processtest.Alive(t, pid) {
				kill(pid)
				t.Error("the descendant survived")
			}
		})
	}
}

// The clean-up meets the child at any point between its fork and its last exec.
func TestDescendantCaughtLeaving(t *testing.T) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 25 {
				script := "setsid env env sleep 999 >/dev/null 2>&1 & echo $!;" + strings.Repeat("(:);", i%8)
				if pid := run(t, processtest.Shell(script)).Stdout.Text; processtest.Alive(t, pid) {
					kill(pid)
					t.Error("a descendant survived")
				}
			}
		})
	}
	wg.Wait()
}

func TestEscapedProcessCannotHoldRun(t *testing.T) {
	r := run(t, processtest.Shell("setsid env -i sleep 999 3>&1 >/dev/null 2>&1 &"+settled))
	defer kill(r.Stdout.Text)
	if r.ExitCode != 0 || !processtest.Alive(t, r.Stdout.Text) {
		t.Errorf("got %+v, want the output while the process still holds the pipe", r)
	}
}

func TestTermComesBeforeKill(t *testing.T) {
	cmd := processtest.Shell("trap 'echo tidied; exit' TERM; sleep 999 & wait")
	cmd.Timeout = time.Second
	if r := run(t, cmd); r.Stdout.Text != "tidied\n" {
		t.Errorf("got %+v, want the trap's output", r)
	}
}

func TestBystandersAreSpared(t *testing.T) {
	done := make(chan process.Result)
	go func() { done <- run(t, processtest.Shell("sleep 0.3")) }()
	time.Sleep(100 * time.Millisecond)
	// A new orphan in a new session, as a descendant would be.
	pid, err := exec.CommandContext(t.Context(), "sh", "-c", "setsid sleep 999 >/dev/null 2>&1 & echo $!").Output()
	if err != nil {
		t.Fatal(err)
	}
	defer kill(string(pid))
	if <-done; !processtest.Alive(t, string(pid)) {
		t.Error("an unrelated process was ended")
	}
}

func TestProgramDiesWithUs(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		cmd := processtest.Shell("echo $$; exec sleep 999")
		cmd.Stdout = os.Stdout
		run(t, cmd)
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestProgramDiesWithUs$")
	parent.Env = []string{"PATH=" + os.Getenv("PATH"), "BE_THE_PARENT=1"}
	out, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	pid, _ := bufio.NewReader(out).ReadString('\n')
	_ = parent.Process.Kill()
	_ = parent.Wait()
	for limit := time.Now().Add(10 * time.Second); processtest.Alive(t, pid); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			kill(pid)
			t.Fatal("the program outlived its parent")
		}
	}
}
