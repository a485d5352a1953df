package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

// entry is one call into the library, with an input that grows.
type entry struct {
	call, input string
	usual       int
	// prepare returns the call for a size. The call checks its own result.
	prepare func(s *stage, n int) func() error
}

// benchLibrary times the calls that no verb shows by itself, on a usual input and on a larger one.
func benchLibrary(ctx context.Context, r *rig) error {
	fmt.Print("\n| Input | Call | CPU ms | At 10x | Ratio | Wall ms | At 10x | Ratio | KB allocated | At 10x | Ratio |\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	var failures error
	for _, e := range entries() {
		usual, err1 := r.repeat(ctx, e, e.usual)
		large, err2 := r.repeat(ctx, e, growth*e.usual)
		if err := errors.Join(err1, err2); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", e.call, err))
			continue
		}
		fmt.Printf("| %d %s | %s | %s | %s | %s |\n", e.usual, e.input, e.call, grown(usual.cpu, large.cpu), grown(usual.wall, large.wall), grown(usual.kB, large.kB))
	}
	return failures
}

// use is what this process has used, in milliseconds and kilobytes.
type use struct{ cpu, wall, kB float64 }

func usedSince(start time.Time) use {
	var usage syscall.Rusage
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return use{milliseconds(time.Duration(usage.Utime.Nano() + usage.Stime.Nano())), milliseconds(time.Since(start)), float64(memory.TotalAlloc) / 1000}
}

// repeat returns the mean of as many calls as fit in a fifth of a second, and at least
// three. One before those fills the buffers that are used again.
func (r *rig) repeat(ctx context.Context, e entry, n int) (mean use, err error) {
	s := &stage{rig: *r, ctx: ctx, url: "http://127.0.0.1:1/v1"} // No entry calls it.
	if s.dir, err = os.MkdirTemp(r.dir, ""); err != nil {
		return mean, err
	}
	defer s.close()
	call := e.prepare(s, n)
	if s.err != nil {
		return mean, s.err
	}
	err = call()
	runtime.GC()
	start, calls := time.Now(), 0.0
	before := usedSince(start)
	for ; err == nil && (calls < 3 || time.Since(start) < 200*time.Millisecond); calls++ {
		err = call()
	}
	after := usedSince(start)
	return use{(after.cpu - before.cpu) / calls, (after.wall - before.wall) / calls, (after.kB - before.kB) / calls}, err
}

// expect returns err, or else an error if got is not what was wanted.
func expect[T comparable](got, want T, err error) error {
	if err == nil && got != want {
		err = fmt.Errorf("got %.200v, want %.200v", fmt.Sprint(got), fmt.Sprint(want))
	}
	return err
}
