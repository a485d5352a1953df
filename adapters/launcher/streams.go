package launcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/tail"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

const (
	// pipeWait bounds the wait for the end of output once the tree is gone. It
	// runs out only if a process that escaped holds the pipe open.
	pipeWait = 100 * time.Millisecond
	// inputWait lets a Read of the caller's input return, unless it blocks.
	inputWait = 20 * time.Millisecond
	// maxPipe is the most that a pipe can hold.
	maxPipe = 1 << 20
)

// streams carries a program's input and output. Those of os/exec would not do:
// Wait must return when the program exits, whoever still holds a pipe, and yet
// a slow reader must get every byte.
type streams struct {
	stdout, stderr *tail.Buffer

	source io.Reader // The caller's input, if any.
	sink   io.Writer // Where standard output goes.

	in, out, err *os.File   // Our ends of the pipes.
	theirs       []*os.File // The program's ends.

	fed     chan struct{}
	drained chan error
}

// connect gives cmd its pipes.
func connect(cmd *exec.Cmd, c process.Command) (*streams, error) {
	s := &streams{stdout: tail.New(c.MaxOutput), stderr: tail.New(c.MaxOutput), source: c.Stdin, sink: c.Stdout}
	if s.sink == nil {
		s.sink = s.stdout
	}
	var in, out, errOut *os.File
	var errs [3]error
	s.out, out, errs[0] = os.Pipe()
	s.err, errOut, errs[1] = os.Pipe()
	cmd.Stdout, cmd.Stderr = out, errOut
	if s.source != nil {
		in, s.in, errs[2] = os.Pipe()
		cmd.Stdin = in
	}
	s.theirs = []*os.File{in, out, errOut}
	if err := errors.Join(errs[:]...); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// flow starts copying, once the program runs. It tells fail if the caller's
// reader or writer breaks.
func (s *streams) flow(fail func(error)) {
	closeAll(s.theirs...)
	s.fed, s.drained = make(chan struct{}), make(chan error, 1)
	if s.source == nil {
		close(s.fed)
	} else {
		go func() {
			defer close(s.fed)
			// After a failure the pipe stays open, or the program would take
			// part of its input for the whole.
			if err := feed(s.in, s.source); err != nil {
				fail(fmt.Errorf("read the program's input: %w", err))
				return
			}
			closeAll(s.in)
		}()
	}
	go func() {
		var stderr sync.WaitGroup
		stderr.Go(func() { _ = drain(s.stderr, s.err) }) // A tail cannot fail.
		err := drain(s.sink, s.out)
		if err != nil {
			err = fmt.Errorf("pass on the program's output: %w", err)
			fail(err)
		}
		stderr.Wait()
		s.drained <- err
	}()
}

// finish waits for the last output of a tree that is gone. It returns the
// reason if some was not delivered.
func (s *streams) finish(ctx context.Context) error {
	closeAll(s.in)
	select {
	case <-s.fed:
	case <-time.After(inputWait):
	}
	// Pipes on Windows have no deadlines, but there nothing escapes.
	_ = s.out.SetReadDeadline(time.Now().Add(pipeWait))
	_ = s.err.SetReadDeadline(time.Now().Add(pipeWait))
	select {
	case err := <-s.drained:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-s.drained:
		return err
	case <-time.After(2 * pipeWait):
		return context.Cause(ctx)
	}
}

func (s *streams) close() {
	closeAll(s.theirs...)
	closeAll(s.in, s.out, s.err)
}

// closeAll closes pipes, which may be nil or closed already.
func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// feed copies r to the pipe and returns only r's errors: a program is free to
// ignore its input.
func feed(pipe *os.File, r io.Reader) error {
	buf := make([]byte, 32<<10)
	for {
		n, err := r.Read(buf)
		if _, unwanted := pipe.Write(buf[:n]); unwanted != nil || errors.Is(err, io.EOF) {
			return nil //nolint:nilerr // See above.
		}
		if err != nil {
			return err
		}
	}
}

// drain copies the pipe to w and returns only w's errors.
func drain(w io.Writer, pipe *os.File) error {
	buf := make([]byte, 4<<10) // Most programs say little.
	for more := true; more; {
		n, err := pipe.Read(buf)
		more = err == nil
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// If w was slow, the pipe still holds real output. One read takes it all.
			buf = make([]byte, maxPipe)
			_ = pipe.SetReadDeadline(time.Now().Add(pipeWait / 2))
			n, _ = pipe.Read(buf)
		}
		if n == 0 {
			continue
		}
		if _, err := w.Write(buf[:n]); err != nil {
			return err
		}
		if n == len(buf) && n < 64<<10 {
			buf = make([]byte, 64<<10)
		}
	}
	return nil
}
