package tablefile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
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
	buffer *output
}

// output is a draft's file, as its writer sees it.
type output struct {
	*bufio.Writer
	file *os.File
}

// prepend puts text before all that has been written.
func (o *output) prepend(text string) error {
	if err := o.Flush(); err != nil {
		return err
	}
	end, err := o.file.Seek(int64(len(text)), io.SeekCurrent)
	block := make([]byte, o.Size())
	for left := end - int64(len(text)); left > 0 && err == nil; {
		block = block[:min(int64(len(block)), left)]
		left -= int64(len(block))
		if _, err = o.file.ReadAt(block, left); err == nil {
			_, err = o.file.WriteAt(block, left+int64(len(text)))
		}
	}
	if err == nil {
		_, err = o.file.WriteAt([]byte(text), 0)
	}
	return err
}

// Draft implements [table.Sink].
func (f File) Draft(_ context.Context, columns []string) (table.Draft, error) {
	format, err := f.format()
	if err != nil {
		return nil, err
	}
	d := &draft{file: f, target: f.Path}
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
	d.buffer = &output{bufio.NewWriterSize(d.out, 256<<10), d.out}
	if d.writer, err = format.writer(d.buffer, columns); err != nil {
		return nil, errors.Join(f.explain(err), d.remove())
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
	out, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err == nil && missing == nil {
		_ = out.Chmod(mode) // It undoes the umask, where the file system has modes.
	}
	return out, err
}

func (d *draft) Write(cells []table.Cell) error { return d.file.explain(d.writer.Write(cells)) }

func (d *draft) Seal() (string, error) {
	if err := cmp.Or(d.End(), d.buffer.Flush(), d.out.Sync()); err != nil {
		return "", d.file.explain(err)
	}
	version, err := versionOf(io.NewSectionReader(d.out, 0, 1<<62))
	return version, d.file.explain(errors.Join(err, d.out.Close()))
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

func (d *draft) Close() error { return errors.Join(d.writer.Close(), d.remove()) }

func (d *draft) remove() error {
	_ = d.out.Close() // Seal may have.
	if err := os.Remove(d.out.Name()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
