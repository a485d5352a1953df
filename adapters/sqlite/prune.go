package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.Pruner = (*Store)(nil)

// Delete implements [store.Pruner].
func (s *Store) Delete(ctx context.Context, run string, epoch int64, values store.Keys) error {
	w := s.writer
	err := s.erase(ctx, func() error {
		var no, latest int64
		switch err := w.scan(`SELECT no, epoch FROM runs WHERE id = ?`, []any{run}, &no, &latest); {
		case errors.Is(err, sql.ErrNoRows):
			return nil
		case err != nil:
			return err
		case latest != epoch:
			return &store.FencedError{Run: run, Epoch: epoch}
		}
		return w.delete(no, values)
	})
	if err == nil {
		// Whoever locks the old file after this finds the run gone. One that stays does no harm.
		_ = os.Remove(s.lockPath(run))
	}
	return err
}

// delete leaves the run's charges to Compact, since finding them reads all. The table
// days keeps their sums.
func (w *writer) delete(run int64, values store.Keys) error {
	for _, table := range []string{"definitions", "units", "counts", "records", "events", "cancels", "interrupts", "totals", "orders"} {
		if err := w.exec(`DELETE FROM `+table+` WHERE run = ?`, run); err != nil {
			return err
		}
	}
	from, to := values.Spans()
	for i := range from {
		if err := w.exec(`DELETE FROM tiered WHERE`+inAnyTier+`AND key >= ? AND key < ?`, from[i], to[i]); err != nil {
			return err
		}
	}
	return w.exec(`DELETE FROM runs WHERE no = ?`, run)
}

// erase commits a deletion that the next Compact must follow up.
func (s *Store) erase(ctx context.Context, body func() error) error {
	return s.upkeep(ctx, func() error {
		return s.writer.commit(func() error {
			if err := body(); err != nil {
				return err
			}
			return s.writer.exec(`DELETE FROM compacted`)
		})
	})
}

// Compact implements [store.Pruner]. It writes the file anew and empties the log,
// since deleted text lingers in both, even in pages that are still in use.
func (s *Store) Compact(ctx context.Context) error {
	w := s.writer
	return s.upkeep(ctx, func() error {
		var done bool
		if err := w.scan(`SELECT EXISTS (SELECT 1 FROM compacted)`, nil, &done); err != nil || done {
			return err
		}
		if err := w.commit(w.dropReplaced); err != nil {
			return err
		}
		if _, err := w.conn.ExecContext(ctx, `DELETE FROM charges WHERE run NOT IN (SELECT no FROM runs); VACUUM`); err != nil {
			return err
		}
		var blocked bool
		err := w.conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, new(int), new(int))
		if err != nil {
			return err
		}
		if blocked {
			return errors.New("another process kept reading it, so the old pages are still there")
		}
		return w.exec(`INSERT INTO compacted VALUES (1)`)
	})
}

func (s *Store) upkeepLock() string { return filepath.Join(s.lockDir(), "upkeep") }

// upkeep does work that may keep the database for longer than [busyWait]. Other
// writers see its lock, and go on waiting.
func (s *Store) upkeep(ctx context.Context, work func() error) error {
	// The mutex comes first, since a writer holds it while it waits for the lock.
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	lock := flock.New(s.upkeepLock())
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return explain(s.path, err)
	}
	return explain(s.path, errors.Join(work(), lock.Close()))
}

// awaitUpkeep returns once no process is at upkeep.
func awaitUpkeep(path string) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	_ = lock.RLock() // With no such file, there has been none.
	_ = lock.Close()
}
