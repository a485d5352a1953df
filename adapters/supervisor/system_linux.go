package supervisor

import (
	"bytes"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/llm-kit-go/llm-kit/adapters/internal/procfs"
)

// describe gives the start in clock ticks since boot. gopsutil's start time would
// not do on Linux: it is derived from the wall clock, and moves when that is set.
func describe(pid int) (entry, bool) {
	s := procfs.ReadStat(pid)
	return entry{Process{pid, int64(s.Number(procfs.Start))}, s.Number(procfs.Parent), s.Number(procfs.Session)}, s != nil
}

func bootID() string { return procfs.ReadLine("/proc/sys/kernel/random/boot_id") }

func isZombie(pid int) bool { return !procfs.ReadStat(pid).Alive() }

func hasVariable(pid int, variable string) bool {
	return bytes.Contains(procfs.Environment(pid), []byte(variable))
}

// keepOrphans makes this process a subreaper: the parent of every descendant
// that loses its own. So a double fork cannot leave the tree.
func keepOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// reap collects a dead orphan. It does nothing to another's child.
func reap(pid int) { _, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) }

// childless reports whether this process has no child, dead or alive.
func childless() bool {
	var info unix.Siginfo
	return errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}
