package sqlite

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// A run's owner holds a file lock, which the system drops when the process
// dies. So a dead owner is seen at once, with no heartbeat.

// claimWait outlasts the moment for which a reader holds the lock to test it.
const claimWait = 250 * time.Millisecond

func (s *Store) lockDir() string { return s.path + "-locks" }

func (s *Store) lockPath(run string) string {
	return filepath.Join(s.lockDir(), fmt.Sprintf("%.16x", sha256.Sum256([]byte(run))))
}

// Create implements [store.Store].
func (s *Store) Create(ctx context.Context, run store.Run, first store.Facts) (store.Lease, error) {
	lease, err := s.lease(ctx, run.ID, func(w *writer) (int64, error) {
		var no int64
		err := w.scan(`INSERT INTO runs (id, kind, status, reason, cap, epoch, created_at)
			VALUES (?, ?, ?, '', ?, 0, ?) ON CONFLICT DO NOTHING RETURNING no`,
			[]any{run.ID, run.Kind, string(store.Pending), int64(run.Cap), run.CreatedAt.UnixMicro()}, &no)
		if errors.Is(err, sql.ErrNoRows) {
			return 0, store.ErrExists
		}
		if err != nil {
			return 0, err
		}
		// A number is never given out again, so no owner of a deleted run with this id has such an epoch.
		epoch := no << 32
		if err := w.exec(`UPDATE runs SET epoch = ? WHERE no = ?`, epoch, no); err != nil {
			return 0, err
		}
		if err := w.exec(`INSERT INTO definitions VALUES (?, ?)`, no, blob(run.Definition)); err != nil {
			return 0, err
		}
		return epoch, w.facts(no, first)
	})
	if errors.Is(err, store.ErrBusy) || errors.Is(err, store.ErrExists) {
		return store.Lease{}, store.ErrExists
	}
	return lease, err
}

// Claim implements [store.Store].
func (s *Store) Claim(ctx context.Context, run string) (store.Lease, error) {
	no, err := s.number(ctx, run)
	if err != nil {
		return store.Lease{}, err
	}
	return s.lease(ctx, run, func(w *writer) (epoch int64, err error) {
		// By its number, since a new run with the id has a lock of its own.
		err = w.scan(`UPDATE runs SET epoch = epoch + 1 WHERE no = ? RETURNING epoch`, []any{no}, &epoch)
		if errors.Is(err, sql.ErrNoRows) {
			return 0, store.ErrNoRun
		}
		return epoch, err
	})
}

// lease takes the run's lock, and then commits what begins the new epoch.
func (s *Store) lease(ctx context.Context, run string, begin func(*writer) (int64, error)) (store.Lease, error) {
	lock := flock.New(s.lockPath(run))
	wait, stop := context.WithTimeout(ctx, claimWait)
	defer stop()
	if _, err := lock.TryLockContext(wait, 5*time.Millisecond); err != nil {
		if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			return store.Lease{}, store.ErrBusy
		}
		return store.Lease{}, explain(s.path, err)
	}
	var epoch int64
	err := s.writer.transact(func() (err error) {
		epoch, err = begin(s.writer)
		return err
	})
	if err != nil {
		return store.Lease{}, explain(s.path, errors.Join(err, lock.Close()))
	}
	return store.Lease{Epoch: epoch, Release: lock.Close}, nil
}

// owned reports whether a live process holds the run's lock.
func (s *Store) owned(run string) (bool, error) {
	lock := flock.New(s.lockPath(run), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, lock.Close())
}
