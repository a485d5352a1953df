package pipeline

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// ledger is what the store holds about a pipeline. Its JSON form is a stored format.
type ledger struct {
	// Runs is the number of its latest run, or of an earlier one.
	Runs int `json:"runs"`
	// Current is what was last written to the output. Next is set while that is
	// being replaced, so after a crash the output may stem from either.
	Current *edition `json:"current,omitempty"`
	Next    *edition `json:"next,omitempty"`
}

// edition is a copy of an output as it was written. Comparing the two finds a
// person's edits, with no marker in the output. Its rows are stored in leaves.
type edition struct {
	// Shelf is which of two sets of keys holds the leaves.
	Shelf  int `json:"shelf"`
	Leaves int `json:"leaves"`
	// Version is the output's, and Over that of the one it was written over.
	Version string   `json:"version"`
	Over    string   `json:"over"`
	Columns []string `json:"columns"`
	// Inputs is how many columns are the input's, and Key the one that names a row.
	Inputs int   `json:"inputs"`
	Key    int   `json:"key"`
	Edits  edits `json:"edits"`
}

// A leaf is small, so that reading one row of a sorted output costs little.
const (
	leafRows  = 16
	leafBytes = 16 << 10
	// commitBytes is how much of an edition is stored at a time.
	commitBytes = 1 << 20
)

// entry is one row of an edition.
type entry struct {
	id    rowID
	texts []string
	// place is its leaf times leafRows, plus its place in the leaf.
	place uint32
}

func (s *session) ledgerKey() string { return "pipeline/" + s.id }

func (s *session) leafKey(shelf, leaf int) string {
	return fmt.Sprintf("%s/%d/%08x", s.ledgerKey(), shelf, leaf)
}

// copier stores an edition's rows as they are written.
type copier struct {
	*session
	edition *edition
	leaf    []byte
	rows    int
	full    [][]byte
	size    int
}

func (c *copier) add(id rowID, cells []table.Cell) error {
	c.leaf = binary.BigEndian.AppendUint64(c.leaf, uint64(id))
	for _, cell := range cells {
		c.leaf = appendText(c.leaf, cell.Text)
	}
	if c.rows++; c.rows == leafRows || len(c.leaf) >= leafBytes {
		c.endLeaf()
	}
	if c.size < commitBytes {
		return nil
	}
	return c.unit.Commit(c.flush)
}

func (c *copier) endLeaf() {
	if c.rows > 0 {
		c.full, c.size = append(c.full, c.leaf), c.size+len(c.leaf)
		c.leaf, c.rows = make([]byte, 0, len(c.leaf)*5/4), 0
	}
}

func (c *copier) flush(f *durable.Facts) {
	for _, leaf := range c.full {
		f.Keep(c.leafKey(c.edition.Shelf, c.edition.Leaves), leaf)
		c.edition.Leaves++
	}
	c.full, c.size = nil, 0
}

var errDamagedEdition = errors.New("the store's copy of the last output is damaged")

// leaves returns the rows in some of an edition's leaves.
func (s *session) leaves(ctx context.Context, e *edition, from, to int) ([]entry, error) {
	var keys []string
	for leaf := from; leaf < to; leaf++ {
		keys = append(keys, s.leafKey(e.Shelf, leaf))
	}
	bodies, err := s.Engine.Store().Values(ctx, keys...)
	var entries []entry
	for i, body := range bodies {
		text := string(body)
		for at, place := 0, (from+i)*leafRows; at == 0 || at < len(body); place++ {
			if len(body) < at+8 {
				return nil, errDamagedEdition
			}
			row := entry{id: rowID(binary.BigEndian.Uint64(body[at:])), texts: make([]string, len(e.Columns)), place: uint32(place)}
			at += 8
			for column := range row.texts {
				size, n := binary.Uvarint(body[at:])
				if n <= 0 || size > uint64(len(body)-at-n) {
					return nil, errDamagedEdition
				}
				row.texts[column], at = text[at+n:at+n+int(size)], at+n+int(size)
			}
			entries = append(entries, row)
		}
	}
	return entries, err
}

// scan visits every row of an edition.
func (s *session) scan(ctx context.Context, e *edition, visit func(entry)) error {
	const atOnce = 16
	for from := 0; from < e.Leaves; from += atOnce {
		entries, err := s.leaves(ctx, e, from, min(from+atOnce, e.Leaves))
		if err != nil {
			return err
		}
		for _, row := range entries {
			visit(row)
		}
	}
	return nil
}

// rowsThatWereOK returns the sorted ids of the last output's rows with that status. It is never nil.
func (s *session) rowsThatWereOK(ctx context.Context) ([]rowID, error) {
	ids := []rowID{}
	if s.last == nil {
		return ids, nil
	}
	status := slices.Index(s.last.Columns, StatusColumn)
	err := s.scan(ctx, s.last, func(row entry) {
		if row.texts[status] == OK {
			ids = append(ids, row.id)
		}
	})
	slices.Sort(ids)
	return ids, err
}
