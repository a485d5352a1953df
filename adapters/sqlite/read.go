package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// ofRun selects the rows of the run whose id is the next argument.
const ofRun = ` WHERE run = (SELECT no FROM runs WHERE id = ?) `

// Run implements [store.Reader].
func (s *Store) Run(ctx context.Context, id string) (store.Run, error) {
	runs, err := query(ctx, s, s.scanRun, `SELECT id, kind, status, reason, cap, created_at, body
		FROM runs JOIN definitions ON run = no WHERE id = ?`, id)
	if err != nil {
		return store.Run{}, err
	}
	if len(runs) == 0 {
		return store.Run{}, store.ErrNoRun
	}
	return runs[0], nil
}

// Runs implements [store.Reader].
func (s *Store) Runs(ctx context.Context) ([]store.Run, error) {
	return query(ctx, s, s.scanRun, `SELECT id, kind, status, reason, cap, created_at, NULL FROM runs ORDER BY no DESC`)
}

func (s *Store) scanRun(rows *sql.Rows, r *store.Run) error {
	err := rows.Scan(&r.ID, &r.Kind, &r.Status, &r.Reason, &r.Cap, (*micros)(&r.CreatedAt), &r.Definition)
	if err == nil {
		r.Owned, err = s.owned(r.ID)
	}
	return err
}

// Units implements [store.Reader].
func (s *Store) Units(ctx context.Context, run string) ([]store.Unit, error) {
	return query(ctx, s, scanUnit, `SELECT id, state, reason, updated_at FROM units`+ofRun+`ORDER BY rowid`, run)
}

func scanUnit(rows *sql.Rows, u *store.Unit) error {
	return rows.Scan(&u.ID, &u.State, &u.Reason, (*micros)(&u.UpdatedAt))
}

// Records implements [store.Reader].
func (s *Store) Records(ctx context.Context, run, unit string) ([]store.Record, error) {
	text, args := `SELECT unit, key, phase, packed, body FROM records`+ofRun, []any{run}
	if unit != "" {
		text, args = text+`AND unit = ? `, append(args, unit)
	}
	rows, err := query(ctx, s, scanRecord, text+`ORDER BY rowid`, args...)
	if err != nil {
		return nil, err
	}
	records, err := unpackRecords(rows)
	return records, explain(s.path, err)
}

func scanRecord(rows *sql.Rows, r *packable) error {
	return rows.Scan(&r.Unit, &r.Key, &r.Phase, &r.packed, &r.Body)
}

// Events implements [store.Reader].
func (s *Store) Events(ctx context.Context, run string, from int64, limit int) ([][]byte, error) {
	rows, err := query(ctx, s, func(rows *sql.Rows, r *packable) error { return rows.Scan(&r.no, &r.packed, &r.Body) },
		`SELECT seq, packed, body FROM events`+ofRun+`AND seq >= ? ORDER BY seq LIMIT ?`, run, from, limit)
	var lines [][]byte
	for i := 0; i < len(rows) && len(lines) < limit; i++ {
		held, err := unpack(rows[i].Body, rows[i].packed)
		if err != nil {
			return nil, explain(s.path, err)
		}
		first := rows[i].no + 1 - int64(len(held))
		lines = append(lines, held[max(from-first, 0):]...)
	}
	return lines[:min(len(lines), max(limit, 0))], err
}

// Totals implements [store.Reader].
func (s *Store) Totals(ctx context.Context, run string) (store.Totals, error) {
	totals, err := query(ctx, s, func(rows *sql.Rows, t *store.Totals) error {
		u := &t.Usage
		return rows.Scan(&t.Reserved, &t.Spent, &t.Held, &u.Input, &u.CacheRead, &u.CacheWrite, &u.Output, &u.Reasoning)
	}, `SELECT reserved, spent, held, input, cache_read, cache_write, output, reasoning FROM totals`+ofRun, run)
	if len(totals) == 0 {
		return store.Totals{}, err
	}
	return totals[0], err
}

// Cancels implements [store.Reader].
func (s *Store) Cancels(ctx context.Context, run string) ([]store.Cancel, error) {
	return query(ctx, s, func(rows *sql.Rows, c *store.Cancel) error { return rows.Scan(&c.Unit, &c.Reason) },
		`SELECT unit, reason FROM cancels`+ofRun+`ORDER BY rowid`, run)
}

// number returns the key under which a run's rows are filed.
func (s *Store) number(ctx context.Context, run string) (no int64, err error) {
	err = s.readers.QueryRowContext(ctx, `SELECT no FROM runs WHERE id = ?`, run).Scan(&no)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, store.ErrNoRun
	}
	return no, explain(s.path, err)
}

// lookups holds the readers' queries, since to prepare one costs more than to run
// it. Their texts hold no values, so they are few. Closing the database frees them.
type lookups struct {
	mu     sync.Mutex
	byText map[string]*sql.Stmt
}

func (l *lookups) prepared(ctx context.Context, db *sql.DB, text string) (*sql.Stmt, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stmt, ok := l.byText[text]; ok {
		return stmt, nil
	}
	stmt, err := db.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	if l.byText == nil {
		l.byText = map[string]*sql.Stmt{}
	}
	l.byText[text] = stmt
	return stmt, nil
}

func query[T any](ctx context.Context, s *Store, scan func(*sql.Rows, *T) error, text string, args ...any) ([]T, error) {
	stmt, err := s.lookups.prepared(ctx, s.readers, text)
	if err != nil {
		return nil, explain(s.path, err)
	}
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return nil, explain(s.path, err)
	}
	all, err := collect(rows, scan)
	return all, explain(s.path, err)
}

func collect[T any](rows *sql.Rows, scan func(*sql.Rows, *T) error) ([]T, error) {
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := scan(rows, &one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// micros scans a stored time.
type micros time.Time

func (m *micros) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return errors.New("a time is not a whole number")
	}
	*m = micros(time.UnixMicro(n).UTC())
	return nil
}
