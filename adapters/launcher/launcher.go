// Package launcher runs programs on this machine, and leaves nothing of them behind.
//
// On Unix a program leads a new session, so it has no terminal to prompt on.
// When it exits or must stop, its descendants get SIGTERM, and SIGKILL 0.4 s
// later. One that started a session of its own is known by its parent, by a
// variable in its environment or, on Linux, by writing to the program's output.
// One that sheds all of these escapes. On macOS, where looking is slow, such
// sessions are not sought after a program that exits within a second.
//
// If this process is killed outright, Linux kills the program but not its
// descendants, and macOS kills nothing. On Windows a Job Object holds the whole
// tree in every case.
//
// This is tidiness and not containment: hostile code belongs in a sandbox.
package launcher

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

// Launcher is a [process.Launcher]. The zero value is ready to use.
type Launcher struct{}

// killWait bounds the wait for killed processes. One that is stuck in the
// kernel, or belongs to another user, may never go.
const killWait = 200 * time.Millisecond

var errTimeout = errors.New("the program ran out of time")

// Run implements [process.Launcher].
func (Launcher) Run(ctx context.Context, c process.Command) (process.Result, error) {
	result := process.Result{ExitCode: -1}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	cmd, err := resolve(c)
	if err != nil {
		return result, err
	}

	// Every reason to stop early becomes the cause of this one context.
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(ctx.Err()) })()

	streams, err := connect(cmd, c)
	if err != nil {
		return result, fmt.Errorf("start %s: %w", c.Argv[0], err)
	}
	defer streams.close()

	began := time.Now()
	tree, exited, err := launch(cmd)
	if err != nil {
		return result, fmt.Errorf("start %s: %w", c.Argv[0], err)
	}
	streams.flow(stop)
	if c.Timeout != 0 {
		defer time.AfterFunc(c.Timeout, func() { stop(errTimeout) }).Stop()
	}

	var cause error
	select {
	case result.ExitCode = <-exited:
	case <-running.Done():
		cause = context.Cause(running)
	}
	tree.end(cause != nil)
	if err := streams.finish(running); cause == nil {
		cause = err
	}

	result.Wall = time.Since(began)
	result.Stdout, result.Stderr = streams.stdout.Output(), streams.stderr.Output()
	if cause != nil {
		// A program that exits 0 when told to stop has not succeeded.
		result.ExitCode = -1
	}
	if errors.Is(cause, errTimeout) {
		result.TimedOut, cause = true, nil
	}
	return result, cause
}

// launch starts cmd, and later delivers its exit code.
func launch(cmd *exec.Cmd) (t *tree, exited <-chan int, err error) {
	started, code := make(chan struct{}), make(chan int, 1)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends.
		// Holding the thread keeps another goroutine from ending it early.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		t, err = start(cmd)
		ok := err == nil
		close(started)
		if ok {
			_ = cmd.Wait() // The exit code says it all, and is -1 if there is none.
			code <- cmd.ProcessState.ExitCode()
		}
	}()
	<-started
	return t, code, err
}
