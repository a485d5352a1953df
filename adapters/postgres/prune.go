package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var (
	_ store.Pruner      = (*Store)(nil)
	_ store.ValuePruner = (*Store)(nil)
)

// family selects the run whose id is the first argument, and its shares.
const family = ` FROM runs WHERE no = ANY (ARRAY(SELECT no FROM runs WHERE id = $1
	UNION SELECT no FROM runs WHERE parent = (SELECT no FROM runs WHERE id = $1))) `

// deleteRun returns whether the run went, whether it is fenced, and whether a share is at work.
// It leaves the charges to Compact, since finding them reads all. The table days keeps their sums.
const deleteRun = `WITH found AS (SELECT no, id, epoch, lease_until` + family + `),
	obstacles AS (SELECT coalesce(bool_or(id = $1 AND epoch <> $2), false) fenced,
		coalesce(bool_or(id <> $1 AND lease_until >= now()), false) busy FROM found),
	doomed AS (SELECT array_agg(no) nos FROM found, obstacles WHERE NOT fenced AND NOT busy),
	u AS (DELETE FROM units USING doomed WHERE run = ANY (nos)),
	r AS (DELETE FROM records USING doomed WHERE run = ANY (nos)),
	e AS (DELETE FROM events USING doomed WHERE run = ANY (nos)),
	c AS (DELETE FROM cancels USING doomed WHERE run = ANY (nos)),
	i AS (DELETE FROM interrupts USING doomed WHERE run = ANY (nos)),
	t AS (DELETE FROM totals USING doomed WHERE run = ANY (nos)),
	o AS (DELETE FROM orders USING doomed WHERE run = ANY (nos)),
	k AS (DELETE FROM kept USING doomed, unnest($3::bytea[], $4::bytea[]) span (first, past)
		WHERE nos IS NOT NULL AND key >= first AND key < past),
	d AS (DELETE FROM runs USING doomed WHERE no = ANY (nos))
	SELECT CASE WHEN nos IS NULL THEN false ELSE remember($5) END, fenced, busy FROM doomed, obstacles`

// Delete implements [store.Pruner].
func (s *Store) Delete(ctx context.Context, run string, epoch int64, values store.Keys) error {
	var fenced, busy bool
	from, to := values.Spans()
	deleted, err := s.once(ctx, func(ctx context.Context, mark string) (deleted bool, err error) {
		// A batch is one transaction. Its second statement sees all that the first waited for.
		var batch pgx.Batch
		batch.Queue(`SELECT`+family+`ORDER BY id FOR UPDATE`, plain(run))
		batch.Queue(deleteRun, plain(run), epoch, from, to, mark).QueryRow(func(row pgx.Row) error { return row.Scan(&deleted, &fenced, &busy) })
		err = s.pool.SendBatch(ctx, &batch).Close()
		return deleted, err
	})
	switch {
	case err != nil || deleted:
		return err
	case fenced:
		return s.explain(owner{run, epoch}.fenced())
	case busy:
		return store.ErrBusy
	}
	return nil
}

// ValueKeys implements [store.ValuePruner].
func (s *Store) ValueKeys(ctx context.Context, after string, limit int) ([]string, error) {
	return query(ctx, s, func(key *string) []any { return []any{(*text)(key)} },
		`SELECT key FROM kept WHERE key > $1 ORDER BY key LIMIT $2`, []byte(after), limit)
}

// DeleteValues implements [store.ValuePruner].
func (s *Store) DeleteValues(ctx context.Context, keys []string, kind, newest string) error {
	deleted, err := s.once(ctx, func(ctx context.Context, mark string) (deleted bool, err error) {
		var batch pgx.Batch
		batch.Queue(`SELECT pg_advisory_xact_lock(2, hashtext($1))`, kind) // create_run shares it.
		batch.Queue(`WITH seen AS (
				SELECT coalesce((SELECT id FROM runs WHERE kind = $2 AND parent IS NULL ORDER BY no DESC LIMIT 1), '') = $3 same),
			gone AS (DELETE FROM kept USING seen WHERE same AND key = ANY ($4))
			SELECT CASE WHEN same THEN remember($1) ELSE false END FROM seen`,
			mark, kind, newest, blobs(keys)).QueryRow(func(row pgx.Row) error { return row.Scan(&deleted) })
		err = s.pool.SendBatch(ctx, &batch).Close()
		return deleted, err
	})
	if err == nil && !deleted {
		return store.ErrBusy
	}
	return err
}

// Compact implements [store.Pruner]. The space goes to later runs, and mostly not
// back to the system: that would lock every worker out for longer than its lease.
func (s *Store) Compact(ctx context.Context) error {
	return s.persist(ctx, func(ctx context.Context) error {
		// No write is tried for anywhere near a week.
		_, err := s.pool.Exec(ctx, `DELETE FROM charges WHERE NOT EXISTS (SELECT FROM runs WHERE no = run);
			DELETE FROM past_writes WHERE at < now() - interval '1 week'`)
		if err == nil {
			_, err = s.pool.Exec(ctx, `VACUUM runs, units, records, events, cancels, interrupts, totals, orders, kept, charges`)
		}
		return err
	})
}
