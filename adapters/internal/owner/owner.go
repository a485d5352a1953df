// Package owner keeps what we make for a worktree in the hands of whoever owns it.
package owner

import "os"

// ID is a user and a group.
type ID struct{ UID, GID int }

// Give hands over a file that we made. Only root needs to, or can.
func (id ID) Give(lchown func(name string, uid, gid int) error, name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return lchown(name, id.UID, id.GID)
}
