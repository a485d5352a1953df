package sqlite

import (
	"compress/flate"
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Append implements [store.Store].
func (s *Store) Append(_ context.Context, batch []store.Write) error {
	w := s.writer
	return explain(s.path, w.transact(func() error {
		type owner struct {
			run   string
			epoch int64
		}
		numbers := map[owner]int64{}
		for _, write := range batch {
			by := owner{write.Run, write.Epoch}
			no, checked := numbers[by]
			if !checked {
				err := w.scan(`SELECT no FROM runs WHERE id = ? AND epoch = ?`, []any{by.run, by.epoch}, &no)
				if errors.Is(err, sql.ErrNoRows) {
					return &store.FencedError{Run: by.run, Epoch: by.epoch}
				}
				if err != nil {
					return err
				}
				numbers[by] = no
			}
			if err := w.facts(no, write.Facts); err != nil {
				return err
			}
		}
		return nil
	}))
}

// Cancel implements [store.Store].
func (s *Store) Cancel(ctx context.Context, run string, cancel store.Cancel) error {
	no, err := s.number(ctx, run)
	if err != nil {
		return err
	}
	return explain(s.path, s.writer.transact(func() error {
		return errors.Join(s.writer.exec(`INSERT INTO cancels VALUES (?, ?, ?)`, no, cancel.Unit, cancel.Reason), s.writer.wake(no))
	}))
}

// writer is the process's one writing connection, with its statements prepared
// once. It takes no context: a commit is short, and a result that has been paid
// for must be recorded even when its run is being stopped.
type writer struct {
	mu    sync.Mutex
	conn  *sql.Conn
	stmts map[string]*sql.Stmt
	// upkeepLock is the file that [Store.upkeep] holds.
	upkeepLock string
	// compressor is large, so it is made when first needed and then kept.
	compressor *flate.Writer
}

func newWriter(ctx context.Context, db *sql.DB, upkeepLock string) (*writer, error) {
	conn, err := db.Conn(ctx)
	return &writer{conn: conn, stmts: map[string]*sql.Stmt{}, upkeepLock: upkeepLock}, err
}

func (w *writer) transact(body func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.commit(body)
	if isBusy(err) {
		awaitUpkeep(w.upkeepLock)
		err = w.commit(body)
	}
	return err
}

// commit is transact for a caller that holds the mutex. Only its start can find the database busy.
func (w *writer) commit(body func() error) error {
	if err := w.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := body()
	if err == nil {
		err = w.exec("COMMIT")
	}
	if err != nil {
		_ = w.exec("ROLLBACK") // After some errors SQLite has already done it.
	}
	return err
}

func (w *writer) facts(run int64, f store.Facts) error {
	for _, r := range f.Records {
		if err := w.exec(`INSERT INTO records VALUES (?, ?, ?, ?, 0, ?)`, run, r.Unit, r.Key, int64(r.Phase), blob(r.Body)); err != nil {
			return err
		}
	}
	for _, u := range f.Units {
		if err := w.exec(`INSERT INTO units VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
			SET state = excluded.state, reason = excluded.reason, updated_at = excluded.updated_at`,
			run, u.ID, u.State, u.Reason, u.UpdatedAt.UnixMicro()); err != nil {
			return err
		}
	}
	for _, c := range f.Charges {
		u := c.Usage
		if err := w.exec(`INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			run, c.Unit, c.Model, c.At.UnixMicro(), int64(c.Reserved), int64(c.Spent), int64(c.Held),
			u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning); err != nil {
			return err
		}
	}
	if s := f.Standing; s != nil {
		if err := w.exec(`UPDATE runs SET status = ?, reason = ?, cap = ? WHERE no = ?`,
			string(s.Status), s.Reason, int64(s.Cap), run); err != nil {
			return err
		}
	}
	if err := w.values(f.Values); err != nil {
		return err
	}
	if err := w.interrupts(run, f); err != nil {
		return err
	}
	if err := w.events(run, f.Events); err != nil || f.Pack == "" {
		return err
	}
	return w.pack(run, f.Pack)
}

func (w *writer) events(run int64, events []event.Event) error {
	if len(events) == 0 {
		return nil
	}
	var next int64
	if err := w.scan(`SELECT coalesce(max(seq) + 1, 0) FROM events WHERE run = ?`, []any{run}, &next); err != nil {
		return err
	}
	for i, e := range events {
		e.Seq = next + int64(i)
		line, err := e.Marshal()
		if err != nil {
			return err
		}
		if err := w.exec(`INSERT INTO events VALUES (?, ?, 0, ?)`, run, e.Seq, line); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) exec(query string, args ...any) error {
	stmt, err := w.prepared(query)
	if err == nil {
		_, err = stmt.ExecContext(context.Background(), args...)
	}
	return err
}

// insert returns the rowid of the row that it adds.
func (w *writer) insert(query string, args ...any) (int64, error) {
	stmt, err := w.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (w *writer) scan(query string, args []any, into ...any) error {
	stmt, err := w.prepared(query)
	if err != nil {
		return err
	}
	return stmt.QueryRowContext(context.Background(), args...).Scan(into...)
}

func (w *writer) prepared(query string) (*sql.Stmt, error) {
	if stmt, ok := w.stmts[query]; ok {
		return stmt, nil
	}
	stmt, err := w.conn.PrepareContext(context.Background(), query)
	if err == nil {
		w.stmts[query] = stmt
	}
	return stmt, err
}

func (w *writer) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var errs []error
	for _, stmt := range w.stmts {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, w.conn.Close())...)
}

// blob keeps a nil slice from being stored as NULL.
func blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
