// Package wipe removes directories that commands have written in.
package wipe

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Dir is os.RemoveAll for a tree that may hold read-only directories, as Go's
// module cache does. It follows no symbolic link.
func Dir(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Whatever cannot be unlocked is reported by the second try.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
