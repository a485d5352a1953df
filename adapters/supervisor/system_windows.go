package supervisor

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// detached gives the supervisor a hidden console of its own, out of reach of
// the manager's Ctrl-C and of the closing of its window.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// deliver kills, as Windows has no gentle way to ask. A failure shows as a survivor.
func deliver(p *os.Process, _ os.Signal) { _ = p.Kill() }

func sessionOf(int) int { return 0 }
