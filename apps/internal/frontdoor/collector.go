package frontdoor

import (
	"runtime/debug"
	"sync/atomic"
)

// ballast is never touched, so it takes no memory, but the collector counts it as live.
var ballast atomic.Pointer[[ballastSize]byte]

const ballastSize = 64 << 20

// TuneCollector is for a process that is only a front door. By default garbage may
// grow as large as what is live: a small heap is then collected many times a second,
// and thousands of streams take twice their memory. This allows 16 MiB and a quarter.
func TuneCollector() {
	ballast.Store(new([ballastSize]byte))
	debug.SetGCPercent(25)
}

// withoutBallast corrects the runtime's figure for the live heap.
func withoutBallast(live uint64) uint64 {
	if ballast.Load() == nil || live < ballastSize {
		return live
	}
	return live - ballastSize
}
