//go:build unix && !linux

package launcher

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// clues is empty, because ps shows all that these systems tell.
type clues struct{}

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (*tree) watch(*exec.Cmd) {}

func (*tree) unwatch() {}

// candidates returns the live processes. Running ps costs more than a small
// program does, so it is skipped after a short run unless survivors are expected.
func (t *tree) candidates(expected bool) []proc {
	if !expected && time.Since(t.began) < shortRun {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	// The letter e adds the environment to the command.
	ps := exec.CommandContext(ctx, "/bin/ps", "axeww", "-o", "pid,ppid,pgid,stat,command")
	ps.Env = []string{"LC_ALL=C"}
	table, _ := ps.Output() // Without it, the leader's group is still ended.

	ours, _ := syscall.Getsid(0)
	var procs []proc
	for line := range strings.Lines(string(table)) {
		var p proc
		var state string
		if _, err := fmt.Sscan(line, &p.pid, &p.parent, &p.group, &state); err != nil || state[0] == 'Z' {
			continue
		}
		if session, err := syscall.Getsid(p.pid); err == nil && session != ours {
			p.session, p.marked = session, strings.Contains(line, t.mark)
			procs = append(procs, p)
		}
	}
	return procs
}
