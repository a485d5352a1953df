package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.ValuePruner = (*Store)(nil)

// ValueKeys implements [store.ValuePruner].
func (s *Store) ValueKeys(ctx context.Context, after string, limit int) ([]string, error) {
	// A union merges the tiers as it reads them, where one query on all would sort them whole.
	var tiers []string
	for tier := range lastTier + 1 {
		tiers = append(tiers, fmt.Sprintf(`SELECT key FROM tiered WHERE tier = %d AND key > ?1`, tier))
	}
	return query(ctx, s, func(rows *sql.Rows, key *string) error { return rows.Scan(key) },
		strings.Join(tiers, ` UNION `)+` ORDER BY key LIMIT ?2`, []byte(after), limit)
}

// DeleteValues implements [store.ValuePruner].
func (s *Store) DeleteValues(ctx context.Context, keys []string, kind, newest string) error {
	w, gone := s.writer, make([]store.Value, len(keys))
	for i, key := range keys {
		gone[i].Key = key
	}
	return s.erase(ctx, func() error {
		var now string
		err := w.scan(`SELECT coalesce((SELECT id FROM runs WHERE kind = ? ORDER BY no DESC LIMIT 1), '')`, []any{kind}, &now)
		if err != nil || now != newest {
			return cmp.Or(err, store.ErrBusy)
		}
		return w.values(gone)
	})
}
