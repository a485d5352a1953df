package pipeline

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// A page is as many rows as are looked up in the store together.
const (
	pageRows   = 256
	pageBytes  = 4 << 20
	pagesAhead = 2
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
	seat seat
	// suspect means that a crash may have found the row's call in flight.
	suspect bool
	// last means that it ends its page.
	last bool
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
	names := newNamer(s.program, nil)
	err := s.walkWith(ctx, names, func(r *row) error {
		if r.no == longInput && s.repeated == nil && !s.submitting {
			if err := s.checkLength(ctx); err != nil {
				return err
			}
		}
		return visit(r)
	})
	if err == nil {
		s.repeated = names.repeats
	}
	return err
}

// walkAgain is walk for while calls take memory too. It trusts the last walk as to which
// ids repeat, and so holds no others. If the input has changed since, the next walk tells.
func (s *session) walkAgain(ctx context.Context, visit func(*row) error) error {
	return s.walkWith(ctx, newNamer(s.program, s.repeated), visit)
}

func (s *session) walkWith(ctx context.Context, names *namer, visit func(*row) error) error {
	reader, err := s.Input.Open(ctx, s.expected())
	if err != nil {
		return err
	}
	defer reader.Close()
	if !slices.Equal(reader.Columns(), s.columns[:s.inputs]) {
		return fmt.Errorf("the columns of %s changed during the run", s.Input)
	}
	// To look rows up is most of a walk's work, so the next pages' goes on meanwhile.
	var (
		ahead   []lookedUp
		running sync.WaitGroup
	)
	defer running.Wait()
	for more := true; more || len(ahead) > 0; ahead = ahead[1:] {
		for more && len(ahead) <= pagesAhead {
			next := lookedUp{done: make(chan error, 1)}
			if next.rows, more, err = s.readPage(ctx, reader, names); err != nil {
				return err
			}
			running.Go(func() { next.done <- s.lookUp(ctx, next.rows) })
			ahead = append(ahead, next)
		}
		if err := ahead[0].each(visit); err != nil {
			return err
		}
	}
	return nil
}

// lookedUp is a page whose rows are the lookup's own until it is done.
type lookedUp struct {
	rows []*row
	done chan error
}

func (p lookedUp) each(visit func(*row) error) error {
	err := <-p.done
	for i := 0; i < len(p.rows) && err == nil; i++ {
		p.rows[i].last = i == len(p.rows)-1
		err = visit(p.rows[i])
	}
	return err
}

func (s *session) readPage(ctx context.Context, reader table.Reader, names *namer) (page []*row, more bool, err error) {
	for size := 0; len(page) < pageRows && size < pageBytes; {
		r := &row{no: names.rows}
		if r.Row, err = reader.Next(); errors.Is(err, io.EOF) {
			return page, false, nil
		} else if err != nil {
			return nil, false, err
		}
		if err := names.name(ctx, r); err != nil {
			return nil, false, fmt.Errorf("%s: %w", s.Input, err)
		}
		r.Fault = cmp.Or(r.Fault, s.blank(r))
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

// blank says so if a row has nothing to ask about, since any answer would be made up.
func (p *program) blank(r *row) string {
	var names []string
	for _, column := range p.prompted {
		if strings.TrimSpace(r.Cells[column].Text) != "" {
			return ""
		}
		names = append(names, p.columns[column])
	}
	return "there is nothing to ask about in " + strings.Join(names, " or ")
}

// namer gives rows their ids, and sees to it that no two have the same key.
type namer struct {
	*program
	// folded holds the names of the input's columns, and sorted their places in
	// the order of those, so that moving a column changes no id.
	folded []string
	sorted []int
	// seen holds the keys and contents so far, and repeats how often a content has come again.
	seen    idSet
	repeats map[rowID]rowID
	// watched, if set, holds the only ids that can repeat.
	watched map[rowID]rowID
	rows    int
}

func newNamer(p *program, watched map[rowID]rowID) *namer {
	n := &namer{program: p, repeats: map[rowID]rowID{}, watched: watched}
	for i, name := range p.columns[:p.inputs] {
		n.folded, n.sorted = append(n.folded, table.Fold(name)), append(n.sorted, i)
	}
	slices.SortFunc(n.sorted, func(a, b int) int { return strings.Compare(n.folded[a], n.folded[b]) })
	return n
}

func (n *namer) name(ctx context.Context, r *row) error {
	if n.rows++; n.rows > MaxRows {
		return errTooManyRows
	}
	if n.key >= 0 && r.Fault == "" {
		if key := strings.TrimSpace(r.Cells[n.key].Text); key != "" {
			if r.id = idOf(key); !n.isNew(r.id) {
				return fmt.Errorf("line %d has the key %q, as line %d does: each row needs its own %s", r.Line, key, n.lineOf(ctx, key), n.columns[n.key])
			}
			return nil
		}
		r.Fault = "its key, " + n.columns[n.key] + ", is empty"
	}
	parts := make([]string, 0, 2*len(n.sorted))
	for _, i := range n.sorted {
		if text := strings.TrimSpace(r.Cells[i].Text); text != "" {
			parts = append(parts, n.folded[i], plainText(text))
		}
	}
	if r.id = idOf(parts...); !n.isNew(r.id) {
		n.repeats[r.id]++
		r.id += n.repeats[r.id]
	}
	return nil
}

func (n *namer) isNew(id rowID) bool {
	return n.watched != nil && n.watched[id] == 0 || n.seen.add(id)
}

// lineOf looks for the first row with a key, which saves remembering every row's line.
func (n *namer) lineOf(ctx context.Context, key string) int {
	reader, err := n.Input.Open(ctx, n.expected())
	if err != nil {
		return 0
	}
	defer reader.Close()
	for {
		if row, err := reader.Next(); err != nil || n.key < len(row.Cells) && strings.TrimSpace(row.Cells[n.key].Text) == key {
			return row.Line
		}
	}
}
