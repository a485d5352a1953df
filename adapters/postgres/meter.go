package postgres

import (
	"context"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// A client is waiting for the front door, so what it reads and writes fails in an outage and does not wait.

var _ meter.Store = (*Store)(nil)

// AddKey implements [meter.Store].
func (s *Store) AddKey(ctx context.Context, k meter.Key) error {
	return s.change(ctx, meter.ErrKeyExists, `INSERT INTO access_keys VALUES ($2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING RETURNING remember($1)`,
		k.Name, k.Hash[:], k.Groups, k.RequestsPerMinute, k.TokensPerMinute, int64(k.Cap), string(k.Period), k.CreatedAt)
}

// RevokeKey implements [meter.Store].
func (s *Store) RevokeKey(ctx context.Context, name string, at time.Time) error {
	return s.change(ctx, meter.ErrNoKey, `UPDATE access_keys SET revoked_at = coalesce(revoked_at, $3) WHERE name = $2 RETURNING remember($1)`, plain(name), at)
}

// Keys implements [meter.Store].
func (s *Store) Keys(ctx context.Context) ([]meter.Key, error) {
	keys, err := queryOnce(ctx, s, func(k *meter.Key) []any {
		return []any{
			&k.Name, (*digest)(&k.Hash), &k.Groups, &k.RequestsPerMinute, &k.TokensPerMinute, (*int64)(&k.Cap), (*string)(&k.Period),
			(*utc)(&k.CreatedAt), (*utc)(&k.RevokedAt),
		}
	}, `SELECT name, hash, groups, requests_per_minute, tokens_per_minute, cap, period, created_at, revoked_at FROM access_keys ORDER BY name`)
	return keys, s.explain(err)
}

// Draw implements [meter.Store].
func (s *Store) Draw(ctx context.Context, d meter.Draw) (taken, left int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT * FROM draw($1, $2, $3, $4, $5, $6)`,
		d.Key, string(d.Measure), d.Window, d.Limit, d.Least, d.Most).Scan(&taken, &left)
	return taken, left, s.explain(err)
}

// Record implements [meter.Store].
func (s *Store) Record(ctx context.Context, b meter.Batch) error {
	var (
		keys, measures   []string
		windows, amounts []int64
	)
	for _, r := range b.Refunds {
		keys, measures = append(keys, r.Key), append(measures, string(r.Measure))
		windows, amounts = append(windows, r.Window), append(amounts, r.Amount)
	}
	var (
		times   []time.Time
		words   []string
		numbers []int64
	)
	for i := range b.Requests {
		r, u := &b.Requests[i], &b.Requests[i].Usage
		times, words = append(times, r.At), append(words, r.Key, r.Group, r.Model, string(r.Failure))
		numbers = append(numbers, int64(r.Status), r.Latency.Microseconds(),
			u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, int64(r.Spent), int64(r.Held))
	}
	_, err := s.pool.Exec(ctx, `WITH fresh AS (
			INSERT INTO batches VALUES ($1, $2) ON CONFLICT (writer) DO UPDATE SET seq = $2 WHERE batches.seq < $2 RETURNING 1),
		refunded AS (
			UPDATE allowances a SET drawn = drawn - r.amount FROM fresh, (SELECT key, measure, span, sum(amount) amount
				FROM unnest($3::text[], $4::text[], $5::bigint[], $6::bigint[]) r (key, measure, span, amount) GROUP BY 1, 2, 3) r
			WHERE (a.key, a.measure, a.span) = (r.key, r.measure, r.span))
		INSERT INTO requests
		SELECT at, w[1], w[2], w[3], v[9*n-8], w[4], v[9*n-7], v[9*n-6], v[9*n-5], v[9*n-4], v[9*n-3], v[9*n-2], v[9*n-1], v[9*n]
		FROM fresh, (SELECT $9::bigint[] v) numbers, unnest($7::timestamptz[]) WITH ORDINALITY t (at, n) JOIN (
			SELECT (i + 3) / 4 n, array_agg(word ORDER BY i) w FROM unnest($8::text[]) WITH ORDINALITY words (word, i) GROUP BY 1) words USING (n)`,
		b.Writer, b.Seq, keys, measures, windows, amounts, times, words, numbers)
	return s.explain(err)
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
	return query(ctx, s, func(l *meter.Line) []any {
		u := &l.Usage
		return []any{
			&l.Day, &l.Key, (*text)(&l.Model), &l.Requests, &l.Failed, (*int64)(&l.Spent), (*int64)(&l.Held),
			&u.Input, &u.CacheRead, &u.CacheWrite, &u.Output, &u.Reasoning,
		}
	}, `SELECT to_char(start AT TIME ZONE 'UTC', 'YYYY-MM-DD'), key, model, sum(requests), sum(failed), sum(spent), sum(held),
			sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
		FROM days WHERE served = $1 AND start >= $2 GROUP BY start, key, model ORDER BY start, key, model`, served, since.Truncate(24*time.Hour))
}
