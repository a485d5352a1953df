//go:build !linux

package disktree

import "io/fs"

// stamper marks no file here, so each scan reads them all.
type stamper struct{}

func newStamper(string) stamper { return stamper{} }

func (*stamper) stamp(fs.FileInfo) (none [2]uint64) { return none }
