package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/store/storetest"
)

func TestPrunerConformance(t *testing.T) {
	storetest.Pruner(t, func(t *testing.T) func() store.Store {
		path := filepath.Join(t.TempDir(), "store.db")
		return func() store.Store { return mustOpen(t, path) }
	})
}

// onDisk returns the bytes of a store's file and log.
func onDisk(t *testing.T, path string) (all []byte) {
	t.Helper()
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(path + suffix)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, data...)
	}
	return all
}

func TestAReplacedValueLeavesTheDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	s := mustOpen(t, path)
	w := s.writer
	keep := func(key, body string) error { return w.keep([]byte(key), []byte(body)) }
	// Each round leaves an older copy one tier deeper.
	for range lastTier {
		err := w.transact(func() error {
			return errors.Join(keep("replaced", "private"), keep("twice", "private"), w.exec(`UPDATE tiered SET tier = -tier - 1`), w.exec(`UPDATE tiered SET tier = -tier`))
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	err := w.transact(func() error {
		return errors.Join(keep("replaced", "new"), keep("sunk", "old"), keep("twice", "sunk"), w.sink(0), keep("replaced", "newest"))
	})
	if err := errors.Join(err, s.Compact(t.Context())); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(onDisk(t, path), []byte("private")) {
		t.Error("the files hold the text that was replaced")
	}
	if got, err := s.Values(t.Context(), "replaced", "sunk", "twice"); err != nil || fmt.Sprintf("%s", got) != "[newest old sunk]" {
		t.Errorf("Values() = %q, %v, want the latest of each", got, err)
	}
}

func TestDeletedTextLeavesTheDiskWhileOthersHaveItOpen(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	a, b := mustOpen(t, path), mustOpen(t, path)
	facts := func(word string) (f store.Facts) {
		for i := range 200 {
			unit := fmt.Sprint(word, i%2)
			f.Records = append(f.Records, store.Record{Unit: unit, Key: fmt.Sprint(i), Phase: store.Result, Body: []byte(strings.Repeat(word, 5*i))})
			f.Charges = append(f.Charges, store.Charge{Unit: unit, Model: "m", Totals: store.Totals{Spent: 1}})
		}
		f.Pack = word + "0" // This leaves the text in free pages before anything is deleted.
		return f
	}
	gone, errGone := a.Create(ctx, store.Run{ID: "private", Definition: []byte("private")}, facts("private"))
	stays, errStays := b.Create(ctx, store.Run{ID: "stays", Definition: []byte("public")}, store.Facts{})
	before := onDisk(t, path)
	if err := errors.Join(errGone, errStays, a.Delete(ctx, "private", gone.Epoch, store.Keys{}), a.Compact(ctx), gone.Release(), stays.Release()); err != nil {
		t.Fatal(err)
	}
	after := onDisk(t, path)
	if !bytes.Contains(before, []byte("private")) || bytes.Contains(after, []byte("private")) || !bytes.Contains(after, []byte("public")) {
		t.Error("the files hold the deleted text, or lack the other")
	}
	if len(after) > len(before)/3 {
		t.Errorf("the files took %d bytes, and now take %d", len(before), len(after))
	}
}

func TestTheFileIsWrittenAnewOnlyAfterADeletion(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	a, b := mustOpen(t, path), mustOpen(t, path)
	// Each VACUUM raises the schema's version.
	rewrites := func(before error) bool {
		var was, is int
		err := errors.Join(before, b.writer.scan(`PRAGMA schema_version`, nil, &was), b.Compact(ctx), b.writer.scan(`PRAGMA schema_version`, nil, &is))
		if err != nil {
			t.Fatal(err)
		}
		return is != was
	}
	lease, err := a.Create(ctx, store.Run{ID: "r"}, store.Facts{Values: []store.Value{{Key: "k", Body: []byte("v")}}})
	got := []bool{
		rewrites(err), rewrites(nil),
		rewrites(errors.Join(a.Delete(ctx, "r", lease.Epoch, store.Keys{}), lease.Release())), rewrites(nil),
		rewrites(a.DeleteValues(ctx, []string{"k"}, "", "")), rewrites(nil),
	}
	if want := []bool{true, false, true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("it was written anew: %v, want %v", got, want)
	}
}

// awaitCall returns once some goroutine is within both functions, or has a result to give.
func awaitCall(outer, inner string, result chan error) {
	for stacks := make([]byte, 1<<20); len(result) == 0; time.Sleep(time.Millisecond) {
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			if strings.Contains(stack, outer+"(") && strings.Contains(stack, inner+"(") {
				return
			}
		}
	}
}

func TestAWriterOutwaitsUpkeep(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	a, b := mustOpen(t, path), mustOpen(t, path)
	if err := b.writer.exec(`PRAGMA busy_timeout = 0`); err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	err := a.erase(ctx, func() error {
		go func() { written <- b.Append(ctx, nil) }()
		awaitCall("(*writer).transact", "(*Flock).RLock", written)
		if len(written) > 0 {
			t.Error("the write ended during the upkeep")
		}
		return nil
	})
	if err = errors.Join(err, <-written); err != nil {
		t.Fatal(err)
	}
}

func TestAWriterDoesNotWaitForUpkeepThatWaitsForIt(t *testing.T) {
	s := mustOpen(t, filepath.Join(t.TempDir(), "store.db"))
	compacted := make(chan error, 1)
	// This is where a write stands that has found the database busy.
	s.writer.mu.Lock()
	go func() { compacted <- s.Compact(t.Context()) }()
	awaitCall("(*Store).upkeep", "(*Mutex).Lock", compacted)
	lock := flock.New(s.upkeepLock())
	free, err := lock.TryRLock()
	if !free || len(compacted) > 0 {
		t.Error("the upkeep began before the write had ended")
	}
	err = errors.Join(err, lock.Close())
	s.writer.mu.Unlock()
	if err := errors.Join(err, <-compacted); err != nil {
		t.Fatal(err)
	}
}
