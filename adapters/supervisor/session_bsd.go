//go:build unix && !linux

package supervisor

import "golang.org/x/sys/unix"

func sessionOf(pid int) int {
	session, _ := unix.Getsid(pid)
	return max(session, 0)
}
