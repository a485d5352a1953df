package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// Patience is how long a statement is tried again while the database is away.
	Patience = 15 * time.Minute
	// firstWait is how long a statement gets before its connection counts as cut.
	// It doubles each time that it runs out, so a slow statement does end.
	firstWait  = 20 * time.Second
	retryPause = 200 * time.Millisecond
	// quietWait is how long a statement is tried again before anyone is told.
	quietWait = 2 * time.Second
)

const diskFull = "53100"

// persist calls try until the database has answered. A try that failed may have
// committed all the same, so it must be safe to repeat.
func (s *Store) persist(ctx context.Context, try func(context.Context) error) error {
	for began, wait := time.Now(), firstWait; ; {
		attempt, cancel := context.WithTimeout(ctx, wait)
		err := try(attempt)
		if attempt.Err() != nil {
			wait *= 2
		}
		cancel()
		if err == nil || !passing(err) || time.Since(began) > Patience {
			return s.explain(err)
		}
		if time.Since(began) > quietWait && ctx.Err() == nil {
			s.notify(err)
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return s.explain(errors.Join(ctx.Err(), err))
		case <-s.life.Done():
			return s.explain(err)
		}
	}
}

func (s *Store) notify(cause error) {
	next := s.nextNotice.Load()
	if s.Paused != nil && (next == nil || time.Until(*next) < 0) && s.nextNotice.CompareAndSwap(next, new(time.Now().Add(time.Minute))) {
		s.Paused(s.explain(cause))
	}
}

// passing reports whether an error lies with the moment, and not with the statement.
func passing(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connections, deadlocks, a server that stops or starts, one that is full or whose disk is, and a standby.
		return strings.HasPrefix(e.Code, "08") || strings.HasPrefix(e.Code, "40") || strings.HasPrefix(e.Code, "57P0") ||
			e.Code == "53300" || e.Code == diskFull || e.Code == "25006"
	}
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// query returns all rows of a statement. Into lists where a row's columns go.
func query[T any](ctx context.Context, s *Store, into func(*T) []any, sql string, args ...any) (all []T, err error) {
	err = s.persist(ctx, func(ctx context.Context) (err error) {
		all, err = queryOnce(ctx, s, into, sql, args...)
		return err
	})
	return all, err
}

// queryOnce is [query] for a caller that cannot wait out an outage.
func queryOnce[T any](ctx context.Context, s *Store, into func(*T) []any, sql string, args ...any) ([]T, error) {
	rows, _ := s.pool.Query(ctx, sql, args...) // The rows carry the error.
	return pgx.AppendRows([]T(nil), rows, func(row pgx.CollectableRow) (one T, err error) {
		err = row.Scan(into(&one)...)
		return one, err
	})
}

// value returns the one column of a statement's first row, or zero if there is none.
func value[T any](ctx context.Context, s *Store, sql string, args ...any) (first T, err error) {
	all, err := query(ctx, s, func(v *T) []any { return []any{v} }, sql, args...)
	if len(all) > 0 {
		first = all[0]
	}
	return first, err
}

// text scans a bytea column.
type text string

func (t *text) ScanBytes(b []byte) error {
	*t = text(b)
	return nil
}

// digest scans a hash.
type digest [32]byte

func (d *digest) ScanBytes(b []byte) error {
	copy(d[:], b)
	return nil
}

// utc scans a time.
type utc time.Time

func (u *utc) Scan(value any) error {
	at, ok := value.(time.Time)
	if !ok && value != nil {
		return errors.New("a time is not finite")
	}
	*u = utc(at.UTC())
	return nil
}

// blob keeps a nil slice from being stored as NULL.
func blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// plain makes a name that PostgreSQL would refuse as text into one that nothing has.
func plain(id string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(id, "\uFFFD"), "\x00", "\uFFFD")
}
