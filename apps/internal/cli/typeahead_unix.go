//go:build unix

package cli

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// dropTypeahead discards the keys that wait in a terminal, which must be raw.
func dropTypeahead(terminal *os.File) error {
	fd := int(terminal.Fd())
	for keys := make([]byte, 4096); ; {
		var waiting unix.FdSet
		waiting.Set(fd)
		// Select, since poll does not work on the terminals of macOS.
		switch n, err := unix.Select(fd+1, &waiting, nil, nil, &unix.Timeval{}); {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil || n == 0:
			return err
		}
		if _, err := terminal.Read(keys); err != nil {
			return err
		}
	}
}
