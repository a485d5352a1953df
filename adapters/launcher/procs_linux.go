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
	t.born = readStat(t.leader).number(statStart)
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
	s := readStat(pid)
	if !s.alive() || s.number(statStart) < t.born {
		return p, false
	}
	p = proc{pid: pid, parent: s.number(statParent), group: s.number(statGroup), session: s.number(statSession)}
	if t.sessions[p.session] {
		return p, true
	}
	// An older session is not the tree's, even if the mark was passed into it.
	if leader := readStat(p.session); leader != nil && leader.number(statStart) < t.born {
		return p, false
	}
	// Our own children are not descendants, unless we are init and adopt orphans.
	if p.parent == os.Getpid() && p.parent != 1 {
		return p, false
	}
	p.marked = t.writesToUs(pid) || bytes.Contains(environment(pid), []byte(t.mark))
	return p, true
}

func (t *tree) writesToUs(pid int) bool {
	for _, fd := range []string{"fd/1", "fd/2"} {
		// Only a pipe is safe to stat: a file may lie on a mount that hangs.
		if target, _ := os.Readlink(procPath(pid, fd)); !strings.HasPrefix(target, "pipe:") {
			continue
		}
		info, _ := os.Stat(procPath(pid, fd))
		if slices.ContainsFunc(t.pipes, func(pipe os.FileInfo) bool { return os.SameFile(pipe, info) }) {
			return true
		}
	}
	return false
}

// environment returns the variables that a process was started with. In the
// middle of an exec it has none, so the answer counts only if the same program
// was loaded before and after.
func environment(pid int) (env []byte) {
	for range 100 {
		before := readStat(pid)
		if !before.alive() {
			return nil
		}
		env, _ = os.ReadFile(procPath(pid, "environ"))
		if before.number(statCode) != 0 && readStat(pid).number(statStack) == before.number(statStack) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return env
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
	line := readLine("/proc/loadavg")
	pid, _ := strconv.Atoi(line[strings.LastIndexByte(line, ' ')+1:])
	return pid
}

// stat holds the fields of /proc/PID/stat that follow the name. It is nil for
// a process that is gone.
type stat []string

// Fields, as proc(5) numbers them.
const (
	statState   = 3
	statParent  = 4
	statGroup   = 5
	statSession = 6
	statThreads = 20
	statStart   = 22
	statCode    = 26
	statStack   = 28
)

func readStat(pid int) stat {
	line := readLine(procPath(pid, "stat"))
	// The name is in parentheses, and may hold some itself.
	fields := strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
	if len(fields) <= statStack-statState {
		return nil
	}
	return fields
}

func (s stat) number(field int) int {
	if s == nil {
		return 0
	}
	n, _ := strconv.Atoi(s[field-statState])
	return n
}

// alive is false for a zombie, unless only its first thread has ended.
func (s stat) alive() bool {
	return s != nil && (s[0] != "Z" && s[0] != "X" || s.number(statThreads) > 1)
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readLine reads a small file of /proc with a third of the system calls that
// os.ReadFile makes. It returns nothing if that fails.
func readLine(path string) string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = syscall.Close(fd) }()
	var buf [1024]byte
	n, _ := syscall.Read(fd, buf[:])
	return strings.TrimSpace(string(buf[:max(n, 0)]))
}
