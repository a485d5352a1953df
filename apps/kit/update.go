package kit

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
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

// writePrivate replaces a file atomically. A new file or folder is the user's alone.
func writePrivate(path string, data []byte) error {
	if path == "" {
		return errNoHome
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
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

// WriteInProject replaces a private file in one step, and follows no link out of
// the project. It does not sync: what it writes can be made again from the store.
func WriteInProject(root, name string, content []byte) error {
	project, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer project.Close()
	if err := project.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	draft := name + "." + rand.Text()
	if err = project.WriteFile(draft, content, 0o600); err == nil {
		err = project.Rename(draft, name)
	}
	if err != nil {
		_ = project.Remove(draft) // It may never have been made.
	}
	return err
}
