package wire

import (
	"context"
	"os"
	"path/filepath"
)

// ownStore is the path of a project's store within it.
const ownStore = ".llm-kit/state/store.db"

// NearbyStore returns the store that a user in the wrong directory may have meant: that
// of dir, of the nearest directory above it, or of its only subdirectory with one. It is
// "" if there is none, or if the user named a store. It is only ever suggested, since it
// may be another project's.
func (s Settings) NearbyStore(ctx context.Context, dir string) string {
	if s.namedStore() != "" {
		return ""
	}
	other := func(dir string) string {
		path := filepath.Join(dir, ownStore)
		if _, err := os.Stat(path); err != nil || path == s.StorePath() || s.Env.Committed(ctx, path) {
			return ""
		}
		return path
	}
	for at, last := dir, ""; at != last; at, last = filepath.Dir(at), at {
		if path := other(at); path != "" {
			return path
		}
	}
	var below []string
	entries, _ := os.ReadDir(dir) // What cannot be listed is not suggested.
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if path := other(filepath.Join(dir, entry.Name())); path != "" {
			below = append(below, path)
		}
	}
	if len(below) != 1 {
		return ""
	}
	return below[0]
}
