package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

var _ meter.Store = (*Store)(nil)

// AddKey implements [meter.Store].
func (s *Store) AddKey(_ context.Context, k meter.Key) error {
	groups, err := json.Marshal(k.Groups)
	if err != nil {
		return err
	}
	return s.changeKey(meter.ErrKeyExists, `INSERT INTO access_keys VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO NOTHING RETURNING 1`,
		k.Name, k.Hash[:], string(groups), k.RequestsPerMinute, k.TokensPerMinute, int64(k.Cap), string(k.Period), k.CreatedAt.UnixMicro())
}

// RevokeKey implements [meter.Store].
func (s *Store) RevokeKey(_ context.Context, name string, at time.Time) error {
	return s.changeKey(meter.ErrNoKey, `UPDATE access_keys SET revoked_at = coalesce(revoked_at, ?) WHERE name = ? RETURNING 1`, at.UnixMicro(), name)
}

// changeKey returns unchanged if the statement touched no row.
func (s *Store) changeKey(unchanged error, statement string, args ...any) error {
	err := s.writer.transact(func() error { return s.writer.scan(statement, args, new(int)) })
	if errors.Is(err, sql.ErrNoRows) {
		return unchanged
	}
	return explain(s.path, err)
}

// Keys implements [meter.Store].
func (s *Store) Keys(ctx context.Context) ([]meter.Key, error) {
	return query(ctx, s, func(rows *sql.Rows, k *meter.Key) error {
		var hash, groups []byte
		var revoked sql.NullInt64
		if err := rows.Scan(&k.Name, &hash, &groups, &k.RequestsPerMinute, &k.TokensPerMinute, &k.Cap, &k.Period, (*micros)(&k.CreatedAt), &revoked); err != nil {
			return err
		}
		copy(k.Hash[:], hash)
		if revoked.Valid {
			k.RevokedAt = time.UnixMicro(revoked.Int64).UTC()
		}
		return json.Unmarshal(groups, &k.Groups)
	}, `SELECT name, hash, groups, requests_per_minute, tokens_per_minute, cap, period, created_at, revoked_at FROM access_keys ORDER BY name`)
}

// keptWindows is how many earlier counts stay, for a clock that is set back.
const keptWindows = 400

// Draw implements [meter.Store].
func (s *Store) Draw(_ context.Context, d meter.Draw) (taken, left int64, err error) {
	w := s.writer
	err = w.transact(func() error {
		var drawn int64
		if err := w.scan(`INSERT INTO allowances VALUES (?, ?, ?, 0) ON CONFLICT DO UPDATE SET drawn = drawn RETURNING drawn`,
			[]any{d.Key, string(d.Measure), d.Window}, &drawn); err != nil {
			return err
		}
		if drawn == 0 {
			if err := w.exec(`DELETE FROM allowances WHERE key = ?1 AND measure = ?2 AND span <= (
				SELECT span FROM allowances WHERE key = ?1 AND measure = ?2 AND span < ?3 ORDER BY span DESC LIMIT 1 OFFSET ?4)`,
				d.Key, string(d.Measure), d.Window, keptWindows); err != nil {
				return err
			}
		}
		if left = d.Limit - drawn; left < d.Least {
			return nil
		}
		taken = min(left, d.Most)
		return w.exec(`UPDATE allowances SET drawn = drawn + ? WHERE key = ? AND measure = ? AND span = ?`, taken, d.Key, string(d.Measure), d.Window)
	})
	if err != nil {
		return 0, 0, explain(s.path, err)
	}
	return taken, left - taken, nil
}
