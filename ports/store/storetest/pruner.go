package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Prunable is a store that [Pruner] can test.
type Prunable interface {
	store.Store
	store.Pruner
	Charges(ctx context.Context, since time.Time) ([]meter.Line, error)
}

// Pruner runs the suite of [store.Pruner]. The database's stores must be [Prunable].
func Pruner(t *testing.T, database Database) {
	for name, test := range map[string]func(*testing.T, Prunable, Prunable){
		"a run goes, and nothing else":     deleted,
		"spend outlives its run":           spendStays,
		"only the owner deletes":           deleteFenced,
		"a reused id fences old owners":    reusedID,
		"shares go with their run":         deletedShares,
		"values go unless a run is new":    deletedValues,
		"live runs lose nothing meanwhile": pruneBeside,
	} {
		t.Run(name, func(t *testing.T) {
			connect := database(t)
			a, _ := connect().(Prunable)
			b, _ := connect().(Prunable)
			test(t, a, b)
		})
	}
}

var midnight = noon.Truncate(24 * time.Hour)

// everything is a fact of each sort.
func everything(run string) store.Facts {
	f := result("u", "k")
	f.Units, f.Events = []store.Unit{{ID: "u", State: "done", UpdatedAt: noon}}, []event.Event{note(run)}
	f.Interrupts = []store.Interrupt{{ID: "i", Unit: "u", Question: []byte("?")}}
	bought := store.Totals{Reserved: 1, Spent: 20, Held: 300, Usage: llm.Usage{Input: 1, CacheRead: 2, CacheWrite: 3, Output: 5, Reasoning: 4}}
	for i, model := range []string{"m", "m", "m", "other"} {
		f.Charges = append(f.Charges, store.Charge{Unit: "u", Model: model, At: noon.Add(time.Duration(i) * 7 * time.Hour), Totals: bought})
	}
	return f
}

// holdings returns all that can be read of a run's facts.
func holdings(t *testing.T, s store.Store, run string) string {
	ctx := t.Context()
	return fmt.Sprint(must(s.Units(ctx, run))(t), must(s.Records(ctx, run, ""))(t), len(must(s.Events(ctx, run, 0, 9))(t)),
		must(s.Totals(ctx, run))(t), must(s.Cancels(ctx, run))(t), must(s.Interrupts(ctx, run, ""))(t))
}

func deleted(t *testing.T, a, b Prunable) {
	ctx, keys := t.Context(), []string{"one", "dir/", "dir/\xff", "one more", "dir", "dir0"}
	first := everything("gone")
	for _, key := range keys {
		first.Values = append(first.Values, store.Value{Key: key, Body: []byte("v")})
	}
	create(t, a, "stays", everything("stays"))
	lease := create(t, a, "gone", first)
	ok(t, errors.Join(b.Cancel(ctx, "stays", store.Cancel{}), b.Cancel(ctx, "gone", store.Cancel{})))
	whole := holdings(t, b, "stays")

	for range 2 {
		ok(t, a.Delete(ctx, "gone", lease.Epoch, store.Keys{Exact: []string{"one"}, Prefixes: []string{"dir/"}}))
	}
	_, fenced := errors.AsType[*store.FencedError](a.Append(ctx, []store.Write{write("gone", lease, result("u", "late"))}))
	equal(t, "a late write is fenced", fenced, true)
	ok(t, errors.Join(lease.Release(), b.Compact(ctx)))
	_, err := b.Run(ctx, "gone")
	is(t, "Run", err, store.ErrNoRun)
	equal(t, "runs", len(must(b.Runs(ctx))(t)), 1)
	equal(t, "open interrupts", must(b.OpenInterrupts(ctx, ""))(t), []store.InterruptRef{{Run: "stays", ID: "i"}})
	equal(t, "values", must(b.Values(ctx, keys...))(t), [][]byte{nil, nil, nil, []byte("v"), []byte("v"), []byte("v")})
	equal(t, "the other run", holdings(t, b, "stays"), whole)
	create(t, b, "gone", store.Facts{})
	equal(t, "a new run with its id", holdings(t, a, "gone"), holdings(t, a, "unknown"))
}

func spendStays(t *testing.T, a, b Prunable) {
	ctx, ids := t.Context(), []string{"first", "second", "third"}
	leases := map[string]store.Lease{}
	for _, id := range ids {
		leases[id] = create(t, a, id, everything(id))
	}
	spend := func() []meter.Line { return must(b.Charges(ctx, midnight))(t) }
	before := spend()
	equal(t, "lines for two days and two models", len(before), 3)
	for _, id := range ids {
		ok(t, a.Delete(ctx, id, leases[id].Epoch, store.Keys{}))
		equal(t, "spend after a delete", spend(), before)
		ok(t, a.Compact(ctx))
		equal(t, "spend after compacting", spend(), before)
	}
}

func deleteFenced(t *testing.T, a, b Prunable) {
	stale := create(t, a, "r", everything("r"))
	ok(t, stale.Release())
	whole, lease := holdings(t, b, "r"), must(b.Claim(t.Context(), "r"))(t)
	_, fenced := errors.AsType[*store.FencedError](a.Delete(t.Context(), "r", stale.Epoch, store.Keys{}))
	equal(t, "fenced", fenced, true)
	equal(t, "the run", holdings(t, b, "r"), whole)
	ok(t, lease.Release())
}

func reusedID(t *testing.T, a, b Prunable) {
	ctx, first := t.Context(), create(t, a, "r", store.Facts{})
	ok(t, first.Release())
	second := must(a.Claim(ctx, "r"))(t)
	ok(t, errors.Join(a.Delete(ctx, "r", second.Epoch, store.Keys{}), second.Release(), a.Compact(ctx)))

	lease := create(t, b, "r", everything("r"))
	whole := holdings(t, b, "r")
	for range 3 {
		for _, stale := range []store.Lease{first, second} {
			_, fenced := errors.AsType[*store.FencedError](a.Append(ctx, []store.Write{write("r", stale, result("u", "late"))}))
			equal(t, "a write to the old run is fenced", fenced, true)
			_, fenced = errors.AsType[*store.FencedError](a.Delete(ctx, "r", stale.Epoch, store.Keys{}))
			equal(t, "a delete of the old run is fenced", fenced, true)
		}
		ok(t, lease.Release())
		lease = must(b.Claim(ctx, "r"))(t)
	}
	equal(t, "the new run", holdings(t, b, "r"), whole)
	ok(t, lease.Release())
}

func deletedShares(t *testing.T, a, b Prunable) {
	sharer, shares := a.(store.Sharer)
	if !shares {
		return
	}
	ctx, lease := t.Context(), create(t, a, "r", store.Facts{})
	ok(t, sharer.AddShare(ctx, "r", lease.Epoch, store.Run{ID: "share", Kind: "test"}, store.Unit{ID: "u", State: "pending"}))
	worker := must(b.Claim(ctx, "share"))(t)
	ok(t, b.Append(ctx, []store.Write{write("share", worker, everything("share"))}))
	before := must(b.Charges(ctx, midnight))(t)
	is(t, "with a share at work", a.Delete(ctx, "r", lease.Epoch, store.Keys{}), store.ErrBusy)
	ok(t, worker.Release())
	ok(t, a.Delete(ctx, "r", lease.Epoch, store.Keys{}))
	ok(t, a.Compact(ctx))
	_, err := b.Run(ctx, "share")
	is(t, "the share", err, store.ErrNoRun)
	equal(t, "spend", must(b.Charges(ctx, midnight))(t), before)
}

func deletedValues(t *testing.T, a, b Prunable) {
	pruner, prunes := a.(store.ValuePruner)
	if !prunes {
		return
	}
	ctx, keys := t.Context(), []string{"\x00", "a", "a\x00", "b", "\xff"}
	var first store.Facts
	for _, key := range slices.Backward(keys) {
		first.Values = append(first.Values, store.Value{Key: key, Body: []byte("v")})
	}
	create(t, b, "old", first)
	kind := must(b.Run(ctx, "old"))(t).Kind
	equal(t, "the first keys", must(pruner.ValueKeys(ctx, "", 2))(t), keys[:2])
	equal(t, "the rest", must(pruner.ValueKeys(ctx, "a", 9))(t), keys[2:])

	ok(t, pruner.DeleteValues(ctx, []string{"a", "unknown"}, kind, "old"))
	ok(t, pruner.DeleteValues(ctx, []string{"\xff"}, "another kind", ""))
	create(t, b, "new", store.Facts{})
	is(t, "with a newer run", pruner.DeleteValues(ctx, keys, kind, "old"), store.ErrBusy)
	is(t, "with a first run", pruner.DeleteValues(ctx, keys, kind, ""), store.ErrBusy)
	equal(t, "keys", must(pruner.ValueKeys(ctx, "", 9))(t), []string{"\x00", "a\x00", "b"})
	equal(t, "values", must(b.Values(ctx, "a", "b"))(t), [][]byte{nil, []byte("v")})
}

func pruneBeside(t *testing.T, a, b Prunable) {
	const writes = 50
	ctx, live := t.Context(), create(t, b, "live", store.Facts{})
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := range writes {
			f := result("u", fmt.Sprint(i))
			f.Charges = []store.Charge{{Model: "m", At: noon, Totals: store.Totals{Spent: 1}}}
			if err := b.Append(ctx, []store.Write{write("live", live, f)}); err != nil {
				t.Error(err)
			}
		}
	})
	for i := range 3 {
		id := fmt.Sprint("old", i)
		if err := errors.Join(a.Delete(ctx, id, create(t, a, id, everything(id)).Epoch, store.Keys{}), a.Compact(ctx)); err != nil {
			t.Error(err)
		}
	}
	writing.Wait()
	records := must(a.Records(ctx, "live", ""))(t)
	for i, r := range records {
		equal(t, "key", r.Key, fmt.Sprint(i))
	}
	equal(t, "records", len(records), writes)
	equal(t, "totals", must(a.Totals(ctx, "live"))(t), store.Totals{Spent: writes})
}
