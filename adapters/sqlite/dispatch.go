package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/dispatch"
)

// dispatchEvery is how often a node looks for due runs, which any process may have sent.
const dispatchEvery = 100 * time.Millisecond

// Send implements [dispatch.Sender].
func (s *Store) Send(ctx context.Context, order dispatch.Order) error {
	no, err := s.number(ctx, order.Run)
	if err != nil {
		return err
	}
	return explain(s.path, s.writer.transact(func() error {
		return s.writer.exec(`INSERT INTO orders (run, placed) VALUES (?1, ?2) ON CONFLICT DO UPDATE
			SET sent = sent + 1, placed = iif(?3, ?2, placed), node = iif(?3, NULL, node)`, no, order.Placed, order.Anew)
	}))
}

// Sent implements [dispatch.Sender].
func (s *Store) Sent(ctx context.Context, run string) (sent bool, err error) {
	err = s.readers.QueryRowContext(ctx, `SELECT count(*) FROM orders`+ofRun, run).Scan(&sent)
	return sent, explain(s.path, err)
}

// wake makes a run due again, if it was ever sent.
func (w *writer) wake(run int64) error {
	return w.exec(`UPDATE orders SET sent = sent + 1 WHERE run = ?`, run)
}

// dueRun is an order that a node may take.
type dueRun struct {
	no int64
	id string
	// homeless means that it is placed, and no node has had it yet.
	homeless bool
}

// Serve implements [dispatch.Dispatcher]. One machine has no use for shares.
func (s *Store) Serve(ctx context.Context, node dispatch.Node) error {
	var (
		turns   sync.WaitGroup
		working sync.Map
	)
	defer turns.Wait()
	room, tick := make(chan struct{}, node.Runs), time.NewTicker(dispatchEvery)
	defer tick.Stop()
	// Each round reads one page, so that its cost does not grow with the queue.
	for after := int64(0); ctx.Err() == nil; <-tick.C {
		if len(room) == cap(room) {
			continue
		}
		page := node.Runs + dispatch.LookAtOnce
		due, err := query(ctx, s, func(rows *sql.Rows, r *dueRun) error { return rows.Scan(&r.no, &r.id, &r.homeless) },
			`SELECT no, id, placed AND node IS NULL FROM orders JOIN runs ON no = run WHERE sent > done AND coalesce(node, ?1) = ?1
			AND run > ?2 ORDER BY run LIMIT ?3`, node.Name, after, page)
		if err != nil && ctx.Err() == nil {
			node.Log.Warn("no runs can be dispatched", "error", err)
		}
		for _, run := range due {
			if _, ours := working.Load(run.no); ours || len(room) == cap(room) {
				continue
			}
			if owned, _ := s.owned(run.id); owned || run.homeless && !node.Able(ctx, run.id) {
				continue
			}
			working.Store(run.no, nil)
			room <- struct{}{}
			turns.Go(func() {
				if err := s.takeTurn(node, run); err != nil {
					node.Log.Warn("a turn was not recorded", "run", run.id, "error", explain(s.path, err))
				}
				working.Delete(run.no)
				<-room
			})
		}
		// With room left, this page has no more for this node.
		if after = 0; len(due) == page && len(room) < cap(room) {
			after = due[page-1].no
		}
	}
	return nil
}

func (s *Store) takeTurn(node dispatch.Node, run dueRun) error {
	var sent int64
	w, turn := s.writer, dispatch.Ticket{Run: run.id}
	err := w.transact(func() error {
		return w.scan(`UPDATE orders SET turns = turns + 1, node = iif(placed, ?2, NULL)
			WHERE run = ?1 AND sent > done AND coalesce(node, ?2) = ?2 RETURNING sent, turns - 1`, []any{run.no, node.Name}, &sent, &turn.Lost)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil // Another process was quicker.
	} else if err != nil {
		return err
	}
	if !node.Work(turn) {
		sent = 0
	}
	return w.transact(func() error {
		return w.exec(`UPDATE orders SET done = max(done, ?), turns = 0 WHERE run = ?`, sent, run.no)
	})
}
