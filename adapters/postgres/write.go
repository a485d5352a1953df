package postgres

import (
	"context"
	"crypto/rand"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Append implements [store.Store].
func (s *Store) Append(ctx context.Context, batch []store.Write) error {
	if len(batch) == 0 {
		return nil
	}
	var (
		ids    []string
		epochs []int64
	)
	facts, places := newColumns(), map[owner]int32{}
	for i := range batch {
		by := owner{batch[i].Run, batch[i].Epoch}
		if places[by] == 0 {
			ids, epochs = append(ids, by.run), append(epochs, by.epoch)
			places[by] = int32(len(ids))
		}
		if err := facts.add(places[by], &batch[i].Facts); err != nil {
			return s.explain(err)
		}
	}
	token, tries, stale := rand.Text(), 0, 0
	err := s.persist(ctx, func(ctx context.Context) error {
		tries++
		return s.pool.QueryRow(ctx, `SELECT append($31, $32, $33, $34, `+factsRow+`)`, facts.args(token, tries > 1, ids, epochs)...).Scan(&stale)
	})
	if err == nil && stale > 0 {
		by := owner{ids[stale-1], epochs[stale-1]}
		s.leases.lose(by)
		return s.explain(by.fenced())
	}
	return err
}

// Cancel implements [store.Store].
func (s *Store) Cancel(ctx context.Context, run string, cancel store.Cancel) error {
	return s.change(ctx, store.ErrNoRun, `WITH r AS (SELECT no FROM runs WHERE id = $2 FOR UPDATE),
		woken AS (UPDATE orders SET sent = sent + 1 FROM r WHERE run = no)
		INSERT INTO cancels (run, unit, reason) SELECT no, $3, $4 FROM r RETURNING remember($1)`,
		plain(run), []byte(cancel.Unit), []byte(cancel.Reason))
}

// Send implements [dispatch.Sender].
func (s *Store) Send(ctx context.Context, order dispatch.Order) error {
	return s.change(ctx, store.ErrNoRun, `INSERT INTO orders AS o (run, placed) SELECT no, $3 FROM runs WHERE id = $2
		ON CONFLICT (run) DO UPDATE SET sent = o.sent + 1, placed = CASE WHEN $4 THEN $3 ELSE o.placed END,
			node = CASE WHEN NOT $4 THEN o.node END, ticket = CASE WHEN NOT ($4 AND (o.placed OR $3)) THEN o.ticket END
		RETURNING remember($1)`, plain(order.Run), order.Placed, order.Anew)
}

// Sent implements [dispatch.Sender].
func (s *Store) Sent(ctx context.Context, run string) (bool, error) {
	return value[bool](ctx, s, `SELECT true FROM orders`+ofRun, plain(run))
}

// Resolve implements [store.Store].
func (s *Store) Resolve(ctx context.Context, run string, r store.Resolution, events ...event.Event) (bool, error) {
	var facts columns
	if err := facts.addEvents(1, events); err != nil {
		return false, s.explain(err)
	}
	var open *bool // Nil for an unknown run.
	closed, err := s.once(ctx, func(ctx context.Context, mark string) (bool, error) {
		err := s.pool.QueryRow(ctx, `SELECT CASE resolve($2, $3, $4, $5) WHEN true THEN remember($1) WHEN false THEN false END`,
			mark, plain(run), []byte(r.ID), blob(r.Body), facts.eventBody).Scan(&open)
		return open != nil && *open, err
	})
	if err == nil && !closed && open == nil {
		return false, store.ErrNoRun
	}
	return closed, err
}
