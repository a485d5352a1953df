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
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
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

func TestARunThatHasBegunGoesBeforeANewOne(t *testing.T) {
	t.Parallel()
	s := open(t, database(t))
	for _, id := range []string{"new", "begun"} {
		lease, err := s.Create(t.Context(), store.Run{ID: id}, store.Facts{})
		ok(t, err)
		ok(t, lease.Release())
		ok(t, s.Send(t.Context(), dispatch.Order{Run: id}))
	}
	lease, err := s.Claim(t.Context(), "begun")
	ok(t, err)
	ok(t, lease.Release())

	ctx, stop := context.WithCancel(t.Context())
	turns := make(chan string, 2)
	ok(t, tickets.Dispatcher{Store: s}.Serve(ctx, dispatch.Node{
		Name: "n", Runs: 1, Shares: 1, Log: slog.New(slog.DiscardHandler), Able: func(context.Context, string) bool { return true },
		Work: func(ticket dispatch.Ticket) bool {
			turns <- ticket.Run
			stop()
			return true
		},
	}))
	if first := <-turns; first != "begun" {
		t.Errorf("the first turn went to %s", first)
	}
}

func TestALostTicketIsReplacedAndEnded(t *testing.T) {
	t.Parallel()
	url := database(t)
	s := open(t, url)
	node := dispatch.Node{Name: "n", Runs: 4, Shares: 1, Log: slog.New(slog.DiscardHandler), Work: func(dispatch.Ticket) bool { return true }}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() {
		if err := (tickets.Dispatcher{Store: s}).Serve(ctx, node); err != nil {
			t.Error(err)
		}
	})
	holds := func(sql string) func() bool {
		return func() (yes bool) {
			time.Sleep(100 * time.Millisecond)
			return pgtest.Exec(ctx, url, sql, &yes) == nil && yes
		}
	}
	clitest.Eventually(t, "River has started", holds(`SELECT count(*) > 0 FROM llm_kit.river_queue`))

	// The state of each run's ticket, when it was issued, and when its worker last vouched for it.
	for run, ticket := range map[string]string{
		"killed":                      `'running', now() - interval '1 hour', now() - interval '1 hour'`,
		"killed, and the clock reset": `'running', now() + interval '1 year', now() + interval '1 year'`,
		"queued, and the clock reset": `'available', now() + interval '1 year', NULL`,
	} {
		lease, err := s.Create(ctx, store.Run{ID: run}, store.Facts{})
		ok(t, err)
		ok(t, lease.Release())
		ok(t, pgtest.Exec(ctx, url, `SET search_path = llm_kit;
			WITH job AS (INSERT INTO river_job (kind, queue, max_attempts, args, state, scheduled_at, attempted_at)
				VALUES ('ticket', 'runs', 1, '{"run": "`+run+`"}', `+ticket+`) RETURNING id)
			INSERT INTO orders (run, placed, ticket) SELECT no, false, job.id FROM runs, job WHERE runs.id = '`+run+`'`))
	}
	clitest.Eventually(t, "every run has had its turn", holds(`SELECT bool_and(sent = done) FROM llm_kit.orders`))
	clitest.Eventually(t, "no ticket is running", holds(`SELECT count(*) = 0 FROM llm_kit.river_job WHERE state = 'running'`))
}
