package disktree_test

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestAPipeDoesNotHoldTheScan(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	tree := open(t, dir)
	if got, err := tree.Scan(t.Context()); err != nil || len(got) != 0 {
		t.Errorf("Scan() = %v, %v, want no files", got, err)
	}
	if _, err := tree.ScanOnly(t.Context(), []string{"pipe"}); err == nil {
		t.Error("ScanOnly() took a pipe")
	}
}
