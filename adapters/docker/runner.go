package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/llm-kit-go/llm-kit/adapters/internal/stage"
	"github.com/llm-kit-go/llm-kit/adapters/internal/tail"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// wrapper runs a command and then kills whatever it left: -1 is every other
// process of the same user. The command's words are arguments, which the shell
// never parses, and exec keeps them from naming one of its built-ins.
//
// Its arguments are a word to print if there is no such program, the file of
// standard input, and the command.
const wrapper = `exec <"$1"; shift
case $1 in */*) test -f "$1" -a -x "$1" ;; *) command -v "$1" >/dev/null ;; esac || { printf %s "$0" >&2; exit 127; }
(exec "$@")
set -- $?
kill -9 -1 2>/dev/null
exit $1`

// signalled is the least exit code that says a signal ended a process.
const signalled = 129

// lastWords bounds the wait for the output of a container that is gone.
const lastWords = 2 * time.Second

var (
	// errStopped means that the container was gone before the command was sent.
	errStopped = errors.New("the container has stopped")
	// errRefused means that the engine could not start the command, and printed why as its output.
	errRefused = errors.New("the engine did not start it")
)

// runner is a [stage.Runner].
type runner struct {
	blueprint
	warm *box // Nil after a command that took it down.
}

func (r *runner) Exchange() string { return exchangeDir }

func (r *runner) Run(ctx context.Context, call stage.Call) (process.Result, error) {
	result, err := r.try(ctx, call)
	if errors.Is(err, errStopped) {
		return r.try(ctx, call)
	}
	return result, err
}

func (r *runner) try(ctx context.Context, call stage.Call) (result process.Result, err error) {
	c, err := r.container(ctx, call.Network)
	if err != nil {
		return process.Result{ExitCode: -1}, err
	}
	result, err = r.exec(ctx, c, call)
	// After a signal the wrapper itself may be dead, with the strays still running.
	tidy := result.ExitCode >= 0 && result.ExitCode < signalled
	if c == r.warm {
		if tidy {
			return result, err
		}
		r.warm = nil
	}
	return result, errors.Join(err, r.remove(c))
}

// container returns the warm container, which never has a network, or else a
// new one for a single command.
func (r *runner) container(ctx context.Context, network bool) (_ *box, err error) {
	if network {
		return r.start(ctx, online)
	}
	if r.warm == nil {
		r.warm, err = r.start(ctx, offline)
	}
	return r.warm, err
}

func (r *runner) Close() error {
	if r.warm == nil {
		return nil
	}
	defer func() { r.warm = nil }()
	return r.remove(r.warm)
}

func (r *runner) exec(ctx context.Context, c *box, call stage.Call) (process.Result, error) {
	running, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	began, absent := time.Now(), rand.Text()
	stdout, stderr := tail.New(call.MaxOutput), tail.New(call.MaxOutput)
	complaint := tail.New(len(absent)) // The caller may keep less of stderr than this.

	code, err := r.follow(running, c, client.ExecCreateOptions{
		Cmd:  slices.Concat([]string{"/bin/sh", "-c", wrapper, absent, cmp.Or(call.StdinFile, "/dev/null")}, call.Argv),
		User: r.user(), WorkingDir: path.Join(workDir, call.Dir), Env: call.Env,
		AttachStdout: true, AttachStderr: true,
	}, stdout, io.MultiWriter(stderr, complaint))

	result := process.Result{ExitCode: code, Stdout: stdout.Output(), Stderr: stderr.Output(), Wall: time.Since(began)}
	switch {
	case err != nil && ctx.Err() != nil:
		return result, ctx.Err()
	case err != nil && running.Err() != nil:
		result.TimedOut = true
	case errors.Is(err, errRefused) && strings.Contains(result.Stdout.Text, "maximum message size"):
		return process.Result{ExitCode: -1}, fmt.Errorf("%w: as JSON it is over the 4 MiB that the engine takes: put long text in a file", sandbox.ErrNotStarted)
	case errors.Is(err, errRefused):
		return process.Result{ExitCode: -1}, fmt.Errorf("%w: %.500s", sandbox.ErrNotStarted, strings.TrimSpace(result.Stdout.Text))
	case err != nil:
		return result, fmt.Errorf("run %s in container %s: %w", call.Argv[0], c.name, err)
	case code == 127 && complaint.Output() == process.Output{Text: absent}:
		result.Stderr = process.Output{}
		return result, fmt.Errorf("%w: the sandbox has no program %.200q", sandbox.ErrNotStarted, call.Argv[0])
	}
	return result, nil
}

// follow runs a program in c and returns its exit code, or -1 and an error.
func (r *runner) follow(ctx context.Context, c *box, program client.ExecCreateOptions, stdout, stderr io.Writer) (int, error) {
	created, err := r.ExecCreate(ctx, c.name, program)
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) {
		return -1, errStopped
	}
	if err != nil {
		return -1, err
	}
	attached, err := r.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return -1, err
	}
	defer attached.Close()
	copied := make(chan error, 1)
	go func() {
		_, err := stdcopy.StdCopy(stdout, stderr, attached.Reader)
		copied <- err
	}()
	select {
	case err := <-copied:
		if err != nil {
			return -1, err
		}
		return r.exitCode(ctx, created.ID)
	case <-ctx.Done():
		// The stream ends with the container, having delivered all that was
		// written. Run removes it again, and reports any failure.
		_ = r.remove(c)
		select {
		case <-copied:
		case <-time.After(lastWords):
		}
		return -1, ctx.Err()
	}
}

// exitCode waits for the engine's verdict, which can come just after the end of the output.
func (r *runner) exitCode(ctx context.Context, id string) (int, error) {
	for {
		state, err := r.ExecInspect(ctx, id, client.ExecInspectOptions{})
		switch {
		case err != nil:
			return -1, err
		case state.Running:
			time.Sleep(2 * time.Millisecond)
		case state.PID == 0:
			return -1, errRefused // Its exit code is the engine's own, and no verdict on the work.
		default:
			return state.ExitCode, nil
		}
	}
}
