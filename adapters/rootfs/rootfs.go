// Package rootfs gives an agent the files under one directory, through an
// [os.Root], so that no path and no symbolic link leads out of it.
package rootfs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/owner"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Open is a [workspace.OpenFiles].
func Open(dir string) workspace.Files { return files{dir} }

type files struct{ dir string }

// at calls use with the path that name leads to, if agents may go there.
func (f files) at(ctx context.Context, name string, use func(root *os.Root, target string) error) error {
	if err := errors.Join(ctx.Err(), workspace.CheckPath(name)); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	target, err := resolve(root, name)
	if err == nil {
		err = use(root, target)
	}
	// The system call and the host's paths mean nothing to a model.
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return fmt.Errorf("%.200q: %w", name, err)
	}
	return nil
}

var (
	errNotRegular = errors.New("it is not a regular file")
	errTooLarge   = fmt.Errorf("it is larger than %d MiB", workspace.MaxFile>>20)
)

func (f files) Read(ctx context.Context, name string) (content []byte, err error) {
	err = f.at(ctx, name, func(root *os.Root, target string) error {
		// Opening a pipe would wait for ever.
		switch info, err := root.Lstat(target); {
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return errNotRegular
		case info.Size() > workspace.MaxFile:
			return errTooLarge
		}
		file, err := root.Open(target)
		if err != nil {
			return err
		}
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(file, workspace.MaxFile))
		return err
	})
	return content, err
}

func (f files) Write(ctx context.Context, name string, content []byte) error {
	return f.at(ctx, name, func(root *os.Root, target string) error {
		if len(content) > workspace.MaxFile {
			return errTooLarge
		}
		mode := fs.FileMode(0o644)
		if info, err := root.Lstat(target); err == nil && !info.Mode().IsRegular() {
			return errNotRegular
		} else if err == nil {
			mode = info.Mode().Perm()
		}
		top, err := root.Stat(".")
		if err != nil {
			return err
		}
		w := writer{root, owner.Of(top)}
		if err := w.makeDir(path.Dir(target)); err != nil {
			return err
		}
		return w.replace(target, content, mode)
	})
}

// writer makes files that the sandbox's user can go on to change.
type writer struct {
	*os.Root
	owner owner.ID
}

func (w writer) makeDir(dir string) error {
	if _, err := w.Lstat(dir); dir == "." || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.makeDir(path.Dir(dir)); err != nil {
		return err
	}
	if err := w.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return w.owner.Give(w.Lchown, dir)
}

// replace renames a new file into place, which also parts it from any hard link.
func (w writer) replace(target string, content []byte, mode fs.FileMode) error {
	partial := path.Join(path.Dir(target), "."+rand.Text()+workspace.PartialSuffix)
	file, err := w.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close(), w.owner.Give(w.Lchown, partial)); err == nil {
		err = w.Rename(partial, target)
	}
	if err != nil {
		_ = w.Remove(partial)
	}
	return err
}

func (f files) Walk(ctx context.Context, name string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		err := f.at(ctx, name, func(root *os.Root, top string) error {
			return fs.WalkDir(root.FS(), top, func(file string, entry fs.DirEntry, err error) error {
				switch {
				case ctx.Err() != nil:
					return ctx.Err()
				case file == top && err != nil:
					return err
				case entry.IsDir():
					// One directory that cannot be read must not hide the rest.
					if err != nil || file != top && (entry.Name() == "node_modules" || workspace.Sensitive(file+"/x") != "") {
						return fs.SkipDir
					}
				case !entry.Type().IsRegular(), workspace.CheckPath(file) != nil, strings.HasSuffix(file, workspace.PartialSuffix):
				case !yield(file, nil):
					return fs.SkipAll
				}
				return nil
			})
		})
		if err != nil {
			yield("", err)
		}
	}
}
