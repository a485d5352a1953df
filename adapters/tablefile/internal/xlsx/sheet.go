package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Sheet is a sheet being read. The rows that excelize streams are bare text, in which
// the text 45351, the number and the date look alike, and a damaged sheet just ends.
// So the sheet's tags are read alongside, a row ahead.
type Sheet struct {
	book *book
	rows *excelize.Rows
	tags *part
	// line is the number of the row last returned, and ahead that of the next, or 0 at the end.
	line, ahead int
	marks       []mark
}

// mark is what the tags say of a cell.
type mark struct {
	column   int
	kind     string
	style    int
	formula  *string
	hasValue bool
}

func (b *book) sheet(name string) (s *Sheet, err error) {
	if b.sheets[name] == nil {
		return nil, damaged(fmt.Errorf("its sheet %q is missing", name))
	}
	if _, err := b.GetSheetVisible(name); err != nil { // It fails only for the name.
		return nil, fmt.Errorf("rename its sheet %q: %w", name, err)
	}
	s = &Sheet{book: b}
	if s.tags, err = openPart(b.sheets[name]); err != nil {
		return nil, err
	}
	if err := s.readMarks(); err != nil {
		return nil, err
	}
	s.rows, err = b.Rows(name)
	return s, damaged(err)
}

// Close removes the temporary files that a large workbook is unpacked to.
func (s *Sheet) Close() error { return errors.Join(s.rows.Close(), s.book.Close()) }

// readMarks reads the tags up to the start of the next row.
func (s *Sheet) readMarks() error {
	line := s.ahead
	s.marks, s.ahead, s.tags.left = s.marks[:0], 0, maxElementBytes
	for {
		token, err := s.tags.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		switch tag, _ := token.(xml.StartElement); {
		case err != nil:
		case tag.Name.Local == "row":
			if s.ahead, _ = strconv.Atoi(attribute(tag, "r")); s.ahead == 0 {
				s.ahead = line + 1
			}
			if s.ahead > line && s.ahead <= excelize.TotalRows {
				return nil
			}
			err = fmt.Errorf("row %d cannot come next", s.ahead)
		case tag.Name.Local == "c" && line > 0:
			err = s.readMark(tag)
		}
		if err != nil {
			return fmt.Errorf("at or after row %d: %w", max(line, 1), damaged(err))
		}
	}
}

// readMark reads the tags of the cell that has just started.
func (s *Sheet) readMark(cell xml.StartElement) (err error) {
	m := mark{column: 1, kind: attribute(cell, "t")}
	m.style, _ = strconv.Atoi(attribute(cell, "s")) // With none it is zero.
	if n := len(s.marks); n > 0 {
		m.column = s.marks[n-1].column + 1
	}
	least := m.column
	if name := attribute(cell, "r"); name != "" {
		m.column, _, err = excelize.CellNameToCoordinates(name)
	}
	if err != nil || m.column < least || m.column > excelize.MaxColumns {
		return fmt.Errorf("its cells are out of order, or over %d", excelize.MaxColumns)
	}
	for err == nil {
		var token xml.Token
		token, err = s.tags.Token()
		switch tag := token.(type) {
		case xml.EndElement:
			s.marks = append(s.marks, m)
			return nil
		case xml.StartElement:
			m.hasValue = m.hasValue || tag.Name.Local == "v"
			switch {
			case tag.Name.Local == "f":
				err = s.tags.DecodeElement(&m.formula, &tag)
			case tag.Name.Local == "v" && m.kind == "s":
				err = s.countText(tag)
			default:
				err = s.tags.Skip()
			}
		}
	}
	return err
}

// countText counts a shared text towards its row's size, since all the cells may share a long one.
func (s *Sheet) countText(value xml.StartElement) error {
	var number string
	if err := s.tags.DecodeElement(&number, &value); err != nil || number == "" {
		return err
	}
	index, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil || index < 0 || index >= len(s.book.texts) {
		return errors.New("a cell refers to a text that is missing")
	}
	if s.tags.left -= int(s.book.texts[index]); s.tags.left < 0 {
		return errTooLarge
	}
	return nil
}

// Next returns the next row, up to its last cell, or io.EOF. A formula gives the
// value that was saved with it.
func (s *Sheet) Next() (table.Row, error) {
	row := table.Row{Line: s.ahead}
	if row.Line == 0 {
		return row, io.EOF
	}
	if err := s.readMarks(); err != nil {
		return row, err
	}
	for ; s.line < row.Line; s.line++ {
		if !s.rows.Next() {
			return row, damaged(fmt.Errorf("row %d cannot be read", row.Line))
		}
	}
	texts, err := s.rows.Columns()
	if err != nil {
		return row, damaged(fmt.Errorf("row %d: %w", row.Line, err))
	}
	row.Cells = make([]table.Cell, len(texts))
	for _, m := range s.marks {
		if m.column > len(texts) {
			break
		}
		text, cell := texts[m.column-1], &row.Cells[m.column-1]
		if *cell = s.book.cell(m, text); s.book.lacksResult(m, text) {
			name, _ := excelize.CoordinatesToCellName(m.column, row.Line) // Both are within bounds.
			row.Fault = "cell " + name + " has a formula with no saved value: open the file in a spreadsheet, recalculate and save it"
			*cell = table.Text("=" + *m.formula)
		}
	}
	return row, nil
}

// lacksResult reports whether a cell has a formula that nothing has worked out.
// XlsxWriter, and so pandas, saves a zero in place of the result.
func (b *book) lacksResult(m mark, text string) bool {
	return m.formula != nil && (!m.hasValue || text == "" && m.kind != "str" || text == "0" && b.uncalculated)
}

func (b *book) cell(m mark, text string) table.Cell {
	switch {
	case m.kind == "inlineStr" || m.kind == "s" && m.hasValue:
		return table.Text(text)
	case text == "":
		return table.Cell{}
	case m.kind == "b":
		return table.Cell{Text: strconv.FormatBool(text == "1" || strings.EqualFold(text, "true")), Kind: table.Bool}
	case m.kind != "" && m.kind != "n":
		return table.Text(unescape(text))
	}
	format := ""
	if m.style >= 0 && m.style < len(b.formats) {
		format = b.formats[m.style]
	}
	return numberCell(text, format, b.from1904)
}
