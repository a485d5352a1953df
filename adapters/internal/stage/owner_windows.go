package stage

import "os"

// ownerOf returns an ordinary user: a container sees no owners on Windows's files.
func ownerOf(os.FileInfo) Owner { return Owner{UID: 1000, GID: 1000} }
