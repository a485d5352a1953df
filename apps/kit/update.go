package kit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// updatePrivate replaces a user's file with what next makes of it. Processes take
// turns, so that none undoes the change of another.
func updatePrivate(path string, next func() ([]byte, error)) (err error) {
	if path == "" {
		return writePrivate(path, nil) // which says why there is no path
	}
	// Dotfile managers link such files, and a rename would replace the link.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	data, err := next()
	if err != nil {
		return err
	}
	return writePrivate(path, data)
}
