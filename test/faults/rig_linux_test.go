package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit", "llm-kit-server") }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine has its project, home and temporary directory on one small disk, and a
// model that keeps back its answer to the call [[2]] until it is released.
type machine struct {
	*clitest.Project
	t    *testing.T
	disk string
	url  string
	// reached is closed when that call has arrived.
	reached chan struct{}
	release func()

	mu    sync.Mutex
	asked map[string]int
}

var tag = regexp.MustCompile(`\[\[(\w+)\]\]`)

func newMachine(t *testing.T) *machine {
	t.Parallel()
	released := make(chan struct{})
	m := &machine{t: t, disk: t.TempDir(), reached: make(chan struct{}), release: sync.OnceFunc(func() { close(released) }), asked: map[string]int{}}
	if !testenv.Restarted() || syscall.Mount("tmpfs", m.disk, "tmpfs", 0, "size=16m") != nil {
		t.Skip("needs to mount a small file system, in a namespace of its own")
	}
	t.Cleanup(func() { _ = syscall.Unmount(m.disk, syscall.MNT_DETACH) })
	m.Project = clitest.New(t, "HOME="+m.disk+"/home", "TMPDIR="+m.disk+"/tmp", "DOCKER_HOST=unix://"+m.disk+"/none.sock", "LLM_KIT_FRONTDOOR_KEY="+doorKey)
	m.Dir = m.disk + "/project"
	ok(t, errors.Join(os.Mkdir(m.Dir, 0o700), os.Mkdir(m.disk+"/home", 0o700), os.Mkdir(m.disk+"/tmp", 0o700)))
	reach := sync.OnceFunc(func() { close(m.reached) })
	m.url = modelserver.Start(t, func(req modelserver.Request) modelserver.Reply {
		tags := tag.FindAllSubmatch(req.Body, -1)
		name := string(tags[len(tags)-1][1])
		m.mu.Lock()
		m.asked[name]++
		m.mu.Unlock()
		if name == "2" {
			reach()
			select {
			case <-released:
			case <-req.Context.Done():
			}
		}
		reply := modelserver.Reply{Usage: &modelserver.Usage{Input: 90, Output: 10}}
		// The answer is long, so that it cannot fit in room that a file has already.
		reply.Text = fmt.Sprintf(`{"summary": "re %s", "decision": "%s", "risk": "low", "verdict": "approve"}`, name, strings.Repeat("go on ", 900))
		if name == "3" && len(req.Tools) > 0 && len(req.Results) == 0 {
			reply.Text, reply.Calls = "", modelserver.CallTool("write", map[string]string{"path": "done", "content": "yes"}).Calls
		}
		return reply
	}).URL
	m.Registry("m: {base_url: " + m.url + "/v1, model: m, price: {input: 1, output: 1}, routing: {group: writer}}")
	return m
}

func (m *machine) timesAsked(name string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.asked[name]
}

// fill leaves no room on the disk, until free is called.
func (m *machine) fill() (free func()) {
	path := m.disk + "/filler"
	if err := os.WriteFile(path, make([]byte, 17<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		m.t.Fatalf("the disk is not full: %v", err)
	}
	return func() { ok(m.t, os.Remove(path)) }
}

// protect makes the disk read-only, until undo is called. Permissions would not stop root.
func (m *machine) protect() (undo func()) {
	ok(m.t, syscall.Mount(m.disk, m.disk, "", syscall.MS_BIND, ""))
	ok(m.t, syscall.Mount("", m.disk, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
	return func() { ok(m.t, syscall.Unmount(m.disk, syscall.MNT_DETACH)) }
}

// brokenPipe returns a pipe whose reader has left.
func (m *machine) brokenPipe() *os.File {
	r, w, err := os.Pipe()
	ok(m.t, errors.Join(err, r.Close()))
	m.t.Cleanup(func() { _ = w.Close() })
	return w
}

// process is a command whose stderr can be read while it runs.
type process struct {
	*exec.Cmd
	t     *testing.T
	log   string
	ended chan struct{}
}

// launch starts a command. Unless it has them, its stdout and stderr go to one file, on another disk.
func (m *machine) launch(cmd *exec.Cmd) *process {
	m.t.Helper()
	log, err := os.CreateTemp(m.t.TempDir(), "")
	ok(m.t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	ok(m.t, cmd.Start())
	p := &process{cmd, m.t, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The exit code says it all.
		close(p.ended)
	}()
	m.t.Cleanup(func() { <-p.ended })
	return p
}

func (p *process) said() string {
	text, err := os.ReadFile(p.log)
	ok(p.t, err)
	return strings.ReplaceAll(string(text), "go on ", "")
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// await fails the test if the process ends before the condition holds.
func (p *process) await(what string, done func() bool) {
	p.t.Helper()
	clitest.Eventually(p.t, what, func() bool { return done() || closed(p.ended) })
	if !done() {
		p.t.Fatalf("it ended (%v) before %s:\n%s", p.ProcessState, what, p.said())
	}
}

func (p *process) awaitText(text string) {
	p.t.Helper()
	p.await("it says "+text, func() bool { return strings.Contains(p.said(), text) })
}

func (p *process) interrupt() { ok(p.t, p.Process.Signal(os.Interrupt)) }

// exits fails the test unless the process ends with this code, having said each of the texts.
func (p *process) exits(code int, texts ...string) {
	p.t.Helper()
	clitest.Eventually(p.t, "it ends", func() bool { return closed(p.ended) })
	if p.ProcessState.ExitCode() != code {
		p.t.Errorf("%v, want %d:\n%.2000s", p.ProcessState, code, p.said())
	}
	for _, text := range texts {
		if !strings.Contains(p.said(), text) {
			p.t.Errorf("it did not say %q:\n%.2000s", text, p.said())
		}
	}
}

// create returns a new file in the project.
func (m *machine) create(name string) *os.File {
	f, err := os.Create(m.Path(name))
	ok(m.t, err)
	m.t.Cleanup(func() { _ = f.Close() })
	return f
}
