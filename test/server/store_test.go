package server

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/adapters/postgres/tickets"
	"github.com/llm-kit-go/llm-kit/ports/dispatch/dispatchtest"
	"github.com/llm-kit-go/llm-kit/ports/meter/metertest"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/store/storetest"
	"github.com/llm-kit-go/llm-kit/ports/token/tokentest"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

func TestStoreConformance(t *testing.T) {
	keepServer(t)
	storetest.Run(t, func(t *testing.T) func() store.Store {
		url := database(t)
		return func() store.Store { return open(t, url) }
	})
}

func TestPagerConformance(t *testing.T) {
	t.Parallel()
	storetest.Pager(t, open(t, database(t)))
}

func TestTokenConformance(t *testing.T) {
	t.Parallel()
	tokentest.Run(t, open(t, database(t)))
}

func TestMeterConformance(t *testing.T) {
	keepServer(t)
	metertest.Run(t, func(t *testing.T) func() metertest.Store {
		url := database(t)
		return func() metertest.Store { return open(t, url) }
	})
}

func TestDispatchConformance(t *testing.T) {
	keepServer(t)
	dispatchtest.Run(t, func(t *testing.T) dispatchtest.Queue {
		s := open(t, database(t))
		return dispatchtest.Queue{Store: s, Sender: s, Dispatcher: tickets.Dispatcher{Store: s}}
	})
}

func TestStoreOpensOnceForMany(t *testing.T) {
	t.Parallel()
	url := database(t)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			s, err := postgres.Open(t.Context(), url)
			if err != nil {
				t.Error(err)
				return
			}
			_ = s.Close()
		})
	}
	all.Wait()
}

func TestStoreRefusesForeignAndNewerDatabases(t *testing.T) {
	t.Parallel()
	foreign, newer := database(t), database(t)
	ok(t, pgtest.Exec(t.Context(), foreign, "CREATE TABLE invoices (id int)"))
	open(t, newer)
	ok(t, pgtest.Exec(t.Context(), newer, "UPDATE llm_kit.llm_kit_format SET version = 999"))
	for url, want := range map[string]string{foreign: "not an llm-kit store", newer: "a newer llm-kit wrote it"} {
		if _, err := postgres.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open() = %v, want %q", err, want)
		}
	}
	var touched bool
	ok(t, pgtest.Exec(t.Context(), foreign, "SELECT to_regnamespace('llm_kit') IS NOT NULL", &touched))
	if touched {
		t.Error("the foreign database was changed")
	}
}

func TestStoreKeepsTextThatPostgreSQLRefuses(t *testing.T) {
	t.Parallel()
	const odd = "a\x00b\xff\\x"
	s := open(t, database(t))
	_, err := s.Create(t.Context(), store.Run{ID: "r"}, store.Facts{Units: []store.Unit{{ID: odd, Reason: odd}}, Standing: &store.Standing{Reason: odd}})
	ok(t, err)
	units, err := s.Units(t.Context(), "r")
	ok(t, err)
	run, err := s.Run(t.Context(), "r")
	if ok(t, err); units[0].ID != odd || units[0].Reason != odd || run.Reason != odd {
		t.Errorf("read back %+v and %q", units, run.Reason)
	}
	if _, err := s.Run(t.Context(), odd); !errors.Is(err, store.ErrNoRun) {
		t.Errorf("Run() = %v, want ErrNoRun", err)
	}
}
