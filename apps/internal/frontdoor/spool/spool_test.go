package spool_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/internal/frontdoor/spool"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
)

type recorder struct {
	meter.Store
	batches []meter.Batch
}

func (r *recorder) Record(_ context.Context, b meter.Batch) error {
	r.batches = append(r.batches, b)
	return nil
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func request() meter.Request {
	return meter.Request{
		At: time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC), Key: "app", Group: "writer", Model: "m", Status: 502, Failure: llm.Server, Latency: time.Second,
		Usage: llm.Usage{Input: 1, CacheRead: 2, CacheWrite: 3, Output: 4, Reasoning: 5}, Spent: 6, Held: 7,
	}
}

func TestRecoverTakesTheLastTwoBatchesOfTheDead(t *testing.T) {
	dir, want := t.TempDir(), request()
	s, err := spool.Open(dir, func(err error) { t.Error(err) })
	ok(t, err)
	counts := []int{0: 0, 1: 50, 2: 3, 3: 10, 4: 20_000} // The third is shorter than the one it replaces, and the last outgrows its file.
	for seq, count := range counts {
		for range count {
			s.Keep(int64(seq), &want)
		}
	}
	store := &recorder{}
	if ok(t, spool.Recover(t.Context(), dir, store)); len(store.batches) > 0 {
		t.Fatal("a live spool was recovered")
	}
	ok(t, s.Close(false))
	if ok(t, spool.Recover(t.Context(), dir, store)); len(store.batches) != 2 {
		t.Fatalf("got %d batches", len(store.batches))
	}
	for i, b := range store.batches {
		if b.Writer != s.Writer() || b.Seq != int64(i+3) || !slices.Equal(b.Requests, slices.Repeat([]meter.Request{want}, counts[i+3])) {
			t.Errorf("batch %d of %s has %d records, the first %+v", b.Seq, b.Writer, len(b.Requests), b.Requests[0])
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAFileThatCannotBeWrittenEndsNoProcess(t *testing.T) {
	dir, r, warnings := t.TempDir(), request(), 0
	s, err := spool.Open(dir, func(error) { warnings++ })
	ok(t, err)
	defer func() { ok(t, s.Close(true)) }()
	if os.Truncate(filepath.Join(dir, s.Writer()+".1"), 0) != nil {
		t.Skip("this system guards a mapped file")
	}
	s.Keep(1, &r)
	if s.Keep(1, &r); warnings != 1 {
		t.Errorf("got %d warnings, want 1", warnings)
	}
}

func BenchmarkKeep(b *testing.B) {
	r := request()
	s, err := spool.Open(b.TempDir(), func(err error) { b.Error(err) })
	ok(b, err)
	for i := int64(0); b.Loop(); i++ {
		s.Keep(1+i/1000, &r)
	}
	ok(b, s.Close(true))
}
