//go:build unix

package owner

import (
	"os"
	"syscall"
)

// Of returns who owns a file.
func Of(info os.FileInfo) ID {
	stat := info.Sys().(*syscall.Stat_t)
	return ID{UID: int(stat.Uid), GID: int(stat.Gid)}
}
