// Package tickets is the dispatcher for the PostgreSQL store, on River. It is a
// package of its own, so that a program which only submits work does not link River.
//
// A River job is a one-shot ticket for one turn at a run. River neither retries nor
// rescues it: the store's orders say what is due, and its leases who is alive.
package tickets

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
)

// The queues that all nodes serve. Each also has one of its own, for placed runs.
const (
	runQueue   = "runs"
	shareQueue = "shares"
)

// Dispatcher is a [dispatch.Dispatcher].
type Dispatcher struct{ Store *postgres.Store }

type ticket struct {
	Run string `json:"run"`
}

func (ticket) Kind() string { return "ticket" }

// desk is one node's end of the queues.
type desk struct {
	river.WorkerDefaults[ticket]
	node     dispatch.Node
	pool     *pgxpool.Pool
	client   *river.Client[pgx.Tx]
	ownQueue string
}

// Serve implements [dispatch.Dispatcher].
func (d Dispatcher) Serve(ctx context.Context, node dispatch.Node) (err error) {
	k := &desk{node: node, pool: d.Store.Pool(), ownQueue: fmt.Sprintf("node_%.12x", sha256.Sum256([]byte(node.Name)))}
	workers := river.NewWorkers()
	river.AddWorker(workers, k)
	// River gets connections of its own, so that it and the journal never wait for each other.
	pool, err := pgxpool.NewWithConfig(ctx, k.pool.Config())
	if err != nil {
		return err
	}
	defer pool.Close()
	if k.client, err = river.NewClient(riverpgxv5.New(pool), &river.Config{
		Schema: postgres.Schema, Workers: workers, Logger: node.Log,
		Queues: map[string]river.QueueConfig{
			runQueue: {MaxWorkers: node.Runs}, k.ownQueue: {MaxWorkers: node.Runs}, shareQueue: {MaxWorkers: node.Shares},
		},
		// A turn lasts as long as its run does.
		JobTimeout: -1, MaxAttempts: 1,
		FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 500 * time.Millisecond, CompletedJobRetentionPeriod: time.Hour,
	}); err != nil {
		return err
	}
	// Turns end by the node's own rules, and not with ctx.
	lasting := context.WithoutCancel(ctx)
	if err := migrate(lasting, pool); err != nil {
		return fmt.Errorf("setting up River's tables: %w", err)
	}
	if err := k.client.Start(lasting); err != nil {
		return err
	}
	k.keepIssuing(ctx)
	return k.client.Stop(lasting)
}

// migrate brings River's tables up to date. Nodes that start together take turns.
func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	lock, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer lock.Close(ctx)
	if _, err := lock.Exec(ctx, `SELECT pg_advisory_lock(0, 2)`); err != nil {
		return err
	}
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: postgres.Schema, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

// Work takes a turn, unless a later ticket has replaced this one.
func (k *desk) Work(ctx context.Context, job *river.Job[ticket]) error {
	var run, sent int64
	turn := dispatch.Ticket{Run: job.Args.Run}
	err := k.pool.QueryRow(ctx, `UPDATE orders SET turns = turns + 1
		WHERE run = (SELECT no FROM runs WHERE id = $1) AND ticket = $2 RETURNING run, sent, turns - 1`, turn.Run, job.ID).Scan(&run, &sent, &turn.Lost)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	if !k.node.Work(turn) {
		sent = 0
	}
	// If this fails the run stays due, and its next turn finds nothing to do.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postgres.LeaseTime)
	defer cancel()
	// A share's definition is a copy of rows, of no use once it is done.
	_, err = k.pool.Exec(ctx, `WITH emptied AS (UPDATE runs SET definition = '' WHERE no = $1 AND parent IS NOT NULL AND status = 'completed')
		UPDATE orders SET done = greatest(done, $2), turns = 0, ticket = nullif(ticket, $3) WHERE run = $1`, run, sent, job.ID)
	return err
}
