// Package stage is what every sandbox does around running a program: it checks
// the command, makes calls take turns, and passes files in and out.
package stage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/llm-kit-go/llm-kit/adapters/internal/owner"
	"github.com/llm-kit-go/llm-kit/adapters/internal/wipe"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

var errClosed = errors.New("the sandbox is closed")

// Runner is the part in which sandboxes differ. It gets one call at a time.
type Runner interface {
	// Exchange returns the path at which commands find Place.Exchange.
	Exchange() string
	// Run runs a checked command, as [sandbox.Sandbox] describes.
	Run(ctx context.Context, call Call) (process.Result, error)
	Close() error
}

// Call is a command whose Env holds the Spec's entries and the paths of its
// files, and whose Timeout is set.
type Call struct {
	sandbox.Command
	// StdinFile is where the command can also find Stdin. It is empty if Stdin is.
	StdinFile string
}

// Place is a sandbox's directories on the host.
type Place struct {
	Home, Exchange string
	// Owner owns those, as it does Spec.Dir.
	Owner owner.ID
}

// Open checks spec, makes its directories, and returns a sandbox around the
// Runner that start returns.
func Open(spec sandbox.Spec, start func(Place) (Runner, error)) (_ sandbox.Sandbox, err error) {
	id, err := checkSpec(spec)
	if err != nil {
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	s := &stage{spec: spec, turn: make(chan struct{}, 1)}
	state := spec.State
	if state == "" {
		if state, err = os.MkdirTemp("", "llm-kit-sandbox-"); err != nil {
			return nil, err
		}
		s.temporary = state
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, wipe.Dir(s.temporary))
		}
	}()
	s.place = Place{Home: filepath.Join(state, "home"), Exchange: filepath.Join(state, "exchange"), Owner: id}
	for _, dir := range []string{s.place.Home, s.place.Exchange} {
		if err := errors.Join(os.MkdirAll(dir, 0o700), id.Give(os.Lchown, dir)); err != nil {
			return nil, fmt.Errorf("sandbox: %w", err)
		}
	}
	if s.runner, err = start(s.place); err != nil {
		return nil, err
	}
	s.open, s.shut = context.WithCancel(context.Background())
	return s, nil
}

type stage struct {
	spec      sandbox.Spec
	place     Place
	runner    Runner
	temporary string // The state directory, if it is ours to remove.

	turn chan struct{}
	open context.Context
	shut context.CancelFunc

	closing  sync.Once
	closeErr error
}

func (s *stage) Run(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	result := sandbox.Result{Result: process.Result{ExitCode: -1}}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return result, ctx.Err()
	case <-s.open.Done():
		return result, errClosed
	}
	if s.open.Err() != nil {
		return result, errClosed
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if err := checkCommand(s.spec.Dir, cmd); err != nil {
		return result, fmt.Errorf("%w: %w", sandbox.ErrNotStarted, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()

	files, err := newExchange(s.place, s.runner.Exchange())
	if err != nil {
		return result, fmt.Errorf("sandbox: %w", err)
	}
	defer files.close()
	call, err := files.prepare(cmd)
	if err != nil {
		return result, fmt.Errorf("sandbox: %w", err)
	}
	call.Env = slices.Concat(s.spec.Env, call.Env)
	if call.Timeout == 0 {
		call.Timeout = sandbox.DefaultTimeout
	}
	if result.Result, err = s.runner.Run(ctx, call); err == nil && !result.TimedOut {
		result.Files = files.collect(cmd.Collect)
	}
	return result, err
}

func (s *stage) Close() error {
	s.closing.Do(func() {
		s.shut()
		s.turn <- struct{}{}
		s.closeErr = errors.Join(s.runner.Close(), wipe.Dir(s.temporary))
	})
	return s.closeErr
}
