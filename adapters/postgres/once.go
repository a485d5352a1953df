package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// once makes a write that takes effect at most once, and reports whether it did,
// whichever replies are lost. A try that changes anything must pass the mark to the
// SQL function remember.
func (s *Store) once(ctx context.Context, try func(ctx context.Context, mark string) (changed bool, err error)) (changed bool, err error) {
	mark, doubt := rand.Text(), false
	err = s.persist(ctx, func(ctx context.Context) (err error) {
		changed, err = try(ctx, mark)
		if e, refused := errors.AsType[*pgconn.PgError](err); refused && e.ConstraintName == "past_writes_pkey" {
			changed, err = true, nil
		}
		if doubt = doubt || mayHaveCommitted(err); doubt && err == nil && !changed {
			err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM past_writes WHERE mark = $1)`, mark).Scan(&changed)
		}
		return err
	})
	if err != nil && doubt {
		return false, fmt.Errorf("%w\nThe change was sent, and may have been stored: look before you make it again", err)
	}
	return changed, err
}

// mayHaveCommitted reports whether a statement failed after it was sent, with no word that it was undone.
func mayHaveCommitted(err error) bool {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); err == nil || connecting || pgconn.SafeToRetry(err) {
		return false
	}
	e, answered := errors.AsType[*pgconn.PgError](err)
	return !answered || e.SeverityUnlocalized != "ERROR"
}

// change is [Store.once] for a statement whose first argument is the mark. If it
// gives no row, nothing has changed, and the error is unchanged.
func (s *Store) change(ctx context.Context, unchanged error, sql string, args ...any) error {
	changed, err := s.once(ctx, func(ctx context.Context, mark string) (changed bool, err error) {
		if err = s.pool.QueryRow(ctx, sql, append([]any{mark}, args...)...).Scan(&changed); errors.Is(err, pgx.ErrNoRows) {
			return false, nil
		}
		return changed, err
	})
	if err == nil && !changed {
		return unchanged
	}
	return err
}
