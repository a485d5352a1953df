// Package tablefile reads and writes tables in files: CSV, TSV, JSON Lines, JSON,
// xlsx, and sets of text files. Rows are streamed, and a file is read as people
// really save it.
package tablefile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/internal/xlsx"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// MaxRowBytes limits one row, or one text file of a [Glob].
const MaxRowBytes = 16 << 20

// maxColumns is as many as a spreadsheet has. Every row is as wide as its table, so
// without a limit a small file could make a huge one.
const maxColumns = 16384

// File is a [table.Document] whose format goes by the end of its name.
type File struct {
	Path string
	// Encoding is that of a text file with no byte order mark. Zero means UTF-8,
	// in which all files are written.
	Encoding string
	// Sheet names the sheet to read in a workbook. Zero means its only one with data.
	Sheet string
}

var _ table.Document = File{}

func (f File) String() string { return f.Path }

// format is how one kind of file is read and written.
type format struct {
	open   func(f File, in *os.File, expect []string) (table.Reader, error)
	writer func(out *output, columns []string) (writer, error)
}

// writer encodes rows. End completes the encoding, and Close frees what the writer holds.
type writer interface {
	Write([]table.Cell) error
	End() error
	Close() error
}

func (f File) format() (format, error) {
	switch ext := strings.ToLower(filepath.Ext(f.Path)); ext {
	case ".csv":
		return delimited(','), nil
	case ".tsv", ".tab", ".txt": // Excel saves its tab-separated formats as .txt.
		return delimited('\t'), nil
	case ".jsonl", ".ndjson":
		return format{openJSON, newLinesWriter}, nil
	case ".json":
		return format{openJSON, newArrayWriter}, nil
	case ".xlsx":
		return format{openWorkbook, func(out *output, columns []string) (writer, error) { return xlsx.NewWriter(out, columns) }}, nil
	}
	return format{}, fmt.Errorf("%s: a table's name must end in .csv, .tsv, .jsonl, .json or .xlsx", f.Path)
}

// Check says why the file's name or encoding will not do, if so. It opens nothing.
func (f File) Check() error {
	_, badName := f.format()
	_, badEncoding := decode(nil, f.Encoding)
	return errors.Join(badName, badEncoding)
}

// Open implements [table.Source].
func (f File) Open(_ context.Context, expect []string) (table.Reader, error) {
	format, err := f.format()
	if err != nil {
		return nil, err
	}
	in, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	r, err := format.open(f, in, expect)
	if err != nil {
		return nil, errors.Join(f.explain(err), in.Close())
	}
	return namedReader{r, f, in}, nil
}

func openWorkbook(f File, in *os.File, expect []string) (table.Reader, error) {
	sheet, err := xlsx.Open(in, f.Sheet)
	if err != nil {
		return nil, err
	}
	g, err := newGrid(sheet.Next, sheet, expect)
	if err != nil {
		_ = sheet.Close() // The first fault is the one to report.
		return nil, err
	}
	return g, nil
}

func (f File) explain(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("%s: %w", f.Path, err)
}

// namedReader puts the file's name in errors, and closes it.
type namedReader struct {
	table.Reader
	file File
	in   *os.File
}

func (r namedReader) Close() error { return errors.Join(r.Reader.Close(), r.in.Close()) }

func (r namedReader) Above() []table.Row { return table.Above(r.Reader) }

func (r namedReader) Next() (table.Row, error) {
	row, err := r.Reader.Next()
	return row, r.file.explain(err)
}

// Version implements [table.Document]. A file of no bytes holds nothing to lose.
func (f File) Version(context.Context) (string, error) {
	in, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer in.Close()
	return versionOf(in)
}

func versionOf(in io.Reader) (string, error) {
	digest := sha256.New()
	if n, err := io.Copy(digest, in); n == 0 || err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// Backup implements [table.Document]. It copies out.csv to out.backup-1.csv, or
// to the next number that is free.
func (f File) Backup(context.Context) (string, error) {
	in, err := os.Open(f.Path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	ext := filepath.Ext(f.Path)
	for n := 1; ; n++ {
		path := fmt.Sprintf("%s.backup-%d%s", strings.TrimSuffix(f.Path, ext), n, ext)
		out, err := createLike(path, f.Path)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = io.Copy(out, in)
		return path, errors.Join(err, out.Sync(), out.Close())
	}
}
