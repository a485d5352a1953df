//go:build !linux

package supervisor

import (
	"slices"

	ps "github.com/shirou/gopsutil/v4/process"
)

// describe gives the start in milliseconds since 1970, as the kernel recorded it.
func describe(pid int) (entry, bool) {
	p := ps.Process{Pid: int32(pid)}
	start, err := p.CreateTime()
	if err != nil {
		return entry{}, false
	}
	parent, err := p.Ppid()
	return entry{Process{pid, start}, int(parent), sessionOf(pid)}, err == nil
}

// bootID is not needed where a start time is a date.
func bootID() string { return "" }

func isZombie(pid int) bool {
	if exists, err := ps.PidExists(int32(pid)); err == nil && !exists {
		return true
	}
	states, _ := (&ps.Process{Pid: int32(pid)}).Status() // If unknown, it counts as alive.
	return slices.Contains(states, ps.Zombie)
}

func hasVariable(pid int, variable string) bool {
	env, _ := (&ps.Process{Pid: int32(pid)}).Environ()
	return slices.Contains(env, variable)
}

// Only Linux has subreapers. On Windows the launcher's Job Object holds the tree.

func keepOrphans() error { return nil }

func reap(int) {}

func childless() bool { return true }
