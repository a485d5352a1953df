package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// Record implements [meter.Store].
func (s *Store) Record(_ context.Context, b meter.Batch) error {
	w := s.writer
	return explain(s.path, w.transact(func() error {
		err := w.scan(`INSERT INTO batches VALUES (?, ?) ON CONFLICT DO UPDATE SET seq = excluded.seq WHERE excluded.seq > seq RETURNING 1`,
			[]any{b.Writer, b.Seq}, new(int))
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, r := range b.Refunds {
			if err := w.exec(`UPDATE allowances SET drawn = drawn - ? WHERE key = ? AND measure = ? AND span = ?`,
				r.Amount, r.Key, string(r.Measure), r.Window); err != nil {
				return err
			}
		}
		return w.requests(b.Requests)
	}))
}

func (w *writer) requests(requests []meter.Request) error {
	for i := range requests {
		r, u := &requests[i], &requests[i].Usage
		if err := w.exec(`INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			r.At.UnixMicro(), r.Key, r.Group, r.Model, int64(r.Status), string(r.Failure), r.Latency.Microseconds(),
			u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, int64(r.Spent), int64(r.Held)); err != nil {
			return err
		}
	}
	return nil
}

// Usage implements [meter.Store].
func (s *Store) Usage(ctx context.Context, since time.Time) ([]meter.Line, error) {
	return s.lines(ctx, since, `key, model, count(*), sum(failure != ''), sum(held) FROM requests`)
}

// Charges implements [meter.Store].
func (s *Store) Charges(ctx context.Context, since time.Time) ([]meter.Line, error) {
	return s.lines(ctx, since, `'' AS key, model, 0, 0, sum(held + reserved) FROM charges`)
}

// lines sums a table by day, key and model. Rest gives the columns in which the tables differ.
func (s *Store) lines(ctx context.Context, since time.Time, rest string) ([]meter.Line, error) {
	return query(ctx, s, func(rows *sql.Rows, l *meter.Line) error {
		u := &l.Usage
		return rows.Scan(&l.Day, &u.Input, &u.CacheRead, &u.CacheWrite, &u.Output, &u.Reasoning, &l.Spent, &l.Key, &l.Model, &l.Requests, &l.Failed, &l.Held)
	}, `SELECT date(at / 1000000, 'unixepoch') AS day, sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning), sum(spent), `+
		rest+` WHERE at >= ? GROUP BY day, key, model ORDER BY day, key, model`, since.UnixMicro())
}
