package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/token"
)

var _ token.Store = (*Store)(nil)

// AddToken implements [token.Store].
func (s *Store) AddToken(ctx context.Context, t token.Token) error {
	return s.change(ctx, token.ErrExists, `INSERT INTO tokens VALUES ($2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING remember($1)`,
		t.Name, t.Hash[:], t.Scopes, t.CreatedAt)
}

// RevokeToken implements [token.Store].
func (s *Store) RevokeToken(ctx context.Context, name string, at time.Time) error {
	return s.change(ctx, token.ErrUnknown, `UPDATE tokens SET revoked_at = coalesce(revoked_at, $3) WHERE name = $2 RETURNING remember($1)`, plain(name), at)
}

// Token implements [token.Store].
func (s *Store) Token(ctx context.Context, hash [32]byte) (token.Token, error) {
	found, err := s.tokens(ctx, `WHERE hash = $1`, hash[:])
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
	all, err := queryOnce(ctx, s, func(t *token.Token) []any {
		return []any{&t.Name, (*digest)(&t.Hash), &t.Scopes, (*utc)(&t.CreatedAt), (*utc)(&t.RevokedAt)}
	}, `SELECT name, hash, scopes, created_at, revoked_at FROM tokens `+which, args...)
	return all, s.explain(err)
}
