package sqlite

import (
	"io"
	"os"
)

// IsStore reports whether the file at path is a store. Ask before opening it, as on
// some systems closing any handle on a file drops the process's locks.
func IsStore(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	header, _ := io.ReadAll(io.LimitReader(f, 100)) // What cannot be read is too short.
	return isOurs(header)
}
