package sqlite

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.Pager = (*Store)(nil)

// RunPage implements [store.Pager].
func (s *Store) RunPage(ctx context.Context, f store.RunFilter) ([]store.Run, error) {
	text := `SELECT id, kind, status, reason, cap, created_at, NULL FROM runs
		WHERE no < iif(?1 = '', 1 << 62, (SELECT no FROM runs WHERE id = ?1)) `
	if f.Kind != "" { // Only a plain comparison can use an index.
		text += `AND kind = ?2 `
	}
	if f.Status != "" {
		text += `AND status = ?3 `
	}
	return query(ctx, s, s.scanRun, text+`ORDER BY no DESC LIMIT ?4`, f.After, f.Kind, string(f.Status), f.Limit)
}

// RunHead implements [store.Pager].
func (s *Store) RunHead(ctx context.Context, id string) (store.Run, error) {
	runs, err := query(ctx, s, s.scanRun, `SELECT id, kind, status, reason, cap, created_at, NULL FROM runs WHERE id = ?`, id)
	if len(runs) == 0 {
		return store.Run{}, cmp.Or(err, store.ErrNoRun)
	}
	return runs[0], err
}

// UnitPage implements [store.Pager].
func (s *Store) UnitPage(ctx context.Context, run string, f store.UnitFilter) ([]store.Unit, error) {
	text := `SELECT id, state, reason, updated_at FROM units u` + ofRun + `AND ?2 IN ('', state)
		AND rowid > iif(?3 = '', 0, (SELECT rowid FROM units WHERE run = u.run AND id = ?3)) `
	if f.ID != "" {
		text += `AND id = ?4 `
	}
	return query(ctx, s, scanUnit, text+`ORDER BY rowid LIMIT ?5`, run, f.State, f.After, f.ID, f.Limit)
}

// UnitCounts implements [store.Pager].
func (s *Store) UnitCounts(ctx context.Context, run string) (map[string]int, error) {
	counts := map[string]int{}
	_, err := query(ctx, s, func(rows *sql.Rows, state *string) error {
		var n int
		err := rows.Scan(state, &n)
		counts[*state] = n
		return err
	}, `SELECT state, units FROM counts`+ofRun+`AND units > 0`, run)
	return counts, err
}

// EventCount implements [store.Pager].
func (s *Store) EventCount(ctx context.Context, run string) (n int64, err error) {
	err = s.readers.QueryRowContext(ctx, `SELECT coalesce(max(seq) + 1, 0) FROM events`+ofRun, run).Scan(&n)
	return n, explain(s.path, err)
}

// LastRecords implements [store.Pager]. It reaches back far enough to have the start
// of any pack that the last n lie in.
func (s *Store) LastRecords(ctx context.Context, run, unit string, n int) ([]store.Record, error) {
	const (
		ofUnit = ` FROM records WHERE run = (SELECT no FROM runs WHERE id = ?1) AND unit = ?2 `
		// A long journal is mostly packs, so this spares sorting nearly all of it.
		enoughPacks = `SELECT no FROM (SELECT rowid no, sum(packed) OVER (ORDER BY rowid DESC) held` + ofUnit + `AND packed > 0) WHERE held >= ?3`
	)
	rows, err := query(ctx, s, scanRecord, `SELECT unit, key, phase, packed, body FROM records WHERE rowid IN (
		SELECT rowid`+ofUnit+`AND rowid >= coalesce((`+enoughPacks+`), 0) ORDER BY rowid DESC LIMIT ?4) ORDER BY rowid`, run, unit, n, n+packLimit)
	if err != nil {
		return nil, err
	}
	start := max(len(rows)-n, 0)
	for start > 0 && rows[start].packed == continued {
		start--
	}
	records, err := unpackRecords(rows[start:])
	return records[max(len(records)-n, 0):], explain(s.path, err)
}
