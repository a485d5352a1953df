package server

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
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
			w.Engine, w.Dispatcher, w.Kinds, w.Node, w.Log, w.Observe = engine, dispatcherOf(db), kinds, s.Node(), h.Log, countTurns(h.Metrics)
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

func countTurns(metrics prometheus.Registerer) func(kind string) func(outcome string) {
	running := promauto.With(metrics).NewGaugeVec(prometheus.GaugeOpts{
		Name: "llm_kit_worker_turns_running", Help: "Runs and chunks that this worker has now.",
	}, []string{"kind"})
	ended := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "llm_kit_worker_turns_total", Help: "Turns at a run or chunk that have ended.",
	}, []string{"kind", "outcome"})
	return func(kind string) func(string) {
		running.WithLabelValues(kind).Inc()
		return func(outcome string) {
			running.WithLabelValues(kind).Dec()
			ended.WithLabelValues(kind, outcome).Inc()
		}
	}
}
