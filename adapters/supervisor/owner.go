package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// Only a run's owner, its supervisor or an adopter, stops its processes and
// records its end. An owner holds a file lock, which the system drops when it dies.

const (
	// poll is how often a file or a process is looked at while someone waits on it.
	poll = 20 * time.Millisecond
	// ownWait outlasts the moment for which Inspect holds the lock to test it.
	ownWait = 250 * time.Millisecond
	// cancelOutput is how much is kept of each of the cancel command's streams.
	cancelOutput = 64 << 10
)

// own takes the run's lock. It returns nil if another process keeps it for all of wait.
func (r run) own(ctx context.Context, wait time.Duration) (*flock.Flock, error) {
	lock := flock.New(r.path(ownerFile))
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()
	if _, err := lock.TryLockContext(waiting, poll); err != nil {
		if waiting.Err() != nil {
			err = ctx.Err()
		}
		return nil, err
	}
	return lock, nil
}

func (r run) owned() (bool, error) {
	lock := flock.New(r.path(ownerFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, lock.Close())
}

// requestCancel records why the command must stop, unless a reason is there already.
func (r run) requestCancel(reason string) error {
	if earlier, err := load[string](r, cancelFile); earlier != nil || err != nil {
		return err
	}
	return r.save(cancelFile, reason)
}

// conclude records the end of a command whose tree has been stopped. Only if
// nothing survives does the cancel command run, and only if that too succeeds
// is the lease released.
func (r run) conclude(ctx context.Context, t *tree, result Result, env []string) error {
	err := t.gone()
	if err == nil && result.State != Finished && len(r.spec.CancelArgv) > 0 {
		result.Cancel, err = r.runCancelCommand(ctx, env)
		t.stop(r.spec.Grace)
		err = errors.Join(err, t.gone())
	}
	if err != nil {
		result.State, result.Detail = Indeterminate, fmt.Sprintf("%s, but %v", result.Detail, err)
		err = r.save(treeFile, t.known)
	}
	return errors.Join(err, r.finish(ctx, result))
}

func (r run) runCancelCommand(ctx context.Context, env []string) (*CancelResult, error) {
	ran, err := launcher.Launcher{}.Run(ctx, process.Command{
		Argv: r.spec.CancelArgv, Dir: r.spec.Dir, Env: r.marked(env), Timeout: r.spec.CancelTimeout, MaxOutput: cancelOutput,
	})
	switch {
	case err != nil:
		err = fmt.Errorf("the cancel command failed: %w", err)
	case ran.TimedOut:
		err = fmt.Errorf("the cancel command took over %s", r.spec.CancelTimeout)
	case ran.ExitCode != 0:
		err = fmt.Errorf("the cancel command exited with code %d", ran.ExitCode)
	}
	return &CancelResult{ran.ExitCode, ran.Stdout.Text, ran.Stderr.Text}, err
}

func (r run) finish(ctx context.Context, result Result) error {
	result.EndedAt = time.Now().UTC()
	_ = os.Remove(r.path(spareFile)) // There is none if the command never started.
	if err := r.save(resultFile, result); err != nil || !result.State.settled() {
		return err
	}
	return r.releaseLease(ctx)
}
