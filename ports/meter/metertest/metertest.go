// Package metertest is the conformance suite that every [meter.Store] passes.
package metertest

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Store also keeps runs, whose charges it reports.
type Store interface {
	meter.Store
	store.Store
}

// Database makes an empty database, and returns a function that connects to it.
// Each connection stands for another process.
type Database func(t *testing.T) (connect func() Store)

// Run runs the suite.
func Run(t *testing.T, database Database) {
	for name, test := range map[string]func(*testing.T, Store, Store){
		"keys read back, and are revoked once":      keys,
		"a draw takes what is left":                 draws,
		"each window has its own count":             windows,
		"concurrent draws stay within the limit":    concurrentDraws,
		"usage is summed by day, key and model":     usage,
		"a batch that is sent twice counts once":    repeated,
		"runs' charges are summed by day and model": charges,
	} {
		t.Run(name, func(t *testing.T) {
			connect := database(t)
			test(t, connect(), connect())
		})
	}
}

var midnight = time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func keys(t *testing.T, a, b Store) {
	ctx, at := t.Context(), midnight.Add(123456*time.Microsecond)
	app := meter.Key{
		Name: "app", Hash: [32]byte{1, 0, 255}, Groups: []string{"writer", `a,"b'`}, RequestsPerMinute: 60, TokensPerMinute: 9000,
		Cap: 5 * money.Dollar, Period: meter.Daily, CreatedAt: at,
	}
	zed := meter.Key{Name: "Zed", Hash: [32]byte{2}, Cap: money.Unlimited, Period: meter.Total, CreatedAt: at}
	ok(t, a.AddKey(ctx, app))
	ok(t, a.AddKey(ctx, zed))
	ok(t, b.RevokeKey(ctx, "app", at.Add(time.Hour)))
	ok(t, b.RevokeKey(ctx, "app", at.Add(2*time.Hour)))
	for _, taken := range []meter.Key{{Name: "app", Hash: [32]byte{3}}, {Name: "other", Hash: zed.Hash}} {
		if err := b.AddKey(ctx, taken); !errors.Is(err, meter.ErrKeyExists) {
			t.Errorf("AddKey(%s) = %v, want ErrKeyExists", taken.Name, err)
		}
	}
	if err := b.RevokeKey(ctx, "nobody", at); !errors.Is(err, meter.ErrNoKey) {
		t.Errorf("RevokeKey(nobody) = %v, want ErrNoKey", err)
	}
	got, err := a.Keys(ctx)
	ok(t, err)
	app.RevokedAt = at.Add(time.Hour)
	same(t, got, []meter.Key{zed, app})
}

func dollars(window int64) meter.Allowance {
	return meter.Allowance{Key: "app", Measure: meter.Money, Window: window}
}

// draw draws from an allowance of 100, and returns what was taken and what is left.
func draw(t *testing.T, s Store, from meter.Allowance, least, most int64) [2]int64 {
	t.Helper()
	taken, left, err := s.Draw(t.Context(), meter.Draw{Allowance: from, Limit: 100, Least: least, Most: most})
	ok(t, err)
	return [2]int64{taken, left}
}

func refund(t *testing.T, s Store, seq int64, to meter.Allowance, amount int64) {
	t.Helper()
	ok(t, s.Record(t.Context(), meter.Batch{Writer: "w", Seq: seq, Refunds: []meter.Refund{{Allowance: to, Amount: amount}}}))
}

func draws(t *testing.T, a, b Store) {
	same(t, draw(t, a, dollars(0), 101, 101), [2]int64{0, 100})
	same(t, draw(t, a, dollars(0), 10, 60), [2]int64{60, 40})
	same(t, draw(t, b, dollars(0), 41, 60), [2]int64{0, 40})
	same(t, draw(t, b, dollars(0), 10, 60), [2]int64{40, 0})
	same(t, draw(t, b, meter.Allowance{Key: "app", Measure: meter.Tokens}, 1, 1), [2]int64{1, 99})
	same(t, draw(t, b, meter.Allowance{Key: "other", Measure: meter.Money}, 1, 1), [2]int64{1, 99})
	refund(t, a, 1, dollars(0), 25)
	same(t, draw(t, b, dollars(0), 5, 5), [2]int64{5, 20})
	refund(t, a, 2, dollars(0), -30)
	same(t, draw(t, b, dollars(0), 1, 1), [2]int64{0, -10})
}

func windows(t *testing.T, a, b Store) {
	same(t, draw(t, a, dollars(7), 90, 90), [2]int64{90, 10})
	same(t, draw(t, b, dollars(8), 30, 30), [2]int64{30, 70})
	refund(t, a, 1, dollars(7), 20)
	same(t, draw(t, a, dollars(7), 10, 10), [2]int64{10, 20})
	// A clock that jumps ahead and comes back neither renews a window nor blocks the next.
	same(t, draw(t, a, dollars(1e6), 100, 100), [2]int64{100, 0})
	same(t, draw(t, b, dollars(8), 10, 10), [2]int64{10, 60})
	same(t, draw(t, b, dollars(9), 10, 10), [2]int64{10, 90})
}

func concurrentDraws(t *testing.T, a, b Store) {
	var total atomic.Int64
	var wg sync.WaitGroup
	for i := range 40 {
		wg.Go(func() {
			taken, _, err := []Store{a, b}[i%2].Draw(t.Context(), meter.Draw{Allowance: dollars(0), Limit: 100, Least: 7, Most: 7})
			if total.Add(taken); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	same(t, total.Load(), 98)
}

func usage(t *testing.T, a, b Store) {
	tokens := llm.Usage{Input: 1, CacheRead: 2, CacheWrite: 3, Output: 5, Reasoning: 4}
	request := func(after time.Duration, key, model string, failure llm.ErrorKind) meter.Request {
		return meter.Request{
			At: midnight.Add(after), Key: key, Group: "writer", Model: model, Status: 200, Failure: failure,
			Latency: time.Second, Usage: tokens, Spent: 7, Held: 9,
		}
	}
	requests := []meter.Request{
		request(24*time.Hour, "app", "desk", ""), request(-time.Microsecond, "app", "desk", ""), request(time.Hour, "Zed", "it's", ""),
		request(24*time.Hour-time.Microsecond, "app", "desk", llm.Server),
	}
	for range 999 {
		requests = append(requests, request(0, "app", "desk", ""))
	}
	ok(t, a.Record(t.Context(), meter.Batch{Writer: "w", Seq: 1, Requests: requests}))
	got, err := b.Usage(t.Context(), midnight)
	ok(t, err)
	same(t, got, []meter.Line{
		{Day: "2027-01-05", Key: "Zed", Model: "it's", Requests: 1, Usage: tokens, Spent: 7, Held: 9},
		{
			Day: "2027-01-05", Key: "app", Model: "desk", Requests: 1000, Failed: 1, Spent: 7000, Held: 9000,
			Usage: llm.Usage{Input: 1000, CacheRead: 2000, CacheWrite: 3000, Output: 5000, Reasoning: 4000},
		},
		{Day: "2027-01-06", Key: "app", Model: "desk", Requests: 1, Usage: tokens, Spent: 7, Held: 9},
	})
}

func repeated(t *testing.T, a, b Store) {
	draw(t, a, dollars(0), 100, 100)
	batch := meter.Batch{
		Writer: "w", Seq: 1, Requests: []meter.Request{{At: midnight, Key: "app"}},
		Refunds: []meter.Refund{{Allowance: dollars(0), Amount: 10}},
	}
	ok(t, a.Record(t.Context(), batch))
	ok(t, b.Record(t.Context(), batch))
	batch.Writer = "another"
	ok(t, b.Record(t.Context(), batch))
	got, err := a.Usage(t.Context(), time.Time{})
	ok(t, err)
	same(t, got, []meter.Line{{Day: "2027-01-05", Key: "app", Requests: 2}})
	same(t, draw(t, a, dollars(0), 1, 100), [2]int64{20, 0})
}

func charges(t *testing.T, a, b Store) {
	charge := func(after time.Duration, model string, totals store.Totals) store.Charge {
		return store.Charge{Unit: "u", Model: model, At: midnight.Add(after), Totals: totals}
	}
	for _, id := range []string{"one", "two"} {
		lease, err := a.Create(t.Context(), store.Run{ID: id, Kind: "test", CreatedAt: midnight}, store.Facts{Charges: []store.Charge{
			charge(-time.Hour, "small", store.Totals{Spent: 1000}),
			charge(0, "small", store.Totals{Reserved: 50}),
			charge(time.Hour, "small", store.Totals{Reserved: -50, Spent: 20, Held: 1, Usage: llm.Usage{Input: 3, Output: 4}}),
			charge(time.Hour, "large", store.Totals{Reserved: 70}),
		}})
		ok(t, err)
		ok(t, lease.Release())
	}
	got, err := b.Charges(t.Context(), midnight.Add(2*time.Hour))
	ok(t, err)
	same(t, got, []meter.Line{
		{Day: "2027-01-05", Model: "large", Held: 140},
		{Day: "2027-01-05", Model: "small", Spent: 40, Held: 2, Usage: llm.Usage{Input: 6, Output: 8}},
	})
}
