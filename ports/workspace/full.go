package workspace

import "strings"

// DiskIsFull reports whether an error is for want of space. It goes by the words,
// since they may come from another program, such as git.
func DiskIsFull(err error) bool {
	text := strings.ToLower(err.Error())
	for _, words := range []string{"no space left on device", "out of diskspace", "disk quota exceeded", "not enough space on the disk"} {
		if strings.Contains(text, words) {
			return true
		}
	}
	return false
}
