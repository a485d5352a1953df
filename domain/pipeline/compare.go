package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/pipeline/internal/resaved"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// maxAlike is how many rows that look alike are searched for the right one.
const maxAlike = 256

// comparison finds how the output, as it is now, differs from an edition.
type comparison struct {
	*session
	edition *edition
	edits   edits
	// differences counts the cells and rows that are not as they were written.
	differences int
	// fault is the first part of the output that could not be accounted for.
	fault error

	header []string
	// places holds, for each of the edition's columns, its place in header or -1.
	places []int
	// sources is the reverse: the edition's column at each place, or -1.
	sources []int
	// byKey finds a row by its key, and byText by the cells that no spreadsheet
	// would change, for when one has changed the key.
	byKey, byText index
	// taken marks the places of rows that have been matched.
	taken []bool
	leaf  []entry
}

// index lists the places of an edition's rows by a digest, in sorted order. Each
// item is the digest's top half, and then a place.
type index []uint64

func (x index) with(id rowID, place uint32) index {
	return append(x, uint64(id)>>32<<32|uint64(place))
}

func (x index) find(id rowID) (places []uint32) {
	at, _ := slices.BinarySearch(x, uint64(id)>>32<<32)
	for ; at < len(x) && x[at]>>32 == uint64(id)>>32 && len(places) < maxAlike; at++ {
		places = append(places, uint32(x[at]))
	}
	return places
}

func (s *session) compare(ctx context.Context, e *edition) (*comparison, error) {
	c := &comparison{session: s, edition: e, edits: e.Edits.clone(), taken: make([]bool, e.Leaves*leafRows)}
	reader, err := s.document.Open(ctx, e.Columns)
	if err != nil {
		c.fault = err
		return c, nil
	}
	defer reader.Close()
	c.align(reader.Columns())
	err = s.scan(ctx, e, func(row entry) {
		c.byKey, c.byText = c.byKey.with(c.keyOf(row.texts), row.place), c.byText.with(c.textOf(row.texts), row.place)
	})
	slices.Sort(c.byKey)
	slices.Sort(c.byText)
	// A sort that takes the header for a row leaves rows above it.
	for _, row := range table.Above(reader) {
		if err == nil && c.hasStatus(row) {
			err = c.take(ctx, row)
		} else if row.Fault != "" {
			c.lose(row, row.Fault)
		}
	}
	for err == nil {
		row, unreadable := reader.Next()
		switch {
		case errors.Is(unreadable, io.EOF):
			return c, nil
		case unreadable != nil:
			c.fault = unreadable
			return c, nil
		case row.Torn:
			err = c.takeTorn(ctx, row)
		case row.Fault != "":
			c.lose(row, row.Fault)
		case c.isShifted(row):
			c.lose(row, "its cells have moved to the right: quote text that holds a separator")
		default:
			err = c.take(ctx, row)
		}
	}
	return nil, err
}

// align finds the edition's columns in the output, and those that a person added or removed.
func (c *comparison) align(header []string) {
	c.header, c.sources = header, slices.Repeat([]int{-1}, len(header))
	placeOf, sourceOf := indexer(header), indexer(c.edition.Columns)
	status := slices.Index(c.edition.Columns, StatusColumn)
	for i, name := range c.edition.Columns {
		c.places = append(c.places, placeOf(name))
		if i > status && !isOurs(name) && c.places[i] < 0 {
			c.edits.Columns = slices.DeleteFunc(c.edits.Columns, func(own string) bool { return own == name })
			for id := range c.edits.Rows {
				c.edits.unset(id, name)
			}
		}
	}
	for i, name := range header {
		if placeOf(name) != i {
			c.fault = fmt.Errorf("%s has two columns named %q", c.document, name)
		} else if c.sources[i] = sourceOf(name); c.sources[i] < 0 {
			c.edits.addColumn(name)
		}
	}
}

// isOurs reports whether a column says how a row stands, which no person decides.
func isOurs(column string) bool {
	return column == StatusColumn || column == ErrorColumn || column == IDColumn
}

func (c *comparison) keyOf(texts []string) rowID { return idOf(resaved.Key(texts[c.edition.Key])) }

func (c *comparison) textOf(texts []string) rowID {
	var parts []string
	for i, text := range texts[:c.edition.Inputs] {
		if c.places[i] >= 0 && resaved.IsProse(text) {
			parts = append(parts, resaved.Key(text))
		}
	}
	return idOf(parts...)
}

func (c *comparison) lose(row table.Row, why string) {
	c.differences += len(c.header)
	c.fault = cmp.Or(c.fault, fmt.Errorf("%s, line %d: %s", c.document, row.Line, why))
}

// take notes the edits in one row of the output.
func (c *comparison) take(ctx context.Context, row table.Row) error {
	texts := make([]string, len(c.places))
	for i, place := range c.places {
		if place >= 0 {
			texts[i] = row.Cells[place].Text
		}
	}
	matches, err := c.match(ctx, texts)
	switch {
	case err != nil:
		return err
	case len(matches) == 1 && !c.taken[matches[0].place]:
		c.taken[matches[0].place] = true
	case slices.ContainsFunc(matches, func(written entry) bool { return len(c.changes(written, row)) == 0 }):
		return nil // Whichever it is, there is nothing to lose.
	case len(matches) == 0:
		c.lose(row, "the row is none of those that were written")
		return nil
	default:
		c.lose(row, fmt.Sprintf("its %s no longer tells it from another row", c.edition.Columns[c.edition.Key]))
		return nil
	}
	written := matches[0]
	for _, place := range c.changes(written, row) {
		c.differences++
		column, cell := c.header[place], row.Cells[place]
		// An empty cell is a verdict only where a model or the input had something to say.
		if at := c.sources[place]; cell.Text == "" && (at < 0 || at > slices.Index(c.edition.Columns, StatusColumn)) {
			c.edits.unset(written.id, column)
		} else {
			c.edits.set(written.id, written.texts[c.edition.Key], column, cell)
		}
	}
	return nil
}

// match returns the written rows that a row of the output may be.
func (c *comparison) match(ctx context.Context, texts []string) ([]entry, error) {
	key := c.edition.Key
	sameInput := func(written entry) bool {
		for i := range c.edition.Inputs {
			if c.differs(i, written.texts[i], texts[i]) {
				return false
			}
		}
		return !c.differs(key, written.texts[key], texts[key])
	}
	keyed, err := c.rowsAt(ctx, c.byKey.find(c.keyOf(texts)), func(written entry) bool {
		return c.places[key] >= 0 && resaved.Same(written.texts[key], texts[key])
	})
	if alike := slices.DeleteFunc(slices.Clone(keyed), func(e entry) bool { return !sameInput(e) }); err != nil || len(alike) > 0 {
		// Keys such as 007 and 7 are alike. A spreadsheet turns both into 7, so only 007 is telling.
		if i := slices.IndexFunc(alike, func(e entry) bool { return e.texts[key] == texts[key] }); i >= 0 && resaved.Key(texts[key]) != texts[key] {
			alike = alike[i : i+1]
		}
		return alike, err
	}
	alike, err := c.rowsAt(ctx, c.byText.find(c.textOf(texts)), sameInput)
	if len(alike) == 0 {
		return keyed, err // A person has changed one of the input's cells.
	}
	return alike, err
}

// rowsAt returns those of the edition's rows at the places that are wanted.
func (c *comparison) rowsAt(ctx context.Context, places []uint32, wanted func(entry) bool) (rows []entry, err error) {
	for _, place := range places {
		if leaf := int(place / leafRows); len(c.leaf) == 0 || int(c.leaf[0].place/leafRows) != leaf {
			if c.leaf, err = c.leaves(ctx, c.edition, leaf, leaf+1); err != nil {
				return nil, err
			}
		}
		if row := c.leaf[place%leafRows]; wanted(row) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// changes returns the places of the row's cells that a person has changed.
func (c *comparison) changes(written entry, row table.Row) (places []int) {
	// A spreadsheet that was open during a run saves the row as it was before its answers came.
	status := slices.Index(c.edition.Columns, StatusColumn)
	outdated := c.places[status] >= 0 && written.texts[status] == OK && slices.Contains([]string{Pending, Failed}, row.Cells[c.places[status]].Text)
	for place, cell := range row.Cells {
		switch at := c.sources[place]; {
		case outdated && cell.Text == "":
		case at < 0 && cell.Text != "",
			at >= 0 && !isOurs(c.edition.Columns[at]) && (c.differs(at, written.texts[at], cell.Text) || isRetyped(written.texts[at], cell)):
			places = append(places, place)
		}
	}
	return places
}

// isRetyped reports whether a cell that is marked as text has other text than was
// written. Only a person turns 007 into 7 there.
func isRetyped(written string, found table.Cell) bool {
	return found.Kind == table.String && !resaved.SameText(written, found.Text)
}

// hasStatus reports whether a row of the output says how it stands, as all that were written do.
func (c *comparison) hasStatus(row table.Row) bool {
	place := indexOf(c.header, StatusColumn)
	return place >= 0 && isStatus(row.Cells[place])
}

// isShifted reports whether a row's status has been pushed into the next column, as
// by a comma typed in an editor. The row is no longer than it may be if _error was empty.
func (c *comparison) isShifted(row table.Row) bool {
	place := indexOf(c.header, ErrorColumn)
	return place >= 0 && isStatus(row.Cells[place]) && !c.hasStatus(row)
}

func isStatus(cell table.Cell) bool {
	return cell.Text == OK || cell.Text == Failed || cell.Text == Pending
}

// differs reports whether a cell in one of the edition's columns is a person's.
func (c *comparison) differs(column int, written, found string) bool {
	if c.places[column] < 0 || resaved.Same(written, found) {
		return false
	}
	// A formula that came in with the input is saved as its result.
	return column >= c.edition.Inputs || !strings.HasPrefix(written, "=") || resaved.IsProse(found)
}
