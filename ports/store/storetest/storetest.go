// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Database makes an empty database, and returns a function that connects to it.
// Each connection stands for another process.
type Database func(t *testing.T) (connect func() store.Store)

// Run runs the suite.
func Run(t *testing.T, database Database) {
	for name, test := range map[string]func(*testing.T, store.Store, store.Store){
		"a run reads back as it was created":      created,
		"values outlive their run":                values,
		"many values are read at once":            manyValues,
		"packing changes nothing that is read":    packed,
		"unknown runs":                            unknown,
		"an id is taken once":                     takenOnce,
		"a run has one owner":                     oneOwner,
		"a stale owner is fenced":                 fenced,
		"a batch commits whole or not at all":     atomicBatch,
		"facts read back in order":                readBack,
		"concurrent writers lose nothing":         concurrent,
		"a cancel needs no lease":                 cancel,
		"runs keep their facts apart":             apart,
		"bodies and ids are kept byte for byte":   exact,
		"one of many claimants wins a free run":   race,
		"runs are listed newest first, and light": listed,
		"interrupts open and close":               interrupts,
		"one of many resolutions stands":          resolvedOnce,
	} {
		t.Run(name, func(t *testing.T) {
			connect := database(t)
			test(t, connect(), connect())
		})
	}
}

var noon = time.Date(2027, 1, 5, 12, 0, 0, 123456000, time.UTC)

func create(t *testing.T, s store.Store, id string, first store.Facts) store.Lease {
	t.Helper()
	run := store.Run{ID: id, Kind: "test", Definition: []byte("{}"), CreatedAt: noon, Standing: store.Standing{Cap: 5 * money.Dollar}}
	lease := must(s.Create(t.Context(), run, first))(t)
	t.Cleanup(func() { _ = lease.Release() })
	return lease
}

func write(run string, lease store.Lease, facts store.Facts) store.Write {
	return store.Write{Run: run, Epoch: lease.Epoch, Facts: facts}
}

func result(unit, key string) store.Facts {
	return store.Facts{Records: []store.Record{{Unit: unit, Key: key, Phase: store.Result, Body: []byte("1")}}}
}

func note(run string) event.Event {
	return event.Event{Identity: event.Identity{RunID: run}, Name: "test:note", At: event.At(noon), Source: event.Source{Plugin: "test"}}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func is(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: error = %v, want %v", what, err, want)
	}
}

func created(t *testing.T, a, b store.Store) {
	units := []store.Unit{{ID: "z", State: "pending", UpdatedAt: noon}, {ID: "a", State: "pending", UpdatedAt: noon}}
	create(t, a, "r", store.Facts{Units: units, Events: []event.Event{note("r")}})
	equal(t, "run", must(b.Run(t.Context(), "r"))(t), store.Run{
		ID: "r", Kind: "test", Definition: []byte("{}"), CreatedAt: noon, Owned: true,
		Standing: store.Standing{Status: store.Pending, Cap: 5 * money.Dollar},
	})
	equal(t, "units", must(b.Units(t.Context(), "r"))(t), units)
	equal(t, "events", len(must(b.Events(t.Context(), "r", 0, 10))(t)), 1)
	equal(t, "totals", must(b.Totals(t.Context(), "r"))(t), store.Totals{})
}

func unknown(t *testing.T, s, _ store.Store) {
	_, err := s.Run(t.Context(), "r")
	is(t, "Run", err, store.ErrNoRun)
	_, err = s.Claim(t.Context(), "r")
	is(t, "Claim", err, store.ErrNoRun)
	is(t, "Cancel", s.Cancel(t.Context(), "r", store.Cancel{}), store.ErrNoRun)
	equal(t, "records", len(must(s.Records(t.Context(), "r", ""))(t)), 0)
}

func takenOnce(t *testing.T, a, b store.Store) {
	lease := create(t, a, "r", store.Facts{})
	_, err := b.Create(t.Context(), store.Run{ID: "r"}, result("u", "k"))
	is(t, "Create while owned", err, store.ErrExists)
	ok(t, lease.Release())
	_, err = b.Create(t.Context(), store.Run{ID: "r"}, result("u", "k"))
	is(t, "Create when free", err, store.ErrExists)
	equal(t, "records", len(must(b.Records(t.Context(), "r", ""))(t)), 0)
	equal(t, "owned", must(b.Run(t.Context(), "r"))(t).Owned, false)
}

func oneOwner(t *testing.T, a, b store.Store) {
	first := create(t, a, "r", store.Facts{})
	for _, s := range []store.Store{a, b} {
		_, err := s.Claim(t.Context(), "r")
		is(t, "Claim while owned", err, store.ErrBusy)
	}
	ok(t, a.Append(t.Context(), []store.Write{write("r", first, result("u", "k"))}))
	ok(t, first.Release())
	ok(t, create(t, a, "another", store.Facts{}).Release())
	second := must(b.Claim(t.Context(), "r"))(t)
	if second.Epoch != first.Epoch+1 {
		t.Errorf("epoch went from %d to %d", first.Epoch, second.Epoch)
	}
	equal(t, "owned", must(a.Run(t.Context(), "r"))(t).Owned, true)
	ok(t, second.Release())
}

func fenced(t *testing.T, a, b store.Store) {
	stale, other := create(t, a, "r", store.Facts{}), create(t, a, "other", store.Facts{})
	ok(t, stale.Release())
	owner := must(b.Claim(t.Context(), "r"))(t)
	err := a.Append(t.Context(), []store.Write{write("other", other, result("u", "k")), write("r", stale, result("u", "k"))})
	got, _ := errors.AsType[*store.FencedError](err)
	equal(t, "error", got, &store.FencedError{Run: "r", Epoch: stale.Epoch})
	equal(t, "records of the other run", len(must(b.Records(t.Context(), "other", ""))(t)), 0)
	ok(t, b.Append(t.Context(), []store.Write{write("r", owner, result("u", "k"))}))
	ok(t, owner.Release())
}

func atomicBatch(t *testing.T, a, b store.Store) {
	lease := create(t, a, "r", result("u", "k"))
	err := a.Append(t.Context(), []store.Write{
		write("r", lease, store.Facts{
			Units: []store.Unit{{ID: "u"}}, Events: []event.Event{note("r")}, Standing: &store.Standing{Status: store.Completed},
			Charges: []store.Charge{{At: noon, Totals: store.Totals{Spent: 1}}},
		}),
		write("r", lease, result("u", "k")),
	})
	if err == nil {
		t.Fatal("a step's result was recorded twice")
	}
	equal(t, "status", must(b.Run(t.Context(), "r"))(t).Status, store.Pending)
	equal(t, "units", len(must(b.Units(t.Context(), "r"))(t)), 0)
	equal(t, "events", len(must(b.Events(t.Context(), "r", 0, 10))(t)), 0)
	equal(t, "totals", must(b.Totals(t.Context(), "r"))(t), store.Totals{})
	ok(t, a.Append(t.Context(), []store.Write{write("r", lease, result("u", "next"))}))
}

func readBack(t *testing.T, a, b store.Store) {
	lease := create(t, a, "r", store.Facts{Units: []store.Unit{{ID: "z", UpdatedAt: noon}, {ID: "a", UpdatedAt: noon}}})
	records := []store.Record{
		{Unit: "z", Key: "b", Phase: store.Intent, Body: []byte("1")},
		{Unit: "a", Key: "b", Phase: store.Intent, Body: []byte("2")},
		{Unit: "z", Key: "a", Phase: store.Result, Body: []byte("3")},
		{Unit: "z", Key: "b", Phase: store.Result, Body: []byte("4")},
	}
	done := store.Unit{ID: "z", State: "done", Reason: "why", UpdatedAt: noon.Add(time.Hour)}
	standing := store.Standing{Status: store.Waiting, Reason: "budget", Cap: money.Unlimited}
	usage := llm.Usage{Input: 1, CacheRead: 2, CacheWrite: 3, Output: 5, Reasoning: 4}
	ok(t, a.Append(t.Context(), []store.Write{
		write("r", lease, store.Facts{
			Records: records[:2], Events: []event.Event{note("r"), note("r")},
			Charges: []store.Charge{{At: noon, Totals: store.Totals{Reserved: 100}}},
		}),
		write("r", lease, store.Facts{
			Records: records[2:], Events: []event.Event{note("r")}, Units: []store.Unit{done}, Standing: &standing,
			Charges: []store.Charge{{At: noon, Totals: store.Totals{Reserved: -60, Spent: 7, Held: 9, Usage: usage}}},
		}),
	}))
	equal(t, "all records", must(b.Records(t.Context(), "r", ""))(t), records)
	equal(t, "one unit's records", must(b.Records(t.Context(), "r", "z"))(t), []store.Record{records[0], records[2], records[3]})
	equal(t, "units", must(b.Units(t.Context(), "r"))(t), []store.Unit{done, {ID: "a", UpdatedAt: noon}})
	equal(t, "standing", must(b.Run(t.Context(), "r"))(t).Standing, standing)
	equal(t, "totals", must(b.Totals(t.Context(), "r"))(t), store.Totals{Reserved: 40, Spent: 7, Held: 9, Usage: usage})
	second := note("r")
	second.Seq = 1
	equal(t, "a page of events", must(b.Events(t.Context(), "r", 1, 1))(t), [][]byte{must(second.Marshal())(t)})
}

func concurrent(t *testing.T, a, b store.Store) {
	const writers, each = 8, 10
	lease := create(t, a, "r", store.Facts{})
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				facts := result(fmt.Sprint(w), fmt.Sprint(i))
				facts.Events = []event.Event{note("r")}
				is(t, "Append", []store.Store{a, b}[w%2].Append(t.Context(), []store.Write{write("r", lease, facts)}), nil)
			}
		})
	}
	wg.Wait()
	equal(t, "records", len(must(b.Records(t.Context(), "r", ""))(t)), writers*each)
	lines := must(b.Events(t.Context(), "r", 0, 1000))(t)
	equal(t, "events", len(lines), writers*each)
	for i, line := range lines {
		equal(t, "seq", must(event.Parse(line))(t).Seq, int64(i))
	}
}

func cancel(t *testing.T, a, b store.Store) {
	create(t, a, "r", store.Facts{})
	want := []store.Cancel{{Unit: "u", Reason: "one"}, {Reason: "all"}}
	for _, c := range want {
		ok(t, b.Cancel(t.Context(), "r", c))
	}
	equal(t, "cancels", must(a.Cancels(t.Context(), "r"))(t), want)
}

func apart(t *testing.T, a, b store.Store) {
	for _, id := range []string{"r", "R"} {
		facts := result("u", "k")
		facts.Units, facts.Events = []store.Unit{{ID: "u"}}, []event.Event{note(id)}
		facts.Charges = []store.Charge{{At: noon, Totals: store.Totals{Spent: 1}}}
		create(t, a, id, facts)
	}
	ok(t, a.Cancel(t.Context(), "r", store.Cancel{}))
	equal(t, "records", len(must(b.Records(t.Context(), "R", "u"))(t)), 1)
	equal(t, "units", len(must(b.Units(t.Context(), "R"))(t)), 1)
	equal(t, "events", must(b.Events(t.Context(), "R", 0, 10))(t), [][]byte{must(note("R").Marshal())(t)})
	equal(t, "spent", must(b.Totals(t.Context(), "R"))(t).Spent, 1)
	equal(t, "cancels", len(must(b.Cancels(t.Context(), "R"))(t)), 0)
}

func exact(t *testing.T, a, b store.Store) {
	body := make([]byte, 4<<20)
	for i := range body {
		body[i] = byte(i)
	}
	records := []store.Record{{Unit: `'; DROP TABLE "é/😀" --`, Key: "007", Phase: store.Result, Body: body}}
	create(t, a, "r", store.Facts{Records: records})
	if got := must(b.Records(t.Context(), "r", records[0].Unit))(t); !reflect.DeepEqual(got, records) {
		t.Error("the record changed")
	}
}

func race(t *testing.T, a, b store.Store) {
	ok(t, create(t, a, "r", store.Facts{}).Release())
	var wins atomic.Int32
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			lease, err := []store.Store{a, b}[i%2].Claim(t.Context(), "r")
			if err != nil {
				is(t, "Claim", err, store.ErrBusy)
				return
			}
			wins.Add(1)
			t.Cleanup(func() { _ = lease.Release() })
		})
	}
	wg.Wait()
	equal(t, "owners", wins.Load(), 1)
}

func listed(t *testing.T, a, b store.Store) {
	ok(t, create(t, a, "old", store.Facts{}).Release())
	create(t, a, "new", store.Facts{})
	var got []string
	for _, run := range must(b.Runs(t.Context()))(t) {
		got = append(got, fmt.Sprint(run.ID, " ", run.Owned, " ", len(run.Definition)))
	}
	equal(t, "runs", got, []string{"new true 0", "old false 0"})
}
