// Package disktree is the [receipt.Tree] of a directory on this machine.
package disktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/receipt"
)

// Tree is a [receipt.Tree].
type Tree struct{ dir string }

// Open returns the tree at dir. Links on the way to dir itself are followed.
func Open(dir string) (Tree, error) {
	abs, err := filepath.Abs(dir)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return Tree{}, named(dir, err)
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return Tree{}, fmt.Errorf("%q is not a directory", dir)
	}
	return Tree{abs}, nil
}

// Path implements [receipt.Tree].
func (t Tree) Path() string { return t.dir }

// Sub implements [receipt.Tree].
func (t Tree) Sub(name string) (receipt.Tree, error) {
	path, mode, err := t.find(name)
	if err != nil {
		return nil, err
	}
	if !mode.IsDir() {
		return nil, fmt.Errorf("%q is not a directory", name)
	}
	return Tree{path}, nil
}

// File implements [receipt.Tree].
func (t Tree) File(name string) (string, error) {
	path, mode, err := t.find(name)
	if err != nil {
		return "", err
	}
	if !mode.IsRegular() {
		return "", fmt.Errorf("%q is not a regular file", name)
	}
	return path, nil
}

// Rel returns a name as a path relative to the tree, whether or not it exists.
func (t Tree) Rel(name string) (string, error) {
	rel := filepath.Clean(name)
	if filepath.IsAbs(rel) {
		rel = t.under(rel)
	}
	if !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%q %w", name, receipt.ErrOutside)
	}
	return rel, nil
}

// under returns the part of an absolute path that lies below the tree, or "".
// The path may reach the tree through links, as those under /tmp do on macOS.
func (t Tree) under(path string) (rel string) {
	for above := path; ; above = filepath.Dir(above) {
		// The outermost match counts, so that a link inside the tree stays in rel.
		if resolved, err := filepath.EvalSymlinks(above); err == nil && resolved == t.dir {
			rel, _ = filepath.Rel(above, path) // One is a prefix of the other.
		}
		if above == filepath.Dir(above) {
			return rel
		}
	}
}

// find walks to a name one step at a time, and stops at any link.
func (t Tree) find(name string) (path string, mode fs.FileMode, err error) {
	rel, err := t.Rel(name)
	if err != nil {
		return "", 0, err
	}
	walked := ""
	for step := range strings.SplitSeq(rel, string(filepath.Separator)) {
		walked = filepath.Join(walked, step)
		info, err := os.Lstat(filepath.Join(t.dir, walked))
		if err != nil {
			return "", 0, named(name, err)
		}
		// Windows reports a junction as irregular.
		if mode = info.Mode(); mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			return "", 0, fmt.Errorf("%q %w", filepath.ToSlash(walked), receipt.ErrSymlink)
		}
	}
	return filepath.Join(t.dir, rel), mode, nil
}

// named words a system error by the name that the caller knows.
func named(name string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%q: %w", name, err)
}
