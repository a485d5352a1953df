package launcher

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/procfs"
)

// maxProbes is how many process ids are cheaper to try than to list /proc.
const maxProbes = 4096

// leaders holds the sessions of all running trees, so that each passes over the others.
var leaders sync.Map

// clues tell a tree's processes from others.
type clues struct {
	born  int           // When the leader started, in clock ticks.
	pipes []os.FileInfo // Its standard output and error.
}

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func (t *tree) watch(cmd *exec.Cmd) {
	leaders.Store(t.leader, nil)
	t.born = procfs.ReadStat(t.leader).Number(procfs.Start)
	for _, w := range []any{cmd.Stdout, cmd.Stderr} {
		if f, ok := w.(*os.File); ok {
			info, _ := f.Stat() // Nil is the same file as nothing.
			t.pipes = append(t.pipes, info)
		}
	}
}

func (t *tree) unwatch() { leaders.Delete(t.leader) }

// candidates returns the live processes that are no older than the leader.
//
// Process ids are handed out in order, so after a short run only the few above
// the leader's need a look. After a long one they may have wrapped around.
func (t *tree) candidates(bool) []proc {
	var procs []proc
	look := func(pid int) {
		if p, ok := t.inspect(pid); ok {
			procs = append(procs, p)
		}
	}
	next, last := t.leader, lastPID()
	if last < next || last-next > maxProbes || time.Since(t.began) > shortRun {
		entries, _ := os.ReadDir("/proc")
		for _, e := range entries {
			if pid, err := strconv.Atoi(e.Name()); err == nil {
				look(pid)
			}
		}
		next, last = last+1, lastPID()
	}
	// Going on to ids handed out meanwhile catches a daemon that forks and exits as we look.
	for limit := next + maxProbes; next <= min(last, limit); next++ {
		look(next)
		if next == last {
			last = lastPID()
		}
	}
	return procs
}

func (t *tree) inspect(pid int) (p proc, ok bool) {
	// This one cheap call rules out nearly everything.
	session := sessionOf(pid)
	if _, another := leaders.Load(session); session <= 0 || another && session != t.leader {
		return p, false
	}
	if session == sessionOf(0) {
		return p, false
	}
	s := procfs.ReadStat(pid)
	if !s.Alive() || s.Number(procfs.Start) < t.born {
		return p, false
	}
	p = proc{pid: pid, parent: s.Number(procfs.Parent), group: s.Number(procfs.Group), session: s.Number(procfs.Session)}
	if t.sessions[p.session] {
		return p, true
	}
	// An older session is not the tree's, even if the mark was passed into it.
	if leader := procfs.ReadStat(p.session); leader != nil && leader.Number(procfs.Start) < t.born {
		return p, false
	}
	// Our own children are not descendants, unless we are init and adopt orphans.
	if p.parent == os.Getpid() && p.parent != 1 {
		return p, false
	}
	p.marked = t.writesToUs(pid) || bytes.Contains(procfs.Environment(pid), []byte(t.mark))
	return p, true
}

func (t *tree) writesToUs(pid int) bool {
	for _, fd := range []string{"fd/1", "fd/2"} {
		// Only a pipe is safe to stat: a file may lie on a mount that hangs.
		if target, _ := os.Readlink(procfs.Path(pid, fd)); !strings.HasPrefix(target, "pipe:") {
			continue
		}
		info, _ := os.Stat(procfs.Path(pid, fd))
		if slices.ContainsFunc(t.pipes, func(pipe os.FileInfo) bool { return os.SameFile(pipe, info) }) {
			return true
		}
	}
	return false
}

func sessionOf(pid int) int {
	session, _, errno := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0)
	if errno != 0 {
		return -1
	}
	return int(session)
}

// lastPID returns the newest process id, or 0 if the system does not say.
func lastPID() int {
	line := procfs.ReadLine("/proc/loadavg")
	pid, _ := strconv.Atoi(line[strings.LastIndexByte(line, ' ')+1:])
	return pid
}
