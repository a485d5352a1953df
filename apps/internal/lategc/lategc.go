// Package lategc puts off the first garbage collection of a program that imports it
// until the heap is 16 MiB. The libraries of llm-kit allocate most of the usual 4 MiB
// as they start, so every command would begin with a collection, and most need none.
//
// It imports so little that it starts before they do. GOGC overrules it.
package lategc

import (
	"os"
	"runtime"
	"runtime/debug"
)

// percent scales the size of the heap at the first collection, as it does at later ones.
const percent = 400

func init() { //nolint:gochecknoinits // By main it would be too late.
	if os.Getenv("GOGC") != "" {
		return
	}
	runtime.AddCleanup(new(*int), restore, debug.SetGCPercent(percent))
}

// restore follows the first collection. It leaves a setting that the program has made meanwhile.
func restore(usual int) {
	if set := debug.SetGCPercent(usual); set != percent {
		debug.SetGCPercent(set)
	}
}
