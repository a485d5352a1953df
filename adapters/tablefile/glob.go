package tablefile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// The columns of a [Glob].
const (
	PathColumn = "path"
	TextColumn = "text"
)

// Glob is a [table.Source] with one row for each text file that matches, in the
// order of their paths. Files whose names start with a dot are left out.
type Glob struct {
	// Dir is where Pattern, and each row's path, start from.
	Dir string
	// Pattern may hold *, ?, [...], {a,b} and, for any depth of folders, **.
	Pattern string
	// Encoding is as for a [File].
	Encoding string
	// Except is a file to leave out, such as the output.
	Except string
}

func (g Glob) String() string { return g.Pattern }

// Open implements [table.Source].
func (g Glob) Open(context.Context, []string) (table.Reader, error) {
	if _, err := decode(nil, g.Encoding); err != nil {
		return nil, err
	}
	// Only the pattern is special, whatever characters the folder's name has.
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(g.Pattern))
	r := &globReader{Glob: g}
	paths, err := doublestar.Glob(os.DirFS(r.locate(base)), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", g.Pattern, err)
	}
	slices.Sort(paths)
	for _, path := range paths {
		full := filepath.Join(base, path)
		if !strings.Contains("/"+path, "/.") && r.locate(full) != g.Except {
			r.paths = append(r.paths, filepath.ToSlash(full))
		}
	}
	if len(r.paths) == 0 {
		return nil, fmt.Errorf("no file matches %s in %s", g.Pattern, g.Dir)
	}
	return r, nil
}

type globReader struct {
	Glob
	paths []string
	read  int
}

func (r *globReader) Columns() []string { return []string{PathColumn, TextColumn} }
func (r *globReader) Close() error      { return nil }

func (r *globReader) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}

func (r *globReader) Next() (table.Row, error) {
	if r.read == len(r.paths) {
		return table.Row{}, io.EOF
	}
	path := r.paths[r.read]
	r.read++
	text, err := r.text(path)
	row := table.Row{Line: r.read, Cells: []table.Cell{table.Text(path), table.Text(text)}}
	if err != nil {
		row.Fault = err.Error()
	}
	return row, nil
}

func (r *globReader) text(path string) (string, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(r.locate(path)); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	in, err := os.Open(r.locate(path))
	if err != nil {
		return "", err
	}
	defer in.Close()
	decoded, err := decode(in, r.Encoding)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(decoded, MaxRowBytes+1))
	switch {
	case err != nil:
		return "", explainText(err)
	case len(text) > MaxRowBytes:
		return "", errTooLong
	case slices.Contains(text, 0): // It is binary, whatever its encoding.
		return "", errNotUTF8
	}
	return string(text), nil
}
