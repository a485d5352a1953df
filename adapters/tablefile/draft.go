package tablefile

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// draft is a hidden file beside the table, which a rename puts in its place. Its
// name is fixed, so the next draft clears away one that a crash left behind.
type draft struct {
	writer
	file   File
	target string
	out    *os.File
	buffer *bufio.Writer
	digest hash.Hash
}

// Draft implements [table.Sink].
func (f File) Draft(_ context.Context, columns []string) (table.Draft, error) {
	format, err := f.format()
	if err != nil {
		return nil, err
	}
	d := &draft{file: f, target: f.Path, digest: sha256.New()}
	if linked, err := filepath.EvalSymlinks(f.Path); err == nil {
		d.target = linked
	}
	dir, name := filepath.Split(d.target)
	path := filepath.Join(dir, "."+name+".draft")
	_ = os.Remove(path) // If it stays, creating it fails.
	if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
		d.out, err = createLike(path, d.target)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", f.Path, err)
	}
	d.buffer = bufio.NewWriterSize(io.MultiWriter(d.out, d.digest), 256<<10)
	if d.writer, err = format.writer(d.buffer, columns); err != nil {
		return nil, errors.Join(f.explain(err), d.Close())
	}
	return d, nil
}

// createLike creates a file with the permissions of another, if that exists.
func createLike(path, other string) (*os.File, error) {
	mode := fs.FileMode(0o666)
	info, missing := os.Stat(other)
	if missing == nil {
		mode = info.Mode().Perm()
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil && missing == nil {
		_ = out.Chmod(mode) // It undoes the umask, where the file system has modes.
	}
	return out, err
}

func (d *draft) Write(cells []table.Cell) error { return d.file.explain(d.writer.Write(cells)) }

func (d *draft) Seal() (string, error) {
	err := errors.Join(d.writer.Close(), d.buffer.Flush(), d.out.Sync(), d.out.Close())
	return hex.EncodeToString(d.digest.Sum(nil)), d.file.explain(err)
}

func (d *draft) Commit() error {
	if err := os.Rename(d.out.Name(), d.target); err != nil {
		return fmt.Errorf("%s cannot be replaced, perhaps because another program has it open: %w", d.file.Path, err)
	}
	if dir, err := os.Open(filepath.Dir(d.target)); err == nil {
		_ = dir.Sync() // Not every system can sync a directory.
		_ = dir.Close()
	}
	return nil
}

func (d *draft) Close() error {
	_ = d.out.Close() // Seal may have.
	if err := os.Remove(d.out.Name()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
