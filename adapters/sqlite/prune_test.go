package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/store/storetest"
)

func TestPrunerConformance(t *testing.T) {
	storetest.Pruner(t, func(t *testing.T) func() store.Store {
		path := filepath.Join(t.TempDir(), "store.db")
		return func() store.Store { return mustOpen(t, path) }
	})
}

func TestDeletedTextLeavesTheDiskWhileOthersHaveItOpen(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	a, b := mustOpen(t, path), mustOpen(t, path)
	files := func() (all []byte) {
		for _, suffix := range []string{"", "-wal"} {
			data, err := os.ReadFile(path + suffix)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, data...)
		}
		return all
	}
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
	before := files()
	if err := errors.Join(errGone, errStays, a.Delete(ctx, "private", gone.Epoch, store.Keys{}), a.Compact(ctx), gone.Release(), stays.Release()); err != nil {
		t.Fatal(err)
	}
	after := files()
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

func TestAWriterOutwaitsUpkeep(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	a, b := mustOpen(t, path), mustOpen(t, path)
	if err := b.writer.exec(`PRAGMA busy_timeout = 0`); err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	err := a.upkeep(ctx, func() error {
		return a.writer.commit(func() error {
			go func() { written <- b.Append(ctx, nil) }()
			return a.writer.scan(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 200000) SELECT max(i) FROM n`, nil, new(int))
		})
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
	time.Sleep(200 * time.Millisecond) // Too short a pause can only make it pass.
	awaitUpkeep(s.upkeepLock())
	s.writer.mu.Unlock()
	if err := <-compacted; err != nil {
		t.Fatal(err)
	}
}
