package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// storeOfFormat returns the path of a store in an earlier format, with what fill inserts.
func storeOfFormat(t *testing.T, version int64, fill string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	migrator, err := goose.NewProvider(goose.DialectSQLite3, db, os.DirFS("migrations"))
	if err == nil {
		_, err = migrator.UpTo(t.Context(), version)
	}
	if err == nil {
		_, err = db.ExecContext(t.Context(), fmt.Sprintf("PRAGMA application_id = %d; %s", applicationID, fill))
	}
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestValuesAndUnitsOfFormat9CarryOn(t *testing.T) {
	s := mustOpen(t, storeOfFormat(t, 9, `
		INSERT INTO runs (no, id, kind, status, reason, cap, epoch, created_at) VALUES (1, 'r', '', 'pending', '', 0, 1, 0);
		INSERT INTO units VALUES (1, 'x', 'pending', '', 0), (1, 'y', 'pending', '', 0), (1, 'z', 'pending', '', 0);
		INSERT INTO kept VALUES (x'63', x'31'), (x'62', x'32'), (x'61', x'33')`))
	lease, err := s.Claim(t.Context(), "r")
	if err != nil {
		t.Fatal(err)
	}
	facts := store.Facts{Units: []store.Unit{{ID: "x", State: "done"}}, Values: []store.Value{{Key: "a", Body: []byte("new")}, {Key: "b"}}}
	if err := errors.Join(s.Append(t.Context(), []store.Write{{Run: "r", Epoch: lease.Epoch, Facts: facts}}), lease.Release()); err != nil {
		t.Fatal(err)
	}
	if got, err := s.Values(t.Context(), "a", "b", "c"); err != nil || fmt.Sprintf("%s", got) != "[new  1]" {
		t.Errorf("Values() = %q, %v, want a replaced, b removed and c as it was", got, err)
	}
	if got, err := s.UnitCounts(t.Context(), "r"); err != nil || !maps.Equal(got, map[string]int{"pending": 2, "done": 1}) {
		t.Errorf("UnitCounts() = %v, %v, want 2 pending and 1 done", got, err)
	}
}
