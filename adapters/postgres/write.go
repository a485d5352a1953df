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
	return s.change(ctx, `WITH r AS (SELECT no FROM runs WHERE id = $1 FOR UPDATE),
		woken AS (UPDATE orders SET sent = sent + 1 FROM r WHERE run = no)
		INSERT INTO cancels (run, unit, reason) SELECT no, $2, $3 FROM r RETURNING true`,
		plain(run), []byte(cancel.Unit), []byte(cancel.Reason))
}

// Send implements [dispatch.Sender].
func (s *Store) Send(ctx context.Context, order dispatch.Order) error {
	return s.change(ctx, `INSERT INTO orders AS o (run, placed) SELECT no, $2 FROM runs WHERE id = $1
		ON CONFLICT (run) DO UPDATE SET sent = o.sent + 1, placed = CASE WHEN $3 THEN $2 ELSE o.placed END,
			node = CASE WHEN NOT $3 THEN o.node END, ticket = CASE WHEN NOT ($3 AND (o.placed OR $2)) THEN o.ticket END
		RETURNING true`, plain(order.Run), order.Placed, order.Anew)
}

// Sent implements [dispatch.Sender].
func (s *Store) Sent(ctx context.Context, run string) (bool, error) {
	return value[bool](ctx, s, `SELECT true FROM orders`+ofRun, plain(run))
}

// change runs a statement that returns true unless its run is unknown.
func (s *Store) change(ctx context.Context, sql string, args ...any) error {
	found, err := value[bool](ctx, s, sql, args...)
	if err == nil && !found {
		return store.ErrNoRun
	}
	return err
}

// Resolve implements [store.Store].
func (s *Store) Resolve(ctx context.Context, run string, r store.Resolution, events ...event.Event) (bool, error) {
	var facts columns
	if err := facts.addEvents(1, events); err != nil {
		return false, s.explain(err)
	}
	closed, err := value[*bool](ctx, s, `SELECT resolve($1, $2, $3, $4)`, plain(run), []byte(r.ID), blob(r.Body), facts.eventBody)
	if err != nil {
		return false, err
	}
	if closed == nil {
		return false, store.ErrNoRun
	}
	return *closed, nil
}
