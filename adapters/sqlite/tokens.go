package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/token"
)

var _ token.Store = (*Store)(nil)

// AddToken implements [token.Store].
func (s *Store) AddToken(_ context.Context, t token.Token) error {
	scopes, err := json.Marshal(t.Scopes)
	if err != nil {
		return err
	}
	return s.changeKey(token.ErrExists, `INSERT INTO tokens VALUES (?, ?, ?, ?, NULL) ON CONFLICT DO NOTHING RETURNING 1`,
		t.Name, t.Hash[:], string(scopes), t.CreatedAt.UnixMicro())
}

// RevokeToken implements [token.Store].
func (s *Store) RevokeToken(_ context.Context, name string, at time.Time) error {
	return s.changeKey(token.ErrUnknown, `UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE name = ? RETURNING 1`, at.UnixMicro(), name)
}

// Token implements [token.Store].
func (s *Store) Token(ctx context.Context, hash [32]byte) (token.Token, error) {
	found, err := s.tokens(ctx, `WHERE hash = ?`, hash[:])
	if len(found) == 0 {
		return token.Token{}, cmp.Or(err, token.ErrUnknown)
	}
	return found[0], err
}

// Tokens implements [token.Store].
func (s *Store) Tokens(ctx context.Context) ([]token.Token, error) {
	return s.tokens(ctx, `ORDER BY name`)
}

func (s *Store) tokens(ctx context.Context, which string, args ...any) ([]token.Token, error) {
	return query(ctx, s, func(rows *sql.Rows, t *token.Token) error {
		var hash, scopes []byte
		var revoked sql.Null[micros]
		if err := rows.Scan(&t.Name, &hash, &scopes, (*micros)(&t.CreatedAt), &revoked); err != nil {
			return err
		}
		copy(t.Hash[:], hash)
		t.RevokedAt = time.Time(revoked.V)
		return json.Unmarshal(scopes, &t.Scopes)
	}, `SELECT name, hash, scopes, created_at, revoked_at FROM tokens `+which, args...)
}
