package sqlite

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.ValuePruner = (*Store)(nil)

// ValueKeys implements [store.ValuePruner].
func (s *Store) ValueKeys(ctx context.Context, after string, limit int) ([]string, error) {
	return query(ctx, s, func(rows *sql.Rows, key *string) error { return rows.Scan(key) },
		`SELECT key FROM kept WHERE key > ? ORDER BY key LIMIT ?`, []byte(after), limit)
}

// DeleteValues implements [store.ValuePruner].
func (s *Store) DeleteValues(ctx context.Context, keys []string, kind, newest string) error {
	w, gone := s.writer, make([]store.Value, len(keys))
	for i, key := range keys {
		gone[i].Key = key
	}
	return s.upkeep(ctx, func() error {
		return w.commit(func() error {
			var now string
			err := w.scan(`SELECT coalesce((SELECT id FROM runs WHERE kind = ? ORDER BY no DESC LIMIT 1), '')`, []any{kind}, &now)
			if err != nil || now != newest {
				return cmp.Or(err, store.ErrBusy)
			}
			return w.values(gone)
		})
	})
}
