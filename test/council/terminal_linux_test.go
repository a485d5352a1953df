package council

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/llm-kit-go/llm-kit/domain/council"
)

func TestApproveAsksOnATerminal(t *testing.T) {
	r := newRig(t, nil).commit()
	r.start(4)
	for _, step := range []struct {
		typed string
		want  council.Tier
	}{{"\r", council.PlanTier}, {"y\r", council.HostTier}} {
		cmd := r.Command("orchestrate", "approve", "r")
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
		ok(t, err)
		screen, shown := bufio.NewReader(terminal), ""
		for !strings.Contains(shown, "[y/N]") {
			more, err := screen.ReadString(']')
			ok(t, err)
			shown += more
		}
		says(t, shown, "Gate plan", "coder writes")
		_, err = terminal.WriteString(step.typed)
		ok(t, err)
		_, _ = io.ReadAll(screen) // Linux reports the end as an error.
		_, _ = cmd.Wait(), terminal.Close()
		if got := r.do(0, "status", "r").Pending.Risk; got != step.want {
			t.Errorf("after %q the run waits at %s", step.typed, got)
		}
	}
}
