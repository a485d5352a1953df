// Package postgres is the store for many machines. Everything lives in the schema
// llm_kit of a database that holds nothing else.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Schema holds the store's tables.
const Schema = "llm_kit"

// connectWait is how long one attempt to connect may take, unless the URL says.
const connectWait = 10 * time.Second

// Store is a [store.Store] in a PostgreSQL database. Its methods for runs wait out
// an outage of up to [Patience].
type Store struct {
	// Paused, if it is set before any use, is told why the store keeps its callers
	// waiting, at most once a minute.
	Paused func(error)
	// nextNotice is when it may be told again.
	nextNotice atomic.Pointer[time.Time]

	name string
	pool *pgxpool.Pool
	// pulse renews leases, which must not queue behind other work.
	pulse   *pgxpool.Pool
	leases  leases
	cancels cancelReader

	// life ends with Close.
	life context.Context
	end  context.CancelFunc
}

var _ store.Store = (*Store)(nil)

// IsURL reports whether text is meant as the URL of a PostgreSQL database.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

// errURL quotes nothing: in a broken URL, any part may be the password.
var errURL = errors.New("the store's URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with characters such as / ? # @ % in the password percent-encoded")

// Name returns a URL without its passwords, for messages.
func Name(rawURL string) (string, error) {
	u, err := url.Parse(rawURL)
	if err != nil || !IsURL(rawURL) || strings.Contains(rawURL, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return "", errURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return "", errURL
	}
	query.Del("password")
	query.Del("sslpassword")
	if u.RawQuery = query.Encode(); u.User != nil {
		u.User = url.User(u.User.Username())
	}
	return u.String(), nil
}

// Passwords returns those in a URL, for a redactor.
func Passwords(rawURL string) []string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return nil
	}
	password, _ := u.User.Password()
	return []string{password, u.Query().Get("password"), u.Query().Get("sslpassword")}
}

// Open connects to a database, which it sets up or migrates if need be. One that
// holds another program's tables, or that a newer llm-kit wrote, is refused untouched.
func Open(ctx context.Context, rawURL string) (*Store, error) {
	name, err := Name(rawURL)
	if err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(rawURL)
	if err != nil {
		// The error itself quotes the URL.
		return nil, fmt.Errorf("store %s: %w", name, cmp.Or(errors.Unwrap(err), errURL))
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectWait)
	config.AfterConnect = registerBlobs
	params := config.ConnConfig.RuntimeParams
	params["search_path"], params["application_name"] = Schema, cmp.Or(params["application_name"], "llm-kit")
	// Whatever the database's own defaults are, a commit must be on disk, and each
	// statement of a function must see what committed while it waited for a lock.
	params["synchronous_commit"], params["default_transaction_isolation"] = "on", "read committed"
	params["idle_in_transaction_session_timeout"] = fmt.Sprint(LeaseTime.Milliseconds())
	// Statements find rows by key, so planning each anew or compiling it is waste. A
	// plan that is kept must not rest on a table having been small.
	params["plan_cache_mode"], params["enable_seqscan"], params["jit"] = "force_generic_plan", "off", "off"

	s := &Store{name: name}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	single := config.Copy()
	single.MaxConns, single.MinConns = 1, 0
	if s.pool, err = pgxpool.NewWithConfig(s.life, config); err != nil {
		return nil, s.explain(err)
	}
	if s.pulse, err = pgxpool.NewWithConfig(s.life, single); err != nil {
		s.pool.Close()
		return nil, s.explain(err)
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	go s.renewLeases()
	go s.watchClock()
	return s, nil
}

// Pool returns the store's connections, for its dispatcher.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Close ends the connections. Leases that were not released run out.
func (s *Store) Close() error {
	s.end()
	s.pool.Close()
	s.pulse.Close()
	return nil
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == diskFull {
		return fmt.Errorf("store %s: the database's disk is full; all that was recorded is safe, so free some space there: %w", s.name, err)
	}
	return fmt.Errorf("store %s: %w", s.name, err)
}
