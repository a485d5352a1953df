package disktree

import (
	"io/fs"
	"syscall"
	"time"
)

// The file systems on which every write, even through mapped memory, moves an
// inode's change time. That of a network or of memory may not.
const (
	ext4  = 0xef53
	xfs   = 0x58465342
	btrfs = 0x9123683e
)

// stamper marks a file by its inode and the inode's change time, which no program
// can set. The zero value marks none.
type stamper struct {
	dir syscall.Stat_t
	// settled is the latest change that counts. A file that is newer could be
	// written again within the same tick of the file system's clock.
	settled time.Time
}

func newStamper(dir string) (s stamper) {
	var system syscall.Statfs_t
	if syscall.Statfs(dir, &system) != nil || syscall.Stat(dir, &s.dir) != nil {
		return s
	}
	if kind := uint32(system.Type); kind == ext4 || kind == xfs || kind == btrfs {
		s.settled = time.Now().Add(-2 * time.Second)
	}
	return s
}

func (s *stamper) stamp(info fs.FileInfo) (none [2]uint64) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Dev != s.dir.Dev || !time.Unix(stat.Ctim.Unix()).Before(s.settled) {
		return none
	}
	return [2]uint64{stat.Ino, uint64(stat.Ctim.Nano())}
}
