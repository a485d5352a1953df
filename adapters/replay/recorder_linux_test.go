package replay_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/replay"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

func TestRecordingIsPrivate(t *testing.T) {
	path := newPath(t)
	record(t, path)
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("mode = %v, want 0600", mode)
	}
}

// A limit on file size fails a write midway, as a full disk does. It is set in a
// process of its own, where it cannot reach the test runner's files.
func TestFailedWrite(t *testing.T) {
	if os.Getenv("LIMIT_FILE_SIZE") == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFailedWrite$")
		cmd.Env = []string{"LIMIT_FILE_SIZE=1", "TMPDIR=" + t.TempDir()}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2000, Max: 2000}); err != nil {
		t.Fatal(err)
	}
	path, large := newPath(t), strings.Repeat("x", 5000)
	r := must(replay.Create(path, nil))
	model := r.Wrap(llmtest.New(llmtest.Text(large), llmtest.Text("small")))
	if got := must(llm.Drain(model.Stream(t.Context(), ask("a")))); got.Message.Text() != large {
		t.Error("the paid reply was lost")
	}
	must(llm.Drain(model.Stream(t.Context(), ask("b"))))
	if err := r.Close(); !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), "lacks 1 of") {
		t.Errorf("Close() = %v, want one call reported lost", err)
	}
	expect(t, path, call{ask("a"), ""}, call{ask("b"), "small"})
}
