package pipeline

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// A batch is well under what the providers take, and its results fit in memory.
const (
	batchRequests = 10_000
	batchBytes    = 32 << 20
)

// cancelTime is how long a provider may take to end a batch that was cancelled.
const cancelTime = 10 * time.Minute

var (
	// errOrdered leaves a question until its batch has ended.
	errOrdered = errors.New("the answer will come in a batch")
	// errFull ends a sweep, since no more may be ordered until a batch has ended.
	errFull = errors.New("no more fits in batches for now")
)

// batches reports whether a step's calls go in batches.
func (s *session) batches(st *step) bool { return s.Batch && st.Tools == nil && s.pass.Sample == 0 }

// depot puts questions into batches, and takes their results in. It works in
// rounds: a sweep orders all that is due and affordable, and the results make the
// next steps and repairs due, and free what was held for their worst case.
type depot struct {
	*session
	limit money.USD

	mu      sync.Mutex
	tickets []*ticket
	trays   map[trayKey]*tray
	// ordered holds the requests that are in a tray or a batch.
	ordered map[rowID]struct{}
	// room is how many those may be. It shrinks when the provider's queue is full.
	room int
	// unsent is the worst case of what is in trays.
	unsent money.USD
	// misses counts by request how often a batch gave no answer.
	misses map[rowID]int
	// setbacks counts the submissions that have failed since one last succeeded.
	setbacks int
	// recalling means that open batches are to be cancelled.
	recalling bool
}

type trayKey struct {
	step  *step
	model string
}

// tray is a batch being filled.
type tray struct {
	model    route.Entry
	items    []item
	requests []llm.Request
	bytes    int64
}

// workInBatches does what can be done in batches, in the time that there is for
// them. When it returns nil no batch is open, and what is left is for live calls.
func (s *session) workInBatches(ctx context.Context, limit money.USD, began time.Time) error {
	d := &depot{session: s, limit: limit, trays: map[trayKey]*tray{}, ordered: map[rowID]struct{}{}, misses: map[rowID]int{}, room: math.MaxInt}
	if err := d.restore(ctx); err != nil || !s.Batch && len(d.tickets) == 0 {
		return err
	}
	for recalled := false; ; {
		t, err := s.survey(ctx, nil)
		if err != nil {
			return err
		}
		if s.meter.set(t.progress); recalled || t.progress.Done == t.progress.Total && len(d.tickets) == 0 {
			return nil
		}
		cutoff, grace := s.cutoff(began, t.Forecast)
		if recalled = !s.Batch || !cutoff.IsZero() && !time.Now().Before(cutoff); recalled {
			s.say("Moving the unfinished rows from batches to live calls.")
			err = d.recall(ctx, time.Now().Add(grace))
		} else if err = d.stock(ctx); err == nil {
			err = d.await(ctx, cutoff)
		}
		if err != nil {
			return err
		}
	}
}

// cutoff returns when to give up on batches so that live calls can meet the
// deadline, and how long cancelled ones are then waited for. Zero means never.
func (s *session) cutoff(began time.Time, rest Forecast) (at time.Time, grace time.Duration) {
	if s.Deadline == (Deadline{}) {
		return time.Time{}, cancelTime
	}
	deadline := cmp.Or(s.Deadline.At, began.Add(s.Deadline.After))
	grace = min(cancelTime, max(deadline.Sub(began)/10, time.Minute))
	return deadline.Add(-grace - rest.live*3/2), grace
}

// stock orders what is due, and submits it.
func (d *depot) stock(ctx context.Context) error {
	err := d.sweep(ctx, d.order)
	for key := range d.trays {
		if err == nil || errors.Is(err, errFull) {
			err = d.submit(ctx, key)
		} else {
			d.forget(d.take(key).items)
		}
	}
	// What the open batches turn out not to need may pay for more.
	if errors.Is(err, errFull) || route.NeedsFunds(err) && len(d.tickets) > 0 {
		return nil
	}
	return err
}

// order is the [asker] that puts a question in a tray.
func (d *depot) order(ctx context.Context, r *row, q *question) error {
	if !d.batches(q.step) {
		return d.askLive(ctx, r, q)
	}
	call := d.callFor(q)
	call.Budget = d.unit.Budget()
	order, err := d.Router.Order(ctx, call)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, underWay := d.ordered[shorten(q.request)]; underWay {
		return errOrdered
	}
	key, size := trayKey{q.step, order.Entry.ID}, budget.InputBound(order.Request)
	if t := d.trays[key]; t != nil && t.bytes+size > batchBytes {
		if err := d.submit(ctx, key); err != nil {
			return err
		}
	}
	// A lone order goes on, to be refused by the budget itself.
	left := d.limit - call.Budget.Cost().Total() - d.unsent
	if len(d.ordered) >= d.room || order.Worst > left && len(d.ordered) > 0 {
		return errFull
	}
	t := cmp.Or(d.trays[key], &tray{model: order.Entry})
	t.items = append(t.items, item{Key: []byte(q.key), Request: []byte(q.request), Worst: order.Worst, effort: q.note.effort})
	t.requests, t.bytes = append(t.requests, order.Request), t.bytes+size
	d.trays[key], d.ordered[shorten(q.request)], d.unsent = t, struct{}{}, d.unsent+order.Worst
	if len(t.items) == batchRequests {
		err = d.submit(ctx, key)
	}
	return cmp.Or(err, errOrdered)
}

// take removes a tray.
func (d *depot) take(key trayKey) *tray {
	t := d.trays[key]
	delete(d.trays, key)
	d.unsent -= worstOf(t.items)
	return t
}

// forget lets items be ordered again.
func (d *depot) forget(items []item) {
	for _, it := range items {
		delete(d.ordered, shorten(string(it.Request)))
	}
}

// pause waits for a time, unless the pass is stopped first.
func (s *session) pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-s.pass.Drain:
	case <-ctx.Done():
	}
	return errStopped
}
