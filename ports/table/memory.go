package table

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
)

// Memory is a [Document] in a program's own variables. It is not safe for concurrent use.
type Memory struct {
	Header []string
	Rows   [][]Cell
	// Backups holds what each call of Backup found.
	Backups []Memory
}

// Of returns a table of text.
func Of(header []string, rows ...[]string) *Memory {
	m := &Memory{Header: header}
	for _, row := range rows {
		cells := make([]Cell, len(row))
		for i, text := range row {
			cells[i] = Text(text)
		}
		m.Rows = append(m.Rows, cells)
	}
	return m
}

func (m *Memory) String() string { return "the table" }

// Open implements [Source]. The header is line 1.
func (m *Memory) Open(context.Context, []string) (Reader, error) {
	return &memoryReader{Memory: *m}, nil
}

// Version implements [Document].
func (m *Memory) Version(context.Context) (string, error) { return m.version(), nil }

func (m *Memory) version() string {
	if m.Header == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", m.Header, m.Rows)))
}

// Backup implements [Document].
func (m *Memory) Backup(context.Context) (string, error) {
	m.Backups = append(m.Backups, Memory{Header: m.Header, Rows: m.Rows})
	return fmt.Sprint("backup ", len(m.Backups)), nil
}

// Draft implements [Sink].
func (m *Memory) Draft(_ context.Context, columns []string) (Draft, error) {
	return &memoryDraft{next: Memory{Header: slices.Clone(columns)}, target: m}, nil
}

type memoryReader struct {
	Memory
	read int
}

func (r *memoryReader) Columns() []string { return r.Header }
func (r *memoryReader) Close() error      { return nil }

func (r *memoryReader) Next() (Row, error) {
	if r.read == len(r.Rows) {
		return Row{}, io.EOF
	}
	r.read++
	row := Row{Line: r.read + 1, Cells: make([]Cell, len(r.Header))}
	if copy(row.Cells, r.Rows[r.read-1]) < len(r.Rows[r.read-1]) {
		row.Fault = "it has more cells than the header"
	}
	return row, nil
}

type memoryDraft struct {
	next   Memory
	target *Memory
}

func (d *memoryDraft) Write(cells []Cell) error {
	d.next.Rows = append(d.next.Rows, slices.Clone(cells))
	return nil
}

func (d *memoryDraft) Seal() (string, error) { return d.next.version(), nil }
func (d *memoryDraft) Close() error          { return nil }

func (d *memoryDraft) Commit() error {
	d.target.Header, d.target.Rows = d.next.Header, d.next.Rows
	return nil
}
