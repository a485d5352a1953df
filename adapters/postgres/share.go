package postgres

import (
	"context"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

var _ store.Sharer = (*Store)(nil)

// AddShare implements [store.Sharer].
func (s *Store) AddShare(ctx context.Context, parent string, epoch int64, share store.Run, unit store.Unit) error {
	owned, err := value[bool](ctx, s, `WITH p AS (SELECT no, cap FROM runs WHERE id = $1 AND epoch = $2 FOR SHARE),
		s AS (INSERT INTO runs (id, parent, kind, definition, cap, created_at) SELECT $3, no, $4, $5, cap, now() FROM p
			ON CONFLICT DO NOTHING RETURNING no),
		u AS (INSERT INTO units (run, id, state, reason, updated_at) SELECT no, $6, $7, '', now() FROM s),
		o AS (INSERT INTO orders (run, placed, share) SELECT no, false, true FROM s)
		SELECT true FROM p`, parent, epoch, share.ID, share.Kind, blob(share.Definition), []byte(unit.ID), unit.State)
	if err == nil && !owned {
		return s.explain(owner{parent, epoch}.fenced())
	}
	return err
}

// Shares implements [store.Sharer].
func (s *Store) Shares(ctx context.Context, parent string, also ...string) ([]store.Share, error) {
	const shares = `SELECT id, status, reason, cap, sent > done FROM orders JOIN runs ON no = run WHERE `
	return query(ctx, s, func(s *store.Share) []any {
		return []any{&s.ID, (*string)(&s.Status), (*text)(&s.Reason), (*int64)(&s.Cap), &s.Due}
	}, shares+`sent > done AND lane = 'shares' AND parent = (SELECT no FROM runs WHERE id = $1) UNION `+shares+`id = ANY ($2)`, parent, also)
}

// Fund implements [store.Sharer].
func (s *Store) Fund(ctx context.Context, share string, epoch int64, least, most money.USD) (money.USD, error) {
	limit, err := value[*int64](ctx, s, `SELECT fund($1, $2, $3, $4)`, share, epoch, int64(least), int64(most))
	if err != nil {
		return 0, err
	}
	if limit == nil {
		return 0, s.explain(owner{share, epoch}.fenced())
	}
	return money.USD(*limit), nil
}

// Admit implements [store.Pacer].
func (s *Store) Admit(ctx context.Context, model string, mostRequests, mostTokens, tokens int64) (int64, error) {
	return value[int64](ctx, s, `SELECT admit($1, $2, $3, $4)`, []byte(model), mostRequests, mostTokens, tokens)
}

// Correct implements [store.Pacer].
func (s *Store) Correct(ctx context.Context, use, tokens int64) error {
	_, err := s.pool.Exec(ctx, `UPDATE uses SET tokens = $2 WHERE no = $1`, use, tokens)
	return s.explain(err)
}
