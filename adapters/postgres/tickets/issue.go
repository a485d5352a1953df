package tickets

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
)

const (
	issueEvery = 200 * time.Millisecond
	// issueAtOnce keeps a round's transaction short.
	issueAtOnce = 500
)

// unattended selects the due runs that have no owner and no ticket on its way. A
// ticket that was fetched gets the time of a lease, $1, to become one. Runs that
// had an owner are left out unless $2 is true.
const unattended = ` FROM orders o JOIN runs r ON r.no = o.run
	WHERE sent > done AND lease_until < now() AND ($2 OR lease_until = '-infinity')
	AND NOT EXISTS (SELECT FROM river_job j WHERE j.id = o.ticket
		AND (j.state = 'available' OR j.state = 'running' AND j.attempted_at > now() - $1::interval)) `

// keepIssuing gives a ticket to each run that needs one, until ctx ends. Every node does.
func (k *desk) keepIssuing(ctx context.Context) {
	var rounds sync.WaitGroup
	// Looking at a repository is slow, and must not hold up other runs.
	rounds.Go(func() { k.repeat(ctx, k.issuePlaced) })
	k.repeat(ctx, func(ctx context.Context, takeOver bool) error { return k.issue(ctx, takeOver, nil) })
	rounds.Wait()
}

func (k *desk) repeat(ctx context.Context, round func(ctx context.Context, takeOver bool) error) {
	tick := time.NewTicker(issueEvery)
	defer tick.Stop()
	// After an outage every lease has run out. Owners that are alive get time to
	// renew theirs, or the answers that they are waiting to record would be lost.
	var failed time.Time
	for {
		err := round(ctx, time.Since(failed) > postgres.LeaseTime)
		if err != nil && ctx.Err() == nil {
			if time.Since(failed) > postgres.LeaseTime {
				k.node.Log.Warn("no runs can be dispatched", "error", err)
			}
			failed = time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// issuePlaced takes the placed runs that are this node's, or no one's and within its means.
func (k *desk) issuePlaced(ctx context.Context, takeOver bool) error {
	rows, _ := k.pool.Query(ctx, `SELECT r.id, node IS NOT NULL`+unattended+`AND placed AND coalesce(node, $3) = $3`,
		postgres.LeaseTime, takeOver, k.node.Name)
	runs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		ID   string
		Ours bool
	}])
	var chosen []string
	for _, run := range runs {
		if run.Ours || k.node.Able(ctx, run.ID) {
			chosen = append(chosen, run.ID)
		}
	}
	if len(chosen) == 0 {
		return err
	}
	return k.issue(ctx, takeOver, chosen)
}

// issue makes tickets for the placed runs that are named or, with none, for runs that can go anywhere.
func (k *desk) issue(ctx context.Context, takeOver bool, placed []string) error {
	ctx, cancel := context.WithTimeout(ctx, postgres.LeaseTime/2)
	defer cancel()
	return pgx.BeginFunc(ctx, k.pool, func(tx pgx.Tx) error {
		// One node issues at a time, so each sees the tickets of the one before.
		var turn bool
		if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(0, 3 + $1::boolean::int)`, placed != nil).Scan(&turn); err != nil || !turn {
			return err
		}
		var (
			id, queue string
			no        int64
			priority  int
			nos       []int64
			jobs      []river.InsertManyParams
		)
		// Work that was begun goes first.
		rows, _ := tx.Query(ctx, `SELECT r.no, r.id, CASE WHEN r.epoch > 1 THEN 1 ELSE 2 END,
			CASE WHEN placed THEN $5::text WHEN parent IS NULL THEN $6::text ELSE $7::text END`+unattended+
			`AND CASE WHEN $3::text[] IS NULL THEN NOT placed ELSE r.id = ANY ($3) AND coalesce(node, $4) = $4 END ORDER BY o.run LIMIT $8`,
			postgres.LeaseTime, takeOver, placed, k.node.Name, k.ownQueue, runQueue, shareQueue, issueAtOnce)
		if _, err := pgx.ForEachRow(rows, []any{&no, &id, &priority, &queue}, func() error {
			options := &river.InsertOpts{Queue: queue, Priority: priority}
			nos, jobs = append(nos, no), append(jobs, river.InsertManyParams{Args: ticket{id}, InsertOpts: options})
			return nil
		}); err != nil || len(jobs) == 0 {
			return err
		}
		inserted, err := k.client.InsertManyTx(ctx, tx, jobs)
		if err != nil {
			return err
		}
		tickets := make([]int64, len(inserted))
		for i, result := range inserted {
			tickets[i] = result.Job.ID
		}
		_, err = tx.Exec(ctx, `UPDATE orders SET ticket = t.id, node = CASE WHEN placed THEN $3::text END
			FROM unnest($1::bigint[], $2::bigint[]) t (no, id) WHERE run = t.no`, nos, tickets, k.node.Name)
		return err
	})
}
