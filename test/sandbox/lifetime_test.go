//go:build linux

package sandbox_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/docker"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/sandbox/sandboxtest"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestOneWarmContainer(t *testing.T) {
	r, e := open(t, sandbox.Spec{})
	first := e.Containers(t, r.Spec.Dir)
	r.Must(sh("echo kept >/tmp/x; exit 1"))
	r.Prints(sh("cat /tmp/x"), "kept")
	if now := e.Containers(t, r.Spec.Dir); len(first) != 1 || !slices.Equal(now, first) {
		t.Errorf("containers were %s and are %s", first, now)
	}
}

func TestFieldFault48CancelRemovesTheContainer(t *testing.T) {
	r, e := open(t, sandbox.Spec{})
	r.Prints(sh("echo kept >~/cache"), "")
	ctx, cancel := context.WithCancel(t.Context())
	go func() { r.AwaitStray(); cancel() }()
	if _, err := r.Run(ctx, sh(sandboxtest.Stray+"sleep 999")); err == nil {
		t.Error("a cancelled command has no error")
	}
	if left := e.Containers(t, r.Spec.Dir); len(left) > 0 {
		t.Errorf("containers are left: %s", left)
	}
	r.Prints(sh("cat ~/cache"), "kept")
}

func TestStrayThatKillsItsParentsIsEnded(t *testing.T) {
	r, _ := open(t, sandbox.Spec{})
	if got := r.Must(sh("exec >/dev/null 2>&1; " + sandboxtest.Stray + "kill -9 $PPID; sleep 999")); got.ExitCode != 137 {
		t.Errorf("result = %+v", got)
	}
	r.RequireNoStray()
	r.Prints(sh("echo again"), "again")
}

func TestContainerRemovedUnderACommand(t *testing.T) {
	r, e := open(t, sandbox.Spec{})
	name := e.Containers(t, r.Spec.Dir)[0]
	var removing sync.WaitGroup
	removing.Go(func() { r.AwaitStray(); must(e.CLI(t.Context(), "kill", name)) })
	if got, err := r.Run(t.Context(), sh(sandboxtest.Stray+"sleep 999")); got.ExitCode == 0 {
		t.Errorf("Run() = %+v, %v", got, err)
	}
	removing.Wait()
	r.Prints(sh("echo again"), "again")

	// The same between two commands.
	must(e.CLI(t.Context(), "kill", e.Containers(t, r.Spec.Dir)[0]))
	r.Prints(sh("echo and again"), "and again")
}

// own is the whole of a process that owns a sandbox, and runs a command that
// tries to keep the container alive.
func own(host, dir string) {
	ctx := context.Background()
	s := must(docker.New(docker.Config{Host: host}).Open(ctx, sandbox.Spec{Image: testenv.BusyboxImage, Dir: dir, State: dir + "-state"}))
	log.Fatal(s.Run(ctx, sh("for fd in /proc/[0-9]*/fd/0; do sleep 999 >$fd & done; "+sandboxtest.Stray+"sleep 999")))
}

func owner(t *testing.T, host, dir string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "own", host, dir)
	cmd.Env, cmd.Stderr = testenv.Env(t), t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func crash(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("the owner ended with %v", err)
	}
}

func TestKilledOwnerLeavesNoContainer(t *testing.T) {
	_, e := provider(t)
	r := &sandboxtest.Rig{T: t, Spec: sandbox.Spec{Dir: directory(t, "true")}}
	cmd := owner(t, e.Host, r.Spec.Dir)
	clitest.Eventually(t, "the command to start", r.StrayStarted)
	if all := e.Containers(t, r.Spec.Dir); len(all) != 1 {
		t.Fatalf("containers = %s", all)
	}
	crash(t, cmd)
	clitest.Eventually(t, "the engine to remove the container", func() bool { return len(e.Containers(t, r.Spec.Dir)) == 0 })
	r.RequireNoStray()
}

// A container that never ran is swept by the next process to use the engine.
func TestOwnerKilledDuringEachRequest(t *testing.T) {
	p, e := provider(t)
	for name, request := range map[string]string{"create": "/create?", "attach": "/attach?", "start": "/start ", "exec": "/exec ", "run": "/exec/"} {
		t.Run(name, func(t *testing.T) {
			dir := directory(t, "true")
			host, sent := relay(t, e.Host, request)
			cmd := owner(t, host, dir)
			clitest.Eventually(t, "the request", sent.Load)
			clitest.Eventually(t, "the container", func() bool { return len(e.Containers(t, dir)) == 1 })
			crash(t, cmd)
			clitest.Eventually(t, "the container to go", func() bool {
				must(p.Pin(t.Context(), testenv.BusyboxImage))
				return len(e.Containers(t, dir)) == 0
			})
		})
	}
}

// relay stands between an owner and the engine. It passes on the first request
// that holds a text, and keeps back all answers from then on.
func relay(t *testing.T, engine, text string) (host string, sent *atomic.Bool) {
	t.Helper()
	dir := testenv.SocketDir(t)
	listener := must(new(net.ListenConfig).Listen(t.Context(), "unix", filepath.Join(dir, "s")))
	t.Cleanup(func() { listener.Close() })
	sent = new(atomic.Bool)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far := must(new(net.Dialer).DialContext(t.Context(), "unix", strings.TrimPrefix(engine, "unix://")))
			go func() {
				defer far.Close()
				_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
					sent.CompareAndSwap(false, bytes.Contains(p, []byte(text)))
					return far.Write(p)
				}), near)
			}()
			go func() {
				_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
					if sent.Load() {
						return len(p), nil
					}
					return near.Write(p)
				}), far)
			}()
		}
	}()
	return "unix://" + listener.Addr().String(), sent
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
