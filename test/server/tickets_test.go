package server

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/adapters/postgres/tickets"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

func TestNoRunIsTakenFromAWorkerThatMayLive(t *testing.T) {
	t.Parallel()
	url := database(t)
	s := open(t, url)
	for _, id := range []string{"slow", "lapsed"} {
		lease, err := s.Create(t.Context(), store.Run{ID: id}, store.Facts{})
		ok(t, err)
		ok(t, lease.Release())
		ok(t, s.Send(t.Context(), dispatch.Order{Run: id}))
	}
	// This is how an outage leaves the run of an owner that has yet to reconnect.
	ok(t, pgtest.Exec(t.Context(), url, "UPDATE llm_kit.runs SET lease_until = now() - interval '1 minute' WHERE id = 'lapsed'"))

	var seen sync.Map
	ctx, stop := context.WithCancel(t.Context())
	began, lapsed := time.Now(), make(chan time.Duration, 1)
	ok(t, tickets.Dispatcher{Store: s}.Serve(ctx, dispatch.Node{
		Name: "n", Runs: 4, Shares: 1, Log: slog.New(slog.DiscardHandler), Able: func(context.Context, string) bool { return true },
		Work: func(ticket dispatch.Ticket) bool {
			switch _, again := seen.LoadOrStore(ticket.Run, nil); {
			case again:
				t.Errorf("%s got a second turn", ticket.Run)
			case ticket.Run == "lapsed":
				lapsed <- time.Since(began)
			default: // A turn that holds no lease, for longer than one lasts.
				time.Sleep(postgres.LeaseTime + 2*time.Second)
				if after := <-lapsed; after < postgres.LeaseTime {
					t.Errorf("a new worker took a run after %s, before its owner could renew", after)
				}
				stop()
			}
			return true
		},
	}))
}
