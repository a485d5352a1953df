package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

func (w *writer) values(values []store.Value) (err error) {
	for _, v := range values {
		if v.Body == nil {
			err = w.exec(`DELETE FROM tiered WHERE`+inAnyTier+`AND key = ?`, []byte(v.Key))
		} else {
			err = w.keep([]byte(v.Key), v.Body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lookupSize is how many keys one query looks up. Each query takes a read lock,
// which costs more than a lookup.
const lookupSize = 64

// Values implements [store.Reader].
func (s *Store) Values(ctx context.Context, keys ...string) ([][]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A lookup is short, and watching a context would cost a goroutine for each.
	ctx = context.WithoutCancel(ctx)
	bodies := make([][]byte, len(keys))
	for from := 0; from < len(keys); from += lookupSize {
		to := min(from+lookupSize, len(keys))
		if err := s.lookUp(ctx, keys[from:to], bodies[from:to]); err != nil {
			return nil, explain(s.path, err)
		}
	}
	return bodies, nil
}

func (s *Store) lookUp(ctx context.Context, keys []string, bodies [][]byte) error {
	stmt, err := s.lookups.prepared(ctx, s.readers, `SELECT key, body FROM tiered JOIN bodies USING (no)
		WHERE`+inAnyTier+`AND key IN (?`+strings.Repeat(", ?", len(keys)-1)+`) ORDER BY tier`)
	if err != nil {
		return err
	}
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = []byte(key)
	}
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var key sql.RawBytes
	for err == nil && rows.Next() {
		var body []byte
		err = rows.Scan(&key, &body)
		for i := range keys {
			if keys[i] == string(key) && bodies[i] == nil {
				bodies[i] = blob(body)
			}
		}
	}
	return errors.Join(err, rows.Err())
}
