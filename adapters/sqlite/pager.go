package sqlite

import (
	"context"
	"database/sql"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.Pager = (*Store)(nil)

// RunPage implements [store.Pager].
func (s *Store) RunPage(ctx context.Context, f store.RunFilter) ([]store.Run, error) {
	return query(ctx, s, s.scanRun, `SELECT id, kind, status, reason, cap, created_at, NULL FROM runs
		WHERE no < iif(?1 = '', 1 << 62, (SELECT no FROM runs WHERE id = ?1)) AND ?2 IN ('', kind) AND ?3 IN ('', status)
		ORDER BY no DESC LIMIT ?4`, f.After, f.Kind, string(f.Status), f.Limit)
}

// UnitPage implements [store.Pager].
func (s *Store) UnitPage(ctx context.Context, run, after string, limit int) ([]store.Unit, error) {
	return query(ctx, s, scanUnit, `SELECT id, state, reason, updated_at FROM units u`+ofRun+
		`AND rowid > iif(?2 = '', 0, (SELECT rowid FROM units WHERE run = u.run AND id = ?2)) ORDER BY rowid LIMIT ?3`, run, after, limit)
}

// UnitCounts implements [store.Pager].
func (s *Store) UnitCounts(ctx context.Context, run string) (map[string]int, error) {
	counts := map[string]int{}
	_, err := query(ctx, s, func(rows *sql.Rows, state *string) error {
		var n int
		err := rows.Scan(state, &n)
		counts[*state] = n
		return err
	}, `SELECT state, count(*) FROM units`+ofRun+`GROUP BY state`, run)
	return counts, err
}

// EventCount implements [store.Pager].
func (s *Store) EventCount(ctx context.Context, run string) (n int64, err error) {
	err = s.readers.QueryRowContext(ctx, `SELECT coalesce(max(seq) + 1, 0) FROM events`+ofRun, run).Scan(&n)
	return n, explain(s.path, err)
}
