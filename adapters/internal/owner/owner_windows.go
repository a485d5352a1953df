package owner

import "os"

// Of returns an ordinary user: a container sees no owners on Windows's files.
func Of(os.FileInfo) ID { return ID{UID: 1000, GID: 1000} }
