package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/toolserver"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func TestFieldFault43AServerBehindALauncherIsEnded(t *testing.T) {
	// The launcher ignores SIGTERM, and has a child beside the server.
	launched := func(t *testing.T, then string) (s toolserver.Server, pids func() []string) {
		t.Parallel()
		s, file := server(t, "s", "a"), filepath.Join(t.TempDir(), "pids")
		s.Stdio.Args = []string{"-c", `trap '' TERM; sleep 600 & echo $$ $! >"$1"; ` + then + `; wait`, s.Stdio.Command, file}
		s.Stdio.Command = "sh"
		pids = func() []string {
			text, _ := os.ReadFile(file)
			return strings.Fields(string(text))
		}
		t.Cleanup(func() {
			equal(t, "processes started", len(pids()), 2)
			for _, pid := range pids() {
				if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
					t.Errorf("a process is left: %s", stat)
				}
			}
		})
		return s, pids
	}
	t.Run("by Close", func(t *testing.T) {
		s, _ := launched(t, `"$0" s a`)
		_, answer := callAll(t, s)
		equal(t, "answer", answer, "s ran a")
	})
	t.Run("when another server fails", func(t *testing.T) {
		s, _ := launched(t, `"$0" s a`)
		_, err := build(t.Context(), s, server(t, "noisy-and-dying", "a"))
		contains(t, err, "noisy-and-dying")
	})
	t.Run("in mid-handshake", func(t *testing.T) {
		s, pids := launched(t, "true")
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := build(ctx, s)
			ended <- err
		}()
		clitest.Eventually(t, "the launcher starts", func() bool { return len(pids()) == 2 })
		cancel()
		contains(t, <-ended, "cancel")
	})
}
