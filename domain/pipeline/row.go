package pipeline

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// A page is as many rows as are looked up in the store together.
const (
	pageRows  = 256
	pageBytes = 4 << 20
)

// rowID stands for a row from one run to the next. It is a digest of its key, or
// else of its content and of how many rows before it have the same.
type rowID uint64

func idOf(parts ...string) rowID { return shorten(digest(parts...)) }

func shorten(digest string) rowID { return rowID(binary.BigEndian.Uint64([]byte(digest))) }

// String starts with letters, so that no spreadsheet takes it for a number or a date.
func (id rowID) String() string { return fmt.Sprintf("row%016x", uint64(id)) }

// row is a row of the input. Its Cells go on with the steps' columns.
type row struct {
	table.Row
	// no counts the input's rows from 0.
	no        int
	id        rowID
	edit      *edit
	questions []question
	// asOf is the session's count of writes when the questions were looked up.
	asOf uint64
}

// status returns how the row stands and, if it failed, why.
func (r *row) status() (status, reason string) {
	if r.Fault != "" {
		return Failed, r.Fault
	}
	status = OK
	for i := range r.questions {
		switch q := &r.questions[i]; {
		case q.settled():
		case q.note.State == abandoned:
			return Failed, q.step.ID + ": " + q.note.Reason
		default:
			status = Pending
		}
	}
	return status, ""
}

// walk visits the input's rows in order, each with what the store and the edits
// say about it.
func (s *session) walk(ctx context.Context, visit func(*row) error) error {
	reader, err := s.Input.Open(ctx, s.expected())
	if err != nil {
		return err
	}
	defer reader.Close()
	if !slices.Equal(reader.Columns(), s.columns[:s.inputs]) {
		return fmt.Errorf("the columns of %s changed during the run", s.Input)
	}
	names := newNamer(s.program, s.rowCount)
	for more := true; more; {
		var page []*row
		if page, more, err = s.readPage(reader, names); err != nil {
			return err
		}
		if err := s.lookUp(ctx, page); err != nil {
			return err
		}
		for _, r := range page {
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	s.rowCount = names.rows
	return nil
}

func (s *session) readPage(reader table.Reader, names *namer) (page []*row, more bool, err error) {
	for size := 0; len(page) < pageRows && size < pageBytes; {
		r := &row{no: names.rows}
		if r.Row, err = reader.Next(); errors.Is(err, io.EOF) {
			return page, false, nil
		} else if err != nil {
			return nil, false, err
		}
		if err := names.name(r); err != nil {
			return nil, false, fmt.Errorf("%s: %w", s.Input, err)
		}
		for _, c := range r.Cells {
			size += len(c.Text)
		}
		r.Cells = slices.Grow(r.Cells, len(s.columns)-s.inputs)
		for range len(s.columns) - s.inputs {
			r.Cells = append(r.Cells, table.Cell{Kind: table.Null})
		}
		r.edit, page = s.edits.Rows[r.id], append(page, r)
	}
	return page, true, nil
}

// namer gives rows their ids, and sees to it that no two have the same key.
type namer struct {
	*program
	// folded holds the names of the input's columns, and sorted their places in
	// the order of those, so that moving a column changes no id.
	folded []string
	sorted []int
	// seen holds the line of each key, and how many rows had each content.
	seen map[rowID]uint32
	rows int
}

func newNamer(p *program, rows int) *namer {
	n := &namer{program: p, seen: make(map[rowID]uint32, rows)}
	for i, name := range p.columns[:p.inputs] {
		n.folded, n.sorted = append(n.folded, table.Fold(name)), append(n.sorted, i)
	}
	slices.SortFunc(n.sorted, func(a, b int) int { return strings.Compare(n.folded[a], n.folded[b]) })
	return n
}

func (n *namer) name(r *row) error {
	if n.rows++; n.rows > MaxRows {
		return fmt.Errorf("it has more than the limit of %d rows", MaxRows)
	}
	if n.key >= 0 && r.Fault == "" {
		if key := strings.TrimSpace(r.Cells[n.key].Text); key != "" {
			r.id = idOf(key)
			if first, taken := n.seen[r.id]; taken {
				return fmt.Errorf("line %d has the key %q, as line %d does: each row needs its own %s", r.Line, key, first, n.columns[n.key])
			}
			n.seen[r.id] = uint32(r.Line)
			return nil
		}
		r.Fault = "its key, " + n.columns[n.key] + ", is empty"
	}
	parts := make([]string, 0, 2*len(n.sorted))
	for _, i := range n.sorted {
		if text := strings.TrimSpace(r.Cells[i].Text); text != "" {
			parts = append(parts, n.folded[i], plainLines(text))
		}
	}
	content := idOf(parts...)
	r.id = content + rowID(n.seen[content])
	n.seen[content]++
	return nil
}
