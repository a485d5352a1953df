//go:build unix

package supervisor

import (
	"os"
	"syscall"
)

// detached gives the supervisor a session of its own, out of reach of the
// manager's terminal and process group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// deliver ignores a failure, which shows as a survivor.
func deliver(p *os.Process, sig os.Signal) { _ = p.Signal(sig) }
