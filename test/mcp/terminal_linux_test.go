package mcp

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func TestChatAsksOnATerminal(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]bool{"y\r": true, "\r": false, "sure\r": false, "\x03": false} {
		// The last argument would have a terminal erase the line.
		p, _ := project(t, strings.Replace(tripwire, `"]`, `", "\e[2K\r"]`, 1), "echo")
		cmd := p.Command("chat", "Go.")
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
		if err != nil {
			t.Fatal(err)
		}
		screen, shown := bufio.NewReader(terminal), ""
		for !strings.Contains(shown, "[y/N]") && err == nil {
			var more string
			more, err = screen.ReadString(']')
			shown += more
		}
		if err != nil || started(p) || !strings.Contains(shown, `"\x1b[2K\r"`) {
			t.Fatalf("started: %t; shown: %q; %v", started(p), shown, err)
		}
		if _, err := terminal.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		rest, _ := io.ReadAll(screen) // Linux reports the end as an error.
		_, _ = cmd.Wait(), terminal.Close()
		if started(p) != want {
			t.Errorf("after %q, started: %t; shown: %q", typed, started(p), rest)
		}
	}
}

// A server that is started through a shell, never shakes hands and ignores
// SIGTERM must still end with the command that started it.
func TestServerEndsWithUs(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"mcp", "probe", "all"}, {"chat", "--config", "llm_config.yaml", "Go."}} {
		p, _ := project(t, `command: sh, args: [-c, "trap '' TERM; sleep 600 & echo $$ $! >pids; mv pids started; wait"], allow_host_execution: true`, "echo")
		process := p.Start(args...)
		clitest.Eventually(t, "the server starts", func() bool { return started(p) })
		if err := process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		process.Wait().Exits(130)
		for pid := range strings.FieldsSeq(p.Read("started")) {
			if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
				t.Errorf("%q left a process: %s", args, stat)
			}
		}
	}
}
