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
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
)

// The lanes of the table orders. All nodes serve the first two, and each has one of
// its own, to which it moves placed runs from the third.
const (
	runLane      = "runs"
	shareLane    = "shares"
	homelessLane = "homeless"
	nodeLane     = "node "
)

// queueOf returns River's name for a lane, in which only some characters may be.
func queueOf(lane string) string {
	if node, own := strings.CutPrefix(lane, nodeLane); own {
		return fmt.Sprintf("node_%.12x", sha256.Sum256([]byte(node)))
	}
	return lane
}

// Dispatcher is a [dispatch.Dispatcher].
type Dispatcher struct{ Store *postgres.Store }

type ticket struct {
	Run string `json:"run"`
}

func (ticket) Kind() string { return "ticket" }

// desk is one node's end of the queues.
type desk struct {
	river.WorkerDefaults[ticket]
	node   dispatch.Node
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
	// turns holds the ids of the tickets being worked on.
	turns sync.Map
	// considered is the last placed run that adopt has looked at.
	considered int64
}

func (k *desk) ownLane() string { return nodeLane + k.node.Name }

// Serve implements [dispatch.Dispatcher].
func (d Dispatcher) Serve(ctx context.Context, node dispatch.Node) (err error) {
	k := &desk{node: node, pool: d.Store.Pool()}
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
			runLane: {MaxWorkers: node.Runs}, queueOf(k.ownLane()): {MaxWorkers: node.Runs}, shareLane: {MaxWorkers: node.Shares},
		},
		// A turn lasts as long as its run does.
		JobTimeout: -1, MaxAttempts: 1,
		FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
		CompletedJobRetentionPeriod: time.Hour, DiscardedJobRetentionPeriod: time.Hour,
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
	var duties sync.WaitGroup
	vouching, stop := context.WithCancel(lasting)
	duties.Go(func() { k.vouch(vouching) })
	// Looking at a repository is slow, and must not hold up other runs.
	duties.Go(func() { k.repeat(ctx, issueEvery, k.adopt) })
	duties.Go(func() { k.repeat(ctx, postgres.LeaseTime, k.discard) })
	k.repeat(ctx, issueEvery, k.issue)
	defer duties.Wait()
	defer stop()
	return k.client.Stop(lasting)
}

// vouch keeps the tickets of this node's turns fresh until ctx ends. Before a turn has
// claimed its run, and after it has let go, nothing else shows that its worker lives.
func (k *desk) vouch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(postgres.LeaseTime / 4):
		}
		var ids []int64
		for id := range k.turns.Range {
			ids = append(ids, id.(int64))
		}
		if len(ids) > 0 {
			brief, cancel := context.WithTimeout(ctx, postgres.LeaseTime/2)
			// At worst a run gets a second ticket, and its lease decides.
			_, _ = k.pool.Exec(brief, `UPDATE river_job SET attempted_at = now() WHERE id IN (
				SELECT id FROM river_job WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED)`, ids)
			cancel()
		}
	}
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

// Work takes a turn, unless a later ticket has replaced this one, or an earlier one did the work.
func (k *desk) Work(ctx context.Context, job *river.Job[ticket]) error {
	k.turns.Store(job.ID, nil)
	defer k.turns.Delete(job.ID)
	var run, sent int64
	turn := dispatch.Ticket{Run: job.Args.Run}
	err := k.pool.QueryRow(ctx, `UPDATE orders SET turns = turns + 1
		WHERE run = (SELECT no FROM runs WHERE id = $1) AND ticket = $2 AND sent > done RETURNING run, sent, turns - 1`,
		turn.Run, job.ID).Scan(&run, &sent, &turn.Lost)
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
	// A share's definition is a copy of rows, of no use after its one pass.
	_, err = k.pool.Exec(ctx, `WITH emptied AS (UPDATE runs SET definition = '' WHERE no = $1 AND parent IS NOT NULL AND $2::bigint > 0)
		UPDATE orders SET done = greatest(done, $2), turns = 0, ticket = nullif(ticket, $3) WHERE run = $1`, run, sent, job.ID)
	return err
}
