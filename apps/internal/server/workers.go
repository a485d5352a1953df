package server

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/adapters/postgres/tickets"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// maxAtOnce limits --runs and --chunks.
const maxAtOnce = 1000

func workersPart() part {
	w := &worker.Worker{}
	return part{
		name: "workers",
		flags: func(flags *pflag.FlagSet) {
			flags.IntVar(&w.Runs, "runs", worker.DefaultRuns, "work on up to `N` runs at once")
			flags.IntVar(&w.Shares, "chunks", worker.DefaultShares, "work on up to `N` chunks of rows at once")
		},
		mount: func(ctx context.Context, h *Host, s wire.Settings, db store.Store, engine *durable.Engine, kinds map[string]worker.Kind) error {
			if min(w.Runs, w.Shares) < 1 || max(w.Runs, w.Shares) > maxAtOnce {
				return fmt.Errorf("--runs and --chunks must be from 1 to %d", maxAtOnce)
			}
			if err := s.RefuseClonedStore(ctx); err != nil {
				return err
			}
			w.Engine, w.Dispatcher, w.Kinds, w.Node, w.Log = engine, dispatcherOf(db), kinds, s.Node(), h.Log
			if h.Metrics != nil {
				w.Observe = h.Metrics.Turn
			}
			h.Go(w.Serve)
			return nil
		},
	}
}

func dispatcherOf(db store.Store) dispatch.Dispatcher {
	if shared, ok := db.(*postgres.Store); ok {
		return tickets.Dispatcher{Store: shared}
	}
	return db.(dispatch.Dispatcher) // The SQLite store is its own.
}
