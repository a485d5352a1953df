package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const (
	// Batches are asked about after firstPoll, and then ever less often.
	firstPoll, slowestPoll = 250 * time.Millisecond, time.Minute
	// longestRound is how long results wait for slower batches before they are built on.
	longestRound = 10 * time.Minute
	// settling is how long a batch may take to be listed, if its sender died while sending it.
	settling = 10 * time.Second
	// notFound is the status with which a provider says that it has no such batch.
	notFound = 404
)

// await takes in results until no batch is open, a round is over, or the time has come.
func (d *depot) await(ctx context.Context, until time.Time) error {
	began, open := time.Now(), len(d.tickets)
	heard := began
	for wait := firstPoll; ; wait = min(wait*3/2, slowestPoll) {
		for _, t := range slices.Clone(d.tickets) {
			// The provider goes on whether or not it can be reached, so there is no hurry to give up.
			if err := d.check(ctx, t); err == nil || errors.Is(err, errFull) {
				heard = time.Now()
			} else if !isPassing(err) || time.Since(heard) > 6*patience {
				return err
			}
		}
		if !until.IsZero() {
			wait = min(wait, time.Until(until))
		}
		if len(d.tickets) == 0 || wait <= 0 || len(d.tickets) < open && time.Since(began) > longestRound {
			return nil
		}
		if err := d.pause(ctx, wait); err != nil {
			return err
		}
	}
}

// recall cancels the open batches, and takes in what they have done. The worst
// case of one that has not ended in time stays held.
func (d *depot) recall(ctx context.Context, until time.Time) error {
	d.recalling = true
	for len(d.tickets) > 0 && time.Now().Before(until) {
		if err := d.await(ctx, until); err != nil {
			return err
		}
	}
	for _, t := range slices.Clone(d.tickets) {
		if err := d.giveUp(t, "has not ended"); err != nil {
			return err
		}
	}
	return nil
}

func (d *depot) giveUp(t *ticket, why string) error {
	d.say("The batch %s %s. Its worst case stays held, and its rows are asked again.", cmp.Or(t.ID, t.Tag), why)
	return d.close(t, nil, nil, nil)
}

// reorder gives up on a batch, and lets its requests go into another.
func (d *depot) reorder(ctx context.Context, t *ticket, why string) error {
	items, err := fetchOne[[]item](ctx, d.session, d.itemsKey(t))
	if err != nil {
		return err
	}
	d.forget(items)
	return d.giveUp(t, why)
}

// check asks the provider about one batch, and takes in its results if it has ended.
func (d *depot) check(ctx context.Context, t *ticket) error {
	model, err := d.Registry.Lookup(t.Model)
	if err != nil {
		return fmt.Errorf("a batch is still open: %w", err)
	}
	batcher, err := d.Router.Batcher(ctx, model)
	if err == nil && t.ID == "" {
		err = d.find(ctx, batcher, t)
	}
	if err != nil || t.ID == "" {
		return err
	}
	ended, err := batcher.Ended(ctx, t.ID)
	if ended {
		err = d.collect(ctx, batcher, model, t)
	} else if err == nil && d.recalling && !t.cancelled {
		// It fails for a batch that has just ended, which the next look will show.
		t.cancelled = batcher.Cancel(ctx, t.ID) == nil
	}
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Status == notFound && slices.Contains(d.tickets, t) {
		return d.reorder(ctx, t, "is unknown to the provider")
	}
	return err
}

// find settles whether a batch whose submission gave no answer was taken.
func (d *depot) find(ctx context.Context, batcher llm.Batcher, t *ticket) error {
	id, err := batcher.Find(ctx, t.Tag, t.Size, t.Submitted)
	switch {
	case errors.Is(err, llm.ErrUndecided):
		return nil
	case err != nil:
		return err
	case id != "":
		return d.identify(t, id)
	}
	if t.missed = cmp.Or(t.missed, time.Now()); time.Since(t.missed) < settling {
		return nil
	}
	if !t.Tried && d.unit.MayHaveRival() {
		return d.reorder(ctx, t, "has not reached the provider, but a process that has only stalled could still send it")
	}
	items, err := fetchOne[[]item](ctx, d.session, d.itemsKey(t))
	if err != nil {
		return err
	}
	return d.close(t, items, nil, nil)
}

// collect stores all the results of a batch that has ended, or none.
func (d *depot) collect(ctx context.Context, batcher llm.Batcher, model route.Entry, t *ticket) error {
	items, err := fetchOne[[]item](ctx, d.session, d.itemsKey(t))
	var call route.Call
	if err == nil && t.Schema != nil {
		call.Schema, err = schema.Compile(t.Schema)
	}
	if err != nil {
		return err
	}
	results, rest := make([]*llm.BatchResult, len(items)), llm.BatchResult{Err: &llm.Error{Kind: llm.Truncated, Message: "the batch has no result for it"}}
	for result, err := range batcher.Results(ctx, t.ID) {
		switch {
		case err != nil:
			return err
		case result.Index == llm.TheRest:
			rest = result
		case result.Index < len(results):
			results[result.Index] = &result
		}
	}
	outcomes, cost := make([]route.Outcome, len(items)), budget.Cost{}
	for i, it := range items {
		outcomes[i] = d.Router.Conclude(&call, route.Order{Entry: model, Worst: it.Worst}, *cmp.Or(results[i], &rest))
		cost = cost.Plus(outcomes[i].Cost)
	}
	err = d.close(t, items, outcomes, func(f *durable.Facts) {
		for i, it := range items {
			if e := outcomes[i].Err; results[i] != nil || e.Kind != llm.BadRequest {
				d.file(f, t, it, &outcomes[i])
			}
		}
	})
	if err != nil {
		return err
	}
	d.say("The batch %s has ended, for %s.", t.ID, cost.Total())
	// A batch that was refused as a whole is no fault of its rows.
	if e := outcomes[0].Err; e != nil && (route.IsHalt(e.Kind) || results[0] == nil && e.Kind == llm.BadRequest) {
		return d.setBack(ctx, t, e)
	}
	return nil
}

// file stores the note that follows from one result. A request that got no answer
// is ordered again, a few times.
func (d *depot) file(f *durable.Facts, t *ticket, it item, out *route.Outcome) {
	if e := out.Err; e != nil && (route.IsHalt(e.Kind) || route.IsPassing(e.Kind) || e.Kind == llm.Cancelled) {
		request := shorten(string(it.Request))
		if d.misses[request]++; d.recalling || route.IsThrottle(e.Kind) && t.Size > 1 || route.NeedsFunds(e) || d.misses[request] < maxSetbacks {
			return
		}
	}
	n := d.after(note{effort: it.effort}, out, t.By, t.Policy)
	keep(f, string(it.Key), n)
	// Other rows with the same request are to judge this answer, and not order their own.
	if n.State == unchecked && it.Attempts == 0 {
		keep(f, string(it.Request), n)
	}
}
