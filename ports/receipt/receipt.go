// Package receipt is the port through which a caller learns what a run did to a
// directory. It asks the file system, since a model's account proves nothing.
package receipt

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"
)

// Why a name was turned down. One that does not exist is [io/fs.ErrNotExist].
var (
	ErrOutside = errors.New("leads outside the directory that it must stay in")
	ErrSymlink = errors.New("is a symbolic link, and none is followed")
)

// Tree is a directory and all that lies under it. A name is relative to the
// directory, or absolute. No method follows a symbolic link or leaves the tree.
// It is safe for concurrent use.
type Tree interface {
	// Path returns the directory's absolute path.
	Path() string
	// Sub returns the existing directory with this name, which may be ".".
	Sub(name string) (Tree, error)
	// File returns the absolute path of the existing regular file with this name.
	File(name string) (string, error)

	// Scan reads every regular file. Links, pipes and devices are left out. A
	// file or directory that cannot be read is an error, as it may have changed.
	//
	// Earlier, which may be nil, is a scan of the same tree. A file is spared a
	// second reading only if its [State.Stamp] proves that it is the same.
	Scan(ctx context.Context, earlier Snapshot) (Snapshot, error)
	// ScanOnly reads just the named files, and lists no directory. It leaves out
	// one that does not exist. Anything else but a regular file is an error.
	ScanOnly(ctx context.Context, names []string) (Snapshot, error)
}

// Snapshot holds files by their relative paths, which are written with slashes.
type Snapshot map[string]State

// State is a file at one moment.
type State struct {
	Size     int64
	SHA256   [sha256.Size]byte
	Modified time.Time
	// Stamp is the tree's own mark, which any write changes. Zero means that it has none.
	Stamp [2]uint64
}
