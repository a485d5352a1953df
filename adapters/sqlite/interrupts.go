package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Resolve implements [store.Store].
func (s *Store) Resolve(ctx context.Context, run string, r store.Resolution, events ...event.Event) (closed bool, err error) {
	no, err := s.number(ctx, run)
	if err != nil {
		return false, err
	}
	err = s.writer.transact(func() (err error) {
		if closed, err = s.writer.resolve(no, r); err != nil || !closed {
			return err
		}
		return errors.Join(s.writer.events(no, events), s.writer.wake(no))
	})
	return closed && err == nil, explain(s.path, err)
}

func (w *writer) resolve(run int64, r store.Resolution) (closed bool, err error) {
	err = w.scan(`UPDATE interrupts SET resolution = ? WHERE run = ? AND id = ? AND resolution IS NULL RETURNING 1`,
		[]any{blob(r.Body), run, r.ID}, &closed)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return closed, err
}

func (w *writer) interrupts(run int64, f store.Facts) error {
	for _, i := range f.Interrupts {
		if err := w.exec(`INSERT INTO interrupts VALUES (?, ?, ?, ?, NULL)`, run, i.ID, i.Unit, blob(i.Question)); err != nil {
			return err
		}
	}
	for _, r := range f.Resolutions {
		if _, err := w.resolve(run, r); err != nil {
			return err
		}
	}
	return nil
}

// Interrupts implements [store.Reader].
func (s *Store) Interrupts(ctx context.Context, run, id string) ([]store.Interrupt, error) {
	scan := func(rows *sql.Rows, i *store.Interrupt) error {
		return rows.Scan(&i.ID, &i.Unit, &i.Question, &i.Resolution)
	}
	const interrupts = `SELECT id, unit, question, resolution FROM interrupts` + ofRun
	if id == "" {
		return query(ctx, s, scan, interrupts+`ORDER BY rowid`, run)
	}
	return query(ctx, s, scan, interrupts+`AND id = ?`, run, id)
}

// OpenInterrupts implements [store.Reader].
func (s *Store) OpenInterrupts(ctx context.Context, run string) ([]store.InterruptRef, error) {
	scan := func(rows *sql.Rows, r *store.InterruptRef) error { return rows.Scan(&r.Run, &r.ID) }
	const open = `SELECT runs.id, i.id FROM interrupts i JOIN runs ON no = run WHERE resolution IS NULL `
	if run == "" {
		return query(ctx, s, scan, open+`ORDER BY i.rowid`)
	}
	return query(ctx, s, scan, open+`AND runs.id = ? ORDER BY i.rowid`, run)
}
