package tickets

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
)

const (
	issueEvery = 200 * time.Millisecond
	// maxQueued is how many tickets may wait in a lane. The runs behind them get
	// none yet, so a round costs the same however many those are.
	maxQueued = 100
	// discardAfter leaves a worker that had only stalled the time to vouch for its tickets again.
	discardAfter = 10 * postgres.LeaseTime
)

// ownerless holds for a run r with no live owner. Unless $1 is true, it must
// also have been given up, and not merely have a lease that ran out.
const ownerless = `r.lease_until < now() AND ($1 OR r.lease_until = '-infinity')`

// unattended selects the due runs of the lanes $2 that need a ticket: those whose
// own is lost, and the first of those that have none, up to $3 waiting in a lane.
// A ticket that was fetched is lost once its worker has been silent for $4. So is
// one that is dated ahead, since the clock was set back and it would wait as long.
const unattended = `WITH issued AS MATERIALIZED (
		SELECT run, lane, (SELECT state FROM river_job WHERE id = ticket
			AND (state = 'available' AND scheduled_at < now() + $4::interval
				OR state = 'running' AND attempted_at BETWEEN now() - $4::interval AND now() + $4::interval))
		FROM orders WHERE sent > done AND lane = ANY ($2) AND ticket IS NOT NULL)
	SELECT run, lane, r.id, begun(r.epoch) FROM issued, LATERAL (
		SELECT id, epoch FROM runs r WHERE no = run AND ` + ownerless + ` LIMIT 1) r WHERE state IS NULL
	UNION ALL
	SELECT fresh.* FROM unnest($2::text[]) l (name), LATERAL (
		SELECT run, lane, r.id, begun(r.epoch) FROM orders, LATERAL (SELECT id, epoch FROM runs r WHERE no = run AND ` + ownerless + ` LIMIT 1) r
		WHERE sent > done AND lane = l.name AND ticket IS NULL ORDER BY ticket, run
		LIMIT greatest($3 - (SELECT count(*) FROM issued WHERE lane = l.name AND state = 'available'), 0)) fresh`

// dueRun is a row of [unattended].
type dueRun struct {
	No       int64
	Lane, ID string
	Begun    bool
}

// repeat does a round of some duty, again and again, until ctx ends.
func (k *desk) repeat(ctx context.Context, every time.Duration, round func(ctx context.Context, takeOver bool) error) {
	tick := time.NewTicker(every)
	defer tick.Stop()
	// After an outage every lease has run out. Owners that are alive get time to
	// renew theirs, or the answers that they are waiting to record would be lost.
	// For all that a new node knows, an outage has just ended.
	for since, failing := time.Now(), false; ; {
		err := round(ctx, time.Since(since) > postgres.LeaseTime)
		if err != nil && ctx.Err() == nil {
			if since = time.Now(); !failing {
				k.node.Log.Warn("no runs can be dispatched", "error", err)
			}
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// issue gives a ticket to each run that needs one, in this node's lanes. Every node does.
func (k *desk) issue(ctx context.Context, takeOver bool) error {
	ctx, cancel := context.WithTimeout(ctx, postgres.LeaseTime/2)
	defer cancel()
	find := func(query func(context.Context, string, ...any) (pgx.Rows, error)) ([]dueRun, error) {
		rows, _ := query(ctx, unattended, takeOver, []string{runLane, shareLane, k.ownLane()}, maxQueued, postgres.LeaseTime)
		return pgx.CollectRows(rows, pgx.RowToStructByPos[dueRun])
	}
	if due, err := find(k.pool.Query); len(due) == 0 {
		return err
	}
	return pgx.BeginFunc(ctx, k.pool, func(tx pgx.Tx) error {
		// One node issues at a time, and looks again to see the tickets of the one before.
		var turn bool
		if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(0, 3)`).Scan(&turn); err != nil || !turn {
			return err
		}
		due, err := find(tx.Query)
		if len(due) == 0 {
			return err
		}
		return k.insert(ctx, tx, due)
	})
}

// discard ends the tickets of workers that have long been silent. River would keep them
// as running for ever, since a turn has no time limit.
func (k *desk) discard(ctx context.Context, takeOver bool) error {
	if !takeOver {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, postgres.LeaseTime/2)
	defer cancel()
	_, err := k.pool.Exec(ctx, `UPDATE river_job SET state = 'discarded', finalized_at = now() WHERE id = ANY (ARRAY(
		SELECT id FROM river_job WHERE state = 'running' AND attempted_at NOT BETWEEN now() - $1::interval AND now() + $1::interval
		LIMIT 1000 FOR UPDATE SKIP LOCKED))`, discardAfter)
	return err
}

func (k *desk) insert(ctx context.Context, tx pgx.Tx, due []dueRun) error {
	jobs := make([]river.InsertManyParams, len(due))
	for i, run := range due {
		options := &river.InsertOpts{Queue: queueOf(run.Lane), Priority: 2}
		if run.Begun {
			options.Priority = 1
		}
		jobs[i] = river.InsertManyParams{Args: ticket{run.ID}, InsertOpts: options}
	}
	inserted, err := k.client.InsertManyTx(ctx, tx, jobs)
	if err != nil {
		return err
	}
	nos, tickets, lanes := make([]int64, len(due)), make([]int64, len(due)), make([]string, len(due))
	for i, run := range due {
		nos[i], tickets[i], lanes[i] = run.No, inserted[i].Job.ID, run.Lane
	}
	// A run that was placed anew meanwhile must not go where it was to.
	_, err = tx.Exec(ctx, `UPDATE orders SET ticket = t.id FROM unnest($1::bigint[], $2::bigint[], $3::text[]) t (no, id, was)
		WHERE run = t.no AND run = ANY ($1) AND lane = t.was`, nos, tickets, lanes)
	return err
}
