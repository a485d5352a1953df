package postgres

import (
	"context"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.Pager = (*Store)(nil)

// RunPage implements [store.Pager].
func (s *Store) RunPage(ctx context.Context, f store.RunFilter) ([]store.Run, error) {
	return query(ctx, s, intoRun, runColumns+`NULL::bytea FROM runs
		WHERE no < CASE WHEN $1::text = '' THEN 1::bigint << 62 ELSE (SELECT no FROM runs WHERE id = $1) END
		AND parent IS NULL AND $2::text IN ('', kind) AND $3::text IN ('', status) ORDER BY no DESC LIMIT $4`,
		plain(f.After), plain(f.Kind), plain(string(f.Status)), f.Limit)
}

// UnitPage implements [store.Pager].
func (s *Store) UnitPage(ctx context.Context, run, after string, limit int) ([]store.Unit, error) {
	return query(ctx, s, intoUnit, unitsOfRun+`AND no > CASE WHEN $2::bytea = '' THEN 0 ELSE (SELECT no FROM units`+ofRun+`AND id = $2) END
		ORDER BY no LIMIT $3`, plain(run), []byte(after), limit)
}

// UnitCounts implements [store.Pager].
func (s *Store) UnitCounts(ctx context.Context, run string) (map[string]int, error) {
	return value[map[string]int](ctx, s, `SELECT coalesce(jsonb_object_agg(state, n), '{}')
		FROM (SELECT state, count(*) n FROM units`+ofRun+`GROUP BY state) counts`, plain(run))
}

// EventCount implements [store.Pager].
func (s *Store) EventCount(ctx context.Context, run string) (int64, error) {
	return value[int64](ctx, s, `SELECT events FROM runs WHERE id = $1`, plain(run))
}
