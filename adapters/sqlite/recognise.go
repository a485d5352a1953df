package sqlite

import (
	"encoding/binary"
	"io"
	"os"
	"strings"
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

func isOurs(header []byte) bool {
	return len(header) >= 100 && strings.HasPrefix(string(header), "SQLite format 3\x00") && binary.BigEndian.Uint32(header[68:]) == applicationID
}
