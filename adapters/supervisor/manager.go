package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// Manager starts and stops supervised commands. It holds no state, so any
// Manager serves any handle. The zero value is ready to use.
type Manager struct {
	// Supervisor is a command that calls [Serve] with its last argument, which
	// Start adds. Nil means "llm-kit supervise serve", found on PATH.
	Supervisor []string
	// Env is the environment of what the manager runs. Nil means this process's.
	Env []string
	// Handshake limits Start's wait for the command to begin. Zero means 10 seconds.
	Handshake time.Duration
}

// Start returns once the command runs and its identity is on disk. If another
// command holds the lease, the error is a [*LeaseError].
//
// An error may come with a handle. Then Start has asked the command to stop, and
// [Inspect] tells whether it has.
func (m Manager) Start(ctx context.Context, spec Spec) (Handle, error) {
	if err := spec.check(); err != nil {
		return Handle{}, err
	}
	spec.RunDir = filepath.Clean(spec.RunDir)
	spec.Grace, spec.CancelTimeout = cmp.Or(spec.Grace, 2*time.Second), cmp.Or(spec.CancelTimeout, 30*time.Second)
	var nonce [16]byte
	_, _ = rand.Read(nonce[:]) // It never fails.
	r := run{Handle{schema, spec.RunDir, hex.EncodeToString(nonce[:])}, spec}

	limit := cmp.Or(m.Handshake, 10*time.Second)
	ctx, release := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the command did not begin within %s", limit))
	defer release()
	if err := r.takeLease(ctx, r.create); err != nil {
		return Handle{}, err
	}
	err := m.shakeHands(ctx, r)
	if err != nil {
		// Adopting frees the lease if no supervisor came, and shuts out a late one.
		requested := r.requestCancel(err.Error())
		_, adopted := m.Adopt(context.WithoutCancel(ctx), r.handle)
		err = errors.Join(err, requested, adopted)
	}
	return r.handle, err
}

func (r run) create() error {
	dir := r.handle.RunDir
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("the run directory %s exists: each command needs a new one", dir)
	} else if err != nil {
		return err
	}
	syncDir(filepath.Dir(dir))
	return r.save(intentFile, r.spec)
}

// shakeHands starts the supervisor and waits for its word on the command.
func (m Manager) shakeHands(ctx context.Context, r run) error {
	exited, err := m.detach(r)
	if err != nil {
		return fmt.Errorf("start the supervisor: %w", err)
	}
	for gone := false; ; {
		status, err := r.status()
		switch {
		case err != nil || status.Child != nil:
			return err
		case status.Result != nil:
			return errors.New(status.Detail)
		case gone:
			return fmt.Errorf("the supervisor exited before the command began: see %s", r.path(logFile))
		}
		select {
		case <-exited:
			gone = true
		case <-time.After(poll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m Manager) detach(r run) (exited <-chan struct{}, err error) {
	argv := m.Supervisor
	if len(argv) == 0 {
		argv = []string{"llm-kit", "supervise", "serve"}
	}
	permit, err := json.Marshal(authority{r.handle.Nonce, r.spec.Env})
	if err != nil {
		return nil, err
	}
	log, err := r.createLog(logFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// Not through the launcher, whose whole purpose is that nothing outlives us.
	cmd := exec.Command(argv[0], slices.Concat(argv[1:], []string{r.handle.RunDir})...)
	cmd.Env, cmd.SysProcAttr = m.Env, detached()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(permit), log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The run directory says how it went.
		close(done)
	}()
	return done, nil
}

func (r run) createLog(name string) (*os.File, error) {
	return os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Adopt leaves a command with a live supervisor alone. Otherwise it stops what
// remains, runs the cancel command and records the end. The cancel command gets
// the manager's environment without [Spec.Env], which was never saved.
//
// Once it has begun to stop processes, it goes on even if ctx ends.
func (m Manager) Adopt(ctx context.Context, h Handle) (Status, error) {
	r, err := open(h)
	if err != nil {
		return Status{}, err
	}
	lock, err := r.own(ctx, ownWait)
	if lock != nil {
		err = errors.Join(m.recover(context.WithoutCancel(ctx), r), lock.Close())
	}
	if err != nil {
		return Status{}, err
	}
	return r.status()
}

func (m Manager) recover(ctx context.Context, r run) error {
	before, err := r.status()
	if err != nil {
		return err
	}
	if !before.Alive {
		return r.releaseLease(ctx)
	}
	if before.Supervisor == nil {
		return r.finish(ctx, Result{State: Refused, Detail: "no supervisor took the command"})
	}
	if err := r.requestCancel("its supervisor was gone"); err != nil {
		return err
	}
	reason, err := load[string](r, cancelFile)
	if err != nil {
		return err
	}
	t, err := r.tree()
	if err != nil {
		return err
	}
	t.stop(r.spec.Grace)
	env := m.Env
	if env == nil {
		env = os.Environ()
	}
	return r.conclude(ctx, t, Result{State: Cancelled, ExitCode: before.ExitCode, Detail: *reason}, env)
}

// Cancel stops the command and all that it started, and then runs its cancel
// command. If ctx ends first the request stands, and the status comes with ctx's error.
func (m Manager) Cancel(ctx context.Context, h Handle, reason string) (Status, error) {
	r, err := open(h)
	if err != nil {
		return Status{}, err
	}
	before, err := r.status()
	if err != nil || !before.Alive {
		return before, err
	}
	if err := r.requestCancel(cmp.Or(reason, "it was cancelled")); err != nil {
		return Status{}, err
	}
	status, err := Wait(ctx, h)
	// An end that an owner reached just now needs no second try.
	if err == nil && status.Alive && (status.Result == nil || before.State == Indeterminate) {
		return m.Adopt(ctx, h)
	}
	return status, err
}
