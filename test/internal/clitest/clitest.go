// Package clitest runs the built llm-kit as a user would: in a project directory,
// with a home of its own. A suite that uses it calls testenv.Main(m, "llm-kit").
package clitest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// Project is a directory in which commands run.
type Project struct {
	t   testing.TB
	Dir string
	// Env is the commands' whole environment. Later entries win.
	Env []string
}

// New returns an empty project. Env holds further NAME=value entries.
func New(t testing.TB, env ...string) *Project {
	t.Helper()
	return &Project{t: t, Dir: t.TempDir(), Env: testenv.Env(t, env...)}
}

// Path returns the absolute path of a file in the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

// Write puts a file in the project, and returns its absolute path.
func (p *Project) Write(name, content string) string {
	p.t.Helper()
	path := p.Path(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		p.t.Fatal(err)
	}
	return path
}

// Read returns a file of the project.
func (p *Project) Read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(p.Path(name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

// Registry makes these entries the user's models. Each is one line of YAML, such
// as "small: {base_url: http://127.0.0.1:8000/v1, model: m}".
func (p *Project) Registry(entries ...string) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "model-endpoints.yaml")
	if err := os.WriteFile(path, []byte("models:\n  "+strings.Join(entries, "\n  ")+"\n"), 0o600); err != nil {
		p.t.Fatal(err)
	}
	p.Env = append(p.Env, "MODEL_ENDPOINTS_REGISTRY="+path)
}

// Local returns the registry entry of a free chat server whose root is url.
func Local(id, url string) string {
	return id + ": {base_url: " + url + "/v1, model: " + id + ", billing: {mode: unmetered, owner: self}}"
}

// Priced returns the registry entry of a chat server that bills these dollars
// for each million tokens.
func Priced(id, url, input, output string) string {
	return id + ": {base_url: " + url + "/v1, model: " + id + ", price: {input: " + input + ", output: " + output + "}}"
}

// Run runs llm-kit to its end.
func (p *Project) Run(args ...string) Result {
	p.t.Helper()
	return p.Start(args...).Wait()
}

// Pipe is Run with text on stdin.
func (p *Project) Pipe(stdin string, args ...string) Result {
	p.t.Helper()
	cmd := p.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return p.Launch(cmd).Wait()
}

// Start starts llm-kit. It is killed when the test ends.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	return p.Launch(p.Command(args...))
}

// Command returns a command for Launch, to be adjusted first.
func (p *Project) Command(args ...string) *exec.Cmd {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), testenv.Binary(p.t, "llm-kit"), args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	return cmd
}

// Launch starts cmd and collects its output.
func (p *Project) Launch(cmd *exec.Cmd) *Process {
	p.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	wait := sync.OnceValue(func() Result {
		_ = cmd.Wait() // The exit code says it all.
		return Result{p.t, cmd.Args[1:], cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	})
	done := make(chan struct{})
	go func() { wait(); close(done) }()
	p.t.Cleanup(func() { <-done })
	return &Process{cmd.Process, wait, done}
}

// Process is a command that was started.
type Process struct {
	*os.Process
	// Wait returns how it ended.
	Wait func() Result
	// Done is closed once it has ended.
	Done <-chan struct{}
}

// Crash ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Crash() Result {
	_ = p.Kill() // It may have ended by itself.
	return p.Wait()
}

// Result is how a command ended.
type Result struct {
	t    testing.TB
	Args []string
	// Code is -1 for a process that a signal killed.
	Code           int
	Stdout, Stderr string
}

// Exits fails the test unless the exit code is code and stderr has each of the texts.
func (r Result) Exits(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("%q exited with %d, want %d\nstdout: %.2000s\nstderr: %.4000s", r.Args, r.Code, code, r.Stdout, r.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stderr, text) {
			r.t.Fatalf("%q did not say %q:\n%.4000s", r.Args, text, r.Stderr)
		}
	}
	return r
}

// JSON decodes stdout into v.
func (r Result) JSON(v any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), v); err != nil {
		r.t.Fatalf("%q: %v\nstdout: %.2000s\nstderr: %.4000s", r.Args, err, r.Stdout, r.Stderr)
	}
}

// Eventually waits for a condition. Its deadline only keeps a broken test from hanging.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
