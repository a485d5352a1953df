package postgres

import (
	"context"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

const (
	// ofRun selects the rows of the run whose id is the first argument.
	ofRun      = ` WHERE run = (SELECT no FROM runs WHERE id = $1) `
	runColumns = `SELECT id, kind, status, reason, cap, created_at, lease_until >= now(), `
)

func intoRun(r *store.Run) []any {
	return []any{&r.ID, &r.Kind, (*string)(&r.Status), (*text)(&r.Reason), (*int64)(&r.Cap), (*utc)(&r.CreatedAt), &r.Owned, &r.Definition}
}

// Run implements [store.Reader].
func (s *Store) Run(ctx context.Context, id string) (store.Run, error) {
	runs, err := query(ctx, s, intoRun, runColumns+`definition FROM runs WHERE id = $1`, plain(id))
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
	return query(ctx, s, intoRun, runColumns+`NULL::bytea FROM runs WHERE parent IS NULL ORDER BY no DESC`)
}

// Units implements [store.Reader].
func (s *Store) Units(ctx context.Context, run string) ([]store.Unit, error) {
	return query(ctx, s, intoUnit, unitsOfRun+`ORDER BY no`, plain(run))
}

const unitsOfRun = `SELECT id, state, reason, updated_at FROM units` + ofRun

func intoUnit(u *store.Unit) []any {
	return []any{(*text)(&u.ID), &u.State, (*text)(&u.Reason), (*utc)(&u.UpdatedAt)}
}

// Records implements [store.Reader].
func (s *Store) Records(ctx context.Context, run, unit string) ([]store.Record, error) {
	sql, args := `SELECT unit, key, phase, body FROM records`+ofRun, []any{plain(run)}
	if unit != "" {
		sql, args = sql+`AND unit = $2 `, append(args, []byte(unit))
	}
	return query(ctx, s, intoRecord, sql+`ORDER BY no`, args...)
}

func intoRecord(r *store.Record) []any {
	return []any{(*text)(&r.Unit), (*text)(&r.Key), (*int)(&r.Phase), &r.Body}
}

// Events implements [store.Reader].
func (s *Store) Events(ctx context.Context, run string, from int64, limit int) ([][]byte, error) {
	lines, err := query(ctx, s, func(line *[]byte) []any { return []any{line} },
		`SELECT body FROM events`+ofRun+`AND seq >= $2 ORDER BY seq LIMIT $3`, plain(run), from, max(limit, 0))
	for i, line := range lines {
		e, err := event.Parse(line)
		if err == nil {
			e.Seq = max(from, 0) + int64(i)
			lines[i], err = e.Marshal()
		}
		if err != nil {
			return nil, s.explain(err)
		}
	}
	return lines, err
}

// Totals implements [store.Reader].
func (s *Store) Totals(ctx context.Context, run string) (store.Totals, error) {
	totals, err := query(ctx, s, func(t *store.Totals) []any {
		u := &t.Usage
		return []any{(*int64)(&t.Reserved), (*int64)(&t.Spent), (*int64)(&t.Held), &u.Input, &u.CacheRead, &u.CacheWrite, &u.Output, &u.Reasoning}
	}, `SELECT sum(reserved * (run = r.no)::int), sum(spent), sum(held + reserved * (run <> r.no)::int),
			sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
		FROM runs r JOIN totals ON run = ANY (r.no || ARRAY(SELECT no FROM runs WHERE parent = r.no))
		WHERE id = $1 GROUP BY r.no`, plain(run))
	if len(totals) == 0 {
		return store.Totals{}, err
	}
	return totals[0], err
}

// Interrupts implements [store.Reader].
func (s *Store) Interrupts(ctx context.Context, run, id string) ([]store.Interrupt, error) {
	sql, args := `SELECT id, unit, question, resolution FROM interrupts`+ofRun, []any{plain(run)}
	if id != "" {
		sql, args = sql+`AND id = $2 `, append(args, []byte(id))
	}
	return query(ctx, s, func(i *store.Interrupt) []any {
		return []any{(*text)(&i.ID), (*text)(&i.Unit), &i.Question, &i.Resolution}
	}, sql+`ORDER BY no`, args...)
}

// OpenInterrupts implements [store.Reader].
func (s *Store) OpenInterrupts(ctx context.Context, run string) ([]store.InterruptRef, error) {
	sql, args := `SELECT r.id, i.id FROM interrupts i JOIN runs r ON r.no = run WHERE resolution IS NULL `, []any(nil)
	if run != "" {
		sql, args = sql+`AND r.id = $1 `, []any{plain(run)}
	}
	return query(ctx, s, func(r *store.InterruptRef) []any { return []any{&r.Run, (*text)(&r.ID)} }, sql+`ORDER BY i.no`, args...)
}

// Values implements [store.Reader].
func (s *Store) Values(ctx context.Context, keys ...string) ([][]byte, error) {
	if len(keys) == 0 {
		return nil, ctx.Err()
	}
	return query(ctx, s, func(body *[]byte) []any { return []any{body} },
		`SELECT (SELECT body FROM kept WHERE key = k) FROM unnest($1::bytea[]) WITH ORDINALITY wanted (k, n) ORDER BY n`, blobs(keys))
}
