// Package server tests the PostgreSQL store, and llm-kit-server on both stores.
package server

import (
	"context"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// shared is the server of the tests that leave it running. It ends with the engine.
var shared struct {
	sync.Once
	*pgtest.Server
	err error
}

// database returns the URL of an empty database.
func database(t *testing.T) string {
	t.Helper()
	engine := testenv.Docker(t, pgtest.Image)
	shared.Do(func() { shared.Server, shared.err = pgtest.Start(context.WithoutCancel(t.Context()), engine) })
	ok(t, shared.err)
	url, err := shared.Database(t.Context())
	ok(t, err)
	return url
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
