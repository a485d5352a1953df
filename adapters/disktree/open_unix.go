//go:build unix

package disktree

import (
	"os"
	"syscall"
)

// openFlags keeps a file that became a link or a pipe since it was listed from
// leading the scan astray, or holding it for ever.
const openFlags = os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
