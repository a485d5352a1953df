package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

// dropTypeahead discards the keys that wait in a terminal.
func dropTypeahead(terminal *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd()))
}
