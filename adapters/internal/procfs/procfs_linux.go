package procfs

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Stat holds the fields of /proc/PID/stat that follow the name. It is nil for
// a process that is gone.
type Stat []string

// Fields, as proc(5) numbers them.
const (
	state   = 3
	Parent  = 4
	Group   = 5
	Session = 6
	threads = 20
	Start   = 22 // In clock ticks since boot.
	code    = 26
	stack   = 28
)

// ReadStat reads a process's [Stat].
func ReadStat(pid int) Stat {
	line := ReadLine(Path(pid, "stat"))
	// The name is in parentheses, and may hold some itself.
	fields := strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
	if len(fields) <= stack-state {
		return nil
	}
	return fields
}

// Number returns a field, or 0 for a process that is gone.
func (s Stat) Number(field int) int {
	if s == nil {
		return 0
	}
	n, _ := strconv.Atoi(s[field-state])
	return n
}

// Alive is false for a zombie, unless only its first thread has ended.
func (s Stat) Alive() bool {
	return s != nil && (s[0] != "Z" && s[0] != "X" || s.Number(threads) > 1)
}

// Environment returns the variables that a process was started with. In the
// middle of an exec it has none, so the answer counts only if the same program
// was loaded before and after.
func Environment(pid int) (env []byte) {
	for range 100 {
		before := ReadStat(pid)
		if !before.Alive() {
			return nil
		}
		env, _ = os.ReadFile(Path(pid, "environ"))
		if before.Number(code) != 0 && ReadStat(pid).Number(stack) == before.Number(stack) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return env
}

// Path returns the path of one of a process's files.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// ReadLine reads a small file of /proc with a third of the system calls that
// os.ReadFile makes. It returns nothing if that fails.
func ReadLine(path string) string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = syscall.Close(fd) }()
	var buf [1024]byte
	n, _ := syscall.Read(fd, buf[:])
	return strings.TrimSpace(string(buf[:max(n, 0)]))
}
