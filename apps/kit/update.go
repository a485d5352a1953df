package kit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

var errNoHome = errors.New("there is no home directory to keep the file in: set HOME")

// updatePrivate replaces a user's file with what next makes of it.
func updatePrivate(path string, next func() ([]byte, error)) error {
	if path == "" {
		return errNoHome
	}
	// Dotfile managers link such files, and a rename would replace the link.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return locked(path+".lock", func() error {
		data, err := next()
		if err != nil {
			return err
		}
		return writePrivate(path, data)
	})
}

// locked has processes take turns at change, so that none undoes the work of another.
func locked(lockFile string, change func() error) error {
	if lockFile == "" {
		return errNoHome
	}
	if err := os.MkdirAll(filepath.Dir(lockFile), 0o700); err != nil {
		return err
	}
	lock := flock.New(lockFile)
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", lockFile, err)
	}
	return errors.Join(change(), lock.Unlock())
}
