package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

func isBusy(err error) bool {
	e, ok := errors.AsType[*driver.Error](err)
	return ok && e.Code()&0xff == codes.SQLITE_BUSY
}

// explain names the store in an error, and says what to do about a disk that takes no more.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	barred := errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
	if e, ok := errors.AsType[*driver.Error](err); ok {
		// SQLite reports a failure to grow its shared index as an I/O error.
		full = e.Code() == codes.SQLITE_FULL || e.Code() == codes.SQLITE_IOERR_SHMSIZE
		barred = e.Code()&0xff == codes.SQLITE_READONLY || e.Code()&0xff == codes.SQLITE_CANTOPEN
	}
	if barred {
		return fmt.Errorf("store %s cannot be written: make it and its directory writable, or name another store: %w", path, err)
	}
	if full {
		return fmt.Errorf("store %s: the disk is full; all that was recorded is safe, so free some space and try again: %w", path, err)
	}
	return fmt.Errorf("store %s: %w", path, err)
}
