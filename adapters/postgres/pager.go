package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.Pager = (*Store)(nil)

// RunPage implements [store.Pager].
func (s *Store) RunPage(ctx context.Context, f store.RunFilter) ([]store.Run, error) {
	sql, args := runColumns+`NULL::bytea FROM runs WHERE parent IS NULL
		AND no < CASE WHEN $1::text = '' THEN 1::bigint << 62 ELSE (SELECT no FROM runs WHERE id = $1) END `, []any{plain(f.After), f.Limit}
	for _, filter := range [][2]string{{"kind", f.Kind}, {"status", string(f.Status)}} {
		if filter[1] != "" { // Only a plain comparison can use an index.
			args = append(args, plain(filter[1]))
			sql += fmt.Sprintf(`AND %s = $%d `, filter[0], len(args))
		}
	}
	return query(ctx, s, intoRun, sql+`ORDER BY no DESC LIMIT $2`, args...)
}

// RunHead implements [store.Pager].
func (s *Store) RunHead(ctx context.Context, id string) (store.Run, error) {
	runs, err := query(ctx, s, intoRun, runColumns+`NULL::bytea FROM runs WHERE id = $1`, plain(id))
	if len(runs) == 0 {
		return store.Run{}, cmp.Or(err, store.ErrNoRun)
	}
	return runs[0], err
}

// UnitPage implements [store.Pager].
func (s *Store) UnitPage(ctx context.Context, run string, f store.UnitFilter) ([]store.Unit, error) {
	sql := unitsOfRun + `AND $2::text IN ('', state) AND no > CASE WHEN $3::bytea = '' THEN 0 ELSE (SELECT no FROM units` + ofRun + `AND id = $3) END `
	args := []any{plain(run), plain(f.State), []byte(f.After), f.Limit}
	if f.ID != "" {
		sql, args = sql+`AND id = $5 `, append(args, []byte(f.ID))
	}
	return query(ctx, s, intoUnit, sql+`ORDER BY no LIMIT $4`, args...)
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

// LastRecords implements [store.Pager].
func (s *Store) LastRecords(ctx context.Context, run, unit string, n int) ([]store.Record, error) {
	return query(ctx, s, intoRecord, `SELECT unit, key, phase, body
		FROM (SELECT * FROM records`+ofRun+`AND unit = $2 ORDER BY no DESC LIMIT $3) latest ORDER BY no`, plain(run), []byte(unit), n)
}
