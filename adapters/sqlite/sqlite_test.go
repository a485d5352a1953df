package sqlite

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/store/storetest"
)

func mustOpen(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() store.Store {
		path := filepath.Join(t.TempDir(), "new 100% #folder", "store.db")
		return func() store.Store { return mustOpen(t, path) }
	})
}

func TestNewStoreIsPrivateDurableAndCurrent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	s := mustOpen(t, path)
	for pragma, want := range map[string]string{"synchronous": "2", "journal_mode": "wal", "user_version": strconv.Itoa(schemaVersion)} {
		var got string
		if err := s.writer.scan("PRAGMA "+pragma, nil, &got); err != nil || got != want {
			t.Errorf("%s = %s (%v), want %s", pragma, got, err, want)
		}
	}
	if files, _ := migrations.ReadDir("migrations"); len(files) != schemaVersion {
		t.Errorf("%d migrations, but schemaVersion is %d", len(files), schemaVersion)
	}
	files, _ := filepath.Glob(path + "*")
	for _, file := range files {
		if info, _ := os.Stat(file); info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %s", file, info.Mode())
		}
	}
}

func TestConcurrentFirstOpens(t *testing.T) {
	for range 10 {
		path := filepath.Join(t.TempDir(), "store.db")
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				s, err := Open(t.Context(), path)
				if err == nil {
					err = s.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	}
}

func TestRefusedUntouched(t *testing.T) {
	execute := func(path, statements string) error {
		db, err := sql.Open("sqlite", path)
		if err != nil {
			return err
		}
		defer db.Close()
		_, err = db.ExecContext(t.Context(), statements)
		return err
	}
	for name, tc := range map[string]struct {
		create func(path string) error
		want   string
	}{
		"text":     {func(p string) error { return os.WriteFile(p, []byte("notes\n"), 0o600) }, "not an llm-kit store"},
		"database": {func(p string) error { return execute(p, "PRAGMA journal_mode=WAL; CREATE TABLE runs (x)") }, "not an llm-kit store"},
		"newer": {func(p string) error {
			if err := mustOpen(t, p).Close(); err != nil {
				return err
			}
			return execute(p, "PRAGMA user_version = 99")
		}, "a newer llm-kit wrote it (format 99"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "store.db")
			if err := tc.create(path); err != nil {
				t.Fatal(err)
			}
			before, _ := os.ReadFile(path)
			filesBefore, _ := filepath.Glob(path + "*")
			_, err := Open(t.Context(), path)
			if err == nil || !strings.Contains(err.Error(), tc.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("Open() error = %v, want the path and %q", err, tc.want)
			}
			after, _ := os.ReadFile(path)
			if files, _ := filepath.Glob(path + "*"); !bytes.Equal(before, after) || len(files) != len(filesBefore) {
				t.Errorf("the file changed, or has new neighbours: %v", files)
			}
		})
	}
}

func TestFullDatabaseKeepsWhatItHad(t *testing.T) {
	s := mustOpen(t, filepath.Join(t.TempDir(), "store.db"))
	record := func(key string, size int) store.Facts {
		return store.Facts{Records: []store.Record{{Unit: "u", Key: key, Body: make([]byte, size)}}}
	}
	lease, err := s.Create(t.Context(), store.Run{ID: "r"}, record("first", 10))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lease.Release() }()
	if err := s.writer.exec("PRAGMA max_page_count = 100"); err != nil {
		t.Fatal(err)
	}
	err = s.Append(t.Context(), []store.Write{{Run: "r", Epoch: lease.Epoch, Facts: record("large", 1<<20)}})
	if err == nil || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("Append() error = %v, want a full disk", err)
	}
	if err := s.Append(t.Context(), []store.Write{{Run: "r", Epoch: lease.Epoch, Facts: record("small", 10)}}); err != nil {
		t.Error(err)
	}
	if records, err := s.Records(t.Context(), "r", ""); err != nil || len(records) != 2 {
		t.Errorf("%d records (%v), want 2", len(records), err)
	}
}
