// Package table is the port to rows of named cells: where a pipeline reads its
// input, and where it writes its output.
package table

import (
	"context"
	"strings"
)

// Kind is the type that a cell has in its source. The values are a stored format.
type Kind uint8

// The kinds of cell.
const (
	// Plain comes from a format without types, and is written back as it came.
	Plain Kind = iota
	// String is known to be text. No sink lets a spreadsheet run it as a formula.
	String
	// Number holds decimal digits, which are never rounded on the way.
	Number
	// Bool is "true" or "false".
	Bool
	// Date is 2006-01-02, 2006-01-02 15:04:05 or 15:04:05. Seconds may have a fraction.
	Date
	// JSON is a compact array or object.
	JSON
	// Null has no text.
	Null
	// Absent has no text, and is left out where a format allows that.
	Absent
)

// Cell is one value.
type Cell struct {
	Text string `json:"text"`
	Kind Kind   `json:"kind,omitempty"`
	// Format is how a spreadsheet shows a number or a date, such as 0.00%.
	Format string `json:"format,omitempty"`
}

// Text returns a cell of kind [String].
func Text(s string) Cell { return Cell{Text: s, Kind: String} }

// Row is one record of a source.
type Row struct {
	// Line is where the row starts in its source, counted from 1.
	Line int
	// Cells has one cell for each column, and belongs to the caller.
	Cells []Cell
	// Fault says why the row could not be read. Cells then holds what could.
	Fault string
	// Torn means that the source ends in the middle of this row.
	Torn bool
}

// Source is a table that can be read any number of times.
type Source interface {
	// Open starts to read from the top. Expect names columns that the caller
	// counts on, which help to tell a header from a title. That some are missing
	// is no error.
	Open(ctx context.Context, expect []string) (Reader, error)
	// String names the source in messages.
	String() string
}

// Reader is one reading of a source.
type Reader interface {
	Columns() []string
	// Next returns the next row that is not blank, or io.EOF. A fault that stays
	// within one row is reported in that row, and is no error.
	Next() (Row, error)
	Close() error
}

// Above returns the rows that a reader passed over to reach the header, such as a
// title, each with one cell for each column. One that may be data has a Fault.
// A reader that passes over rows has a method Above() []Row.
func Above(r Reader) []Row {
	if titled, ok := r.(interface{ Above() []Row }); ok {
		return titled.Above()
	}
	return nil
}

// Sink is a table that is replaced as a whole.
type Sink interface {
	// Draft starts a replacement. There is one at a time.
	Draft(ctx context.Context, columns []string) (Draft, error)
}

// Draft is a table that no one sees until it is committed.
type Draft interface {
	// Write adds a row. It does not keep cells.
	Write(cells []Cell) error
	// Seal ends the writing, and returns the version that a [Document] will
	// have once it is committed. Other sinks may return "".
	Seal() (version string, err error)
	// Commit puts a sealed draft in the table's place, wholly or not at all.
	Commit() error
	// Close drops a draft that was not committed.
	Close() error
}

// Document is a sink that people may change between one draft and the next.
type Document interface {
	Source
	Sink
	// Version changes whenever the content does. It is "" if there is none.
	Version(ctx context.Context) (string, error)
	// Backup keeps a copy of the content, and says where.
	Backup(ctx context.Context) (string, error)
}

// Fold returns the form in which column names are compared: letter case and
// stray spaces make no difference.
func Fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }
