package pipeline

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// maxSetbacks is how often in a row a batch may fail to be submitted, or to give
// a request its answer.
const maxSetbacks = 3

// ticket is the record of a batch that a provider has, or may have. It is stored
// before the batch is sent, with all that is needed to take in its results even if
// the pipeline changes meanwhile. Its JSON form is a stored format.
type ticket struct {
	// Tag is our name for the batch, and ID the provider's, once it is known.
	Tag       string    `json:"tag"`
	ID        string    `json:"id,omitempty"`
	Size      int       `json:"size"`
	Submitted time.Time `json:"submitted"`
	// Tried means that the submission has come back, so its sender will send no more.
	Tried bool `json:"tried,omitempty"`
	// Run holds the batch's worst case.
	Run    string          `json:"run"`
	Model  string          `json:"model"`
	By     string          `json:"by"`
	Schema json.RawMessage `json:"schema,omitempty"`
	Policy policy          `json:"policy"`

	// missed is when the provider first said that it has no such batch.
	missed    time.Time
	cancelled bool
}

// item is one request of a batch. Its JSON form is a stored format.
type item struct {
	Key     []byte    `json:"key"`
	Request []byte    `json:"request"`
	Worst   money.USD `json:"worst"`
	effort
}

func worstOf(items []item) (sum money.USD) {
	for _, it := range items {
		sum += it.Worst
	}
	return sum
}

func (s *session) ticketsKey() string        { return s.ledgerKey() + "/batches" }
func (s *session) itemsKey(t *ticket) string { return s.ticketsKey() + "/" + t.Tag }

func (s *session) openBatches(ctx context.Context) ([]*ticket, error) {
	return fetchOne[[]*ticket](ctx, s, s.ticketsKey())
}

// restore takes up the batches that an earlier pass left open.
func (d *depot) restore(ctx context.Context) (err error) {
	if d.tickets, err = d.openBatches(ctx); err != nil {
		return err
	}
	for _, t := range d.tickets {
		items, err := fetchOne[[]item](ctx, d.session, d.itemsKey(t))
		if err != nil {
			return err
		}
		for _, it := range items {
			d.ordered[shorten(string(it.Request))] = struct{}{}
		}
	}
	return nil
}

// submit sends a tray as a batch. Its ticket and its hold on the budget come first.
func (d *depot) submit(ctx context.Context, key trayKey) error {
	tray, st := d.take(key), key.step
	batcher, err := d.Router.Batcher(ctx, tray.model)
	if err != nil {
		return err
	}
	t := &ticket{
		Tag: rand.Text(), Size: len(tray.items), Submitted: time.Now(), Run: d.runID,
		Model: key.model, By: st.endpoints[key.model], Schema: st.Schema, Policy: st.policy(),
	}
	err = d.unit.Hold(ctx, t.Model, worstOf(tray.items), func(f *durable.Facts) {
		d.tickets = append(d.tickets, t)
		keep(f, d.ticketsKey(), d.tickets)
		keep(f, d.itemsKey(t), tray.items)
	})
	if err != nil {
		d.forget(tray.items)
		return err
	}
	id, err := batcher.Submit(ctx, t.Tag, tray.requests)
	if t.Tried = true; err == nil {
		d.setbacks = 0
		d.say("Submitted a batch of %d for step %s: %s.", t.Size, st.ID, id)
	}
	// Unless it was turned away, the ticket stays until the provider says whether it has the batch.
	var unrecorded error
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Unbilled {
		unrecorded = d.close(t, tray.items, nil, nil)
	} else if unrecorded = d.identify(t, id); unrecorded != nil {
		d.disown(ctx, batcher, t)
	}
	if unrecorded != nil || err == nil {
		return unrecorded
	}
	return d.setBack(ctx, t, err)
}

// disown cancels a batch that went out after another owner of the run had given up
// on it, and whose results no one will take. If that fails, its worst case is still held.
func (d *depot) disown(ctx context.Context, batcher llm.Batcher, t *ticket) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer stop()
	open, err := d.openBatches(ctx)
	if err != nil || slices.ContainsFunc(open, func(o *ticket) bool { return o.Tag == t.Tag }) {
		return
	}
	id := t.ID
	if id == "" {
		id, _ = batcher.Find(ctx, t.Tag, t.Size, t.Submitted)
	}
	if id != "" {
		_ = batcher.Cancel(ctx, id)
	}
}

// setBack decides what follows when a provider does not take a batch.
func (d *depot) setBack(ctx context.Context, t *ticket, err error) error {
	e, ok := errors.AsType[*llm.Error](err)
	throttled := ok && route.IsThrottle(e.Kind)
	if throttled { // Providers limit how much may be queued, without saying how much.
		d.room = max(len(d.ordered), t.Size/2, 1)
	}
	if !throttled || t.Size == 1 && len(d.tickets) == 0 {
		d.setbacks++
	}
	if !isPassing(err) || d.setbacks >= maxSetbacks {
		return fmt.Errorf("%s did not take a batch: %w", t.Model, err)
	}
	if err := d.pause(ctx, max(e.RetryAfter, time.Second<<(2*d.setbacks))); err != nil {
		return err
	}
	return errFull
}

// isPassing reports whether a provider may well not fail in this way the next time.
func isPassing(err error) bool {
	e, ok := errors.AsType[*llm.Error](err)
	return ok && route.IsPassing(e.Kind)
}

func (d *depot) identify(t *ticket, id string) error {
	t.ID = id
	return d.unit.Commit(func(f *durable.Facts) { keep(f, d.ticketsKey(), d.tickets) })
}

// close ends a ticket. What was held for the items is replaced by what the
// outcomes cost, in one commit with what more adds.
func (d *depot) close(t *ticket, items []item, outcomes []route.Outcome, more func(*durable.Facts)) error {
	d.forget(items)
	held := worstOf(items)
	if t.Run != d.runID { // That run was cancelled, and keeps the worst case as its cost.
		held, outcomes = 0, nil
	}
	d.tickets = slices.DeleteFunc(d.tickets, func(open *ticket) bool { return open == t })
	return d.unit.Redeem(t.Model, held, outcomes, func(f *durable.Facts) {
		keep(f, d.ticketsKey(), d.tickets)
		if f.Keep(d.itemsKey(t), nil); more != nil {
			more(f)
		}
	})
}
