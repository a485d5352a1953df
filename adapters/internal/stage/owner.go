package stage

import "os"

// Owner is a user and a group.
type Owner struct{ UID, GID int }

// give hands a file that we made to the owner. Only root needs to, or can.
func (o Owner) give(lchown func(name string, uid, gid int) error, name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return lchown(name, o.UID, o.GID)
}
