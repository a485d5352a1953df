// Package machine deals with the faults of the machine that a command runs on.
package machine

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// OutliveReaders makes a write to a closed stdout or stderr an error like any other.
// By default it kills the process, and with it calls that are being paid for. The
// signal is caught and not ignored, since commands would inherit that.
func OutliveReaders() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// Describe returns an error's text, and what to do if a disk or a pipe took no more.
func Describe(err error) string {
	text := err.Error()
	says := func(words string) bool { return strings.Contains(strings.ToLower(text), words) }
	write, _ := errors.AsType[*fs.PathError](err)
	switch {
	case workspace.DiskIsFull(err) && !says("free some space"):
		return text + "\nThe disk is full: free some space, and try again."
	case says(syscall.EROFS.Error()) && !says("cannot be written"):
		return text + "\nThat place cannot be written: make it writable, or use another."
	case says(syscall.EPIPE.Error()) && write != nil && write.Path == os.Stdout.Name():
		return text + "\nNothing reads the output any more: send it to a file instead."
	}
	return text
}
