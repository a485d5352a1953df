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
		if err := w.requests(b.Requests); err != nil {
			return err
		}
		return w.addToDays(b.Requests)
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

const day = 24 * time.Hour

func (w *writer) addToDays(requests []meter.Request) error {
	type group struct {
		start      int64
		key, model string
	}
	sums := map[group]meter.Line{}
	for i := range requests {
		r := &requests[i]
		g := group{r.At.Truncate(day).UnixMicro(), r.Key, r.Model}
		l := sums[g]
		if r.Failure != "" {
			l.Failed++
		}
		l.Requests, l.Usage, l.Spent, l.Held = l.Requests+1, l.Usage.Plus(r.Usage), l.Spent+r.Spent, l.Held+r.Held
		sums[g] = l
	}
	for g, l := range sums {
		u := &l.Usage
		if err := w.exec(`INSERT INTO days VALUES (1, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT DO UPDATE SET
			requests = requests + ?4, failed = failed + ?5, spent = spent + ?6, held = held + ?7, input = input + ?8,
			cache_read = cache_read + ?9, cache_write = cache_write + ?10, output = output + ?11, reasoning = reasoning + ?12`,
			g.start, g.key, g.model, l.Requests, l.Failed, int64(l.Spent), int64(l.Held),
			u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning); err != nil {
			return err
		}
	}
	return nil
}

// Usage implements [meter.Store].
func (s *Store) Usage(ctx context.Context, since time.Time) ([]meter.Line, error) {
	return s.lines(ctx, true, since)
}

// Charges implements [meter.Store].
func (s *Store) Charges(ctx context.Context, since time.Time) ([]meter.Line, error) {
	return s.lines(ctx, false, since)
}

func (s *Store) lines(ctx context.Context, served bool, since time.Time) ([]meter.Line, error) {
	return query(ctx, s, func(rows *sql.Rows, l *meter.Line) error {
		u := &l.Usage
		return rows.Scan(&l.Day, &l.Key, &l.Model, &l.Requests, &l.Failed, &l.Spent, &l.Held, &u.Input, &u.CacheRead, &u.CacheWrite, &u.Output, &u.Reasoning)
	}, `SELECT date(start / 1000000, 'unixepoch'), key, model, requests, failed, spent, held, input, cache_read, cache_write, output, reasoning
		FROM days WHERE served = ? AND start >= ? ORDER BY start, key, model`, served, since.Truncate(day).UnixMicro())
}
