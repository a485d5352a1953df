// Package server tests the PostgreSQL store, and llm-kit-server on both stores.
package server

import (
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit", "llm-kit-server") }

// shared is the server of the tests that leave it running. The last to end stops it.
var shared struct {
	sync.Mutex
	*pgtest.Server
	users int
}

// database returns the URL of an empty database.
func database(t *testing.T) string {
	t.Helper()
	engine := testenv.Docker(t, pgtest.Image)
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		server, err := pgtest.Start(t.Context(), engine)
		ok(t, err)
		shared.Server = server
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			ok(t, shared.Stop())
		}
	})
	url, err := shared.Database(t.Context())
	ok(t, err)
	return url
}

// keepServer holds the server for a test whose subtests take turns.
func keepServer(t *testing.T) {
	t.Parallel()
	database(t)
}

func open(t *testing.T, url string) *postgres.Store {
	t.Helper()
	s, err := postgres.Open(t.Context(), url)
	ok(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
