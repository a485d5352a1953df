package workspace

import (
	"context"
	"iter"
)

// MaxFile is the size of the largest file that [Files] reads or writes.
const MaxFile = 4 << 20

// PartialSuffix ends the name of a file that [Files] is still writing. A
// snapshot leaves out any that a crash left.
const PartialSuffix = ".llm-kit-partial"

// Files gives an agent the files under one directory. It is safe for
// concurrent use and holds nothing open between calls.
//
// Paths are relative to that directory. Each must pass [CheckPath] both as it
// is written and once symbolic links are followed, or the error is [ErrRefused].
type Files interface {
	// Read returns a regular file's content, or fs.ErrNotExist.
	Read(ctx context.Context, path string) ([]byte, error)
	// Write replaces a file in one step and keeps its mode. It makes missing directories.
	Write(ctx context.Context, path string, content []byte) error
	// Walk yields the regular files at or under path, by name. It passes over
	// symbolic links, sensitive files, and any node_modules below path. An
	// error is the last item.
	Walk(ctx context.Context, path string) iter.Seq2[string, error]
}

// OpenFiles returns the Files of an absolute directory. It must be one that
// commands cannot replace: the top of a worktree, never a directory inside it.
type OpenFiles func(dir string) Files
