//go:build unix

package stage

import (
	"os"
	"syscall"
)

func ownerOf(info os.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{UID: int(stat.Uid), GID: int(stat.Gid)}
}
