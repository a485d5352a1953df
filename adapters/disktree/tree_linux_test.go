package disktree_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/receipt/receipttest"
)

func TestAPipeDoesNotHoldTheScan(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	tree := open(t, dir)
	if got, err := tree.Scan(t.Context(), nil); err != nil || len(got) != 0 {
		t.Errorf("Scan() = %v, %v, want no files", got, err)
	}
	if _, err := tree.ScanOnly(t.Context(), []string{"pipe"}); err == nil {
		t.Error("ScanOnly() took a pipe")
	}
}

// Only a file that has lain still for a while is given a stamp.
func TestAStampHidesNoRewrite(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"kept", "changed"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	time.Sleep(2100 * time.Millisecond)
	tree := open(t, dir)
	if files, err := tree.Scan(t.Context(), nil); err == nil && files["changed"].Stamp == [2]uint64{} {
		t.Log("this file system gives no stamps, so every file is read again")
	}
	receipttest.Rewrite(t, tree, "kept", "changed")
}
