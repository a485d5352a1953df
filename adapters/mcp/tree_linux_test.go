package mcp_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
)

// awaitTree returns the ids of a server and its child, which both ignore SIGTERM.
func awaitTree(t *testing.T, path string) []string {
	awaitFile(t, path)
	for {
		if data, err := os.ReadFile(path); err != nil || len(data) > 0 {
			return strings.Fields(string(data))
		}
		time.Sleep(time.Millisecond)
	}
}

func wantGone(t *testing.T, pids []string) {
	t.Helper()
	if len(pids) != 2 {
		t.Fatalf("the tree is %q, want two processes", pids)
	}
	for _, pid := range pids {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			t.Errorf("a process is left: %s", stat)
		}
	}
}

func TestCloseEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "pids")
	conn := connect(t, mcp.Connector{}, stdio("stubborn", "PID_FILE", path))
	pids := awaitTree(t, path)
	if err := conn.Close(); err != nil {
		t.Fatal(err)
	}
	wantGone(t, pids)
}

func TestCancelInMidHandshakeEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	path, tree := filepath.Join(t.TempDir(), "pids"), make(chan []string, 1)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { tree <- awaitTree(t, path); cancel() }()
	if _, err := (mcp.Connector{}).Connect(ctx, stdio("mute", "PID_FILE", path)); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want a cancellation", err)
	}
	wantGone(t, <-tree)
}
