//go:build !unix

package disktree

import "os"

const openFlags = os.O_RDONLY
