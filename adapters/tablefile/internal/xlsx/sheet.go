package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// What a sheet can hold.
const (
	maxRows      = 1 << 20
	maxColumns   = 1 << 14
	maxCellChars = 32767
)

// Sheet is a sheet being read.
type Sheet struct {
	book *book
	xml  *elements
	line int
}

type rawCell struct {
	Ref     string   `xml:"r,attr"`
	Type    string   `xml:"t,attr"`
	Style   uint     `xml:"s,attr"`
	Value   *string  `xml:"v"`
	Formula *string  `xml:"f"`
	Inline  richText `xml:"is"`
}

// rawCells are those of one row.
type rawCells []rawCell

// UnmarshalXML adds one cell, unless the row is full.
func (cells *rawCells) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	if len(*cells) == maxColumns {
		return fmt.Errorf("a row has over %d cells", maxColumns)
	}
	*cells = append(*cells, rawCell{})
	return d.DecodeElement(&(*cells)[len(*cells)-1], &start)
}

// lacksResult reports whether a cell has a formula that nothing has worked out.
// XlsxWriter, and so pandas, saves a zero in place of the result.
func (b *book) lacksResult(c rawCell) bool {
	return c.Formula != nil && (c.Value == nil || *c.Value == "" && c.Type != "str" || *c.Value == "0" && b.uncalculated)
}

func (b *book) sheet(target string) (*Sheet, error) {
	d, err := b.open(target, maxSheetBytes)
	return &Sheet{book: b, xml: d}, err
}

// Next returns the next row, up to its last cell, or io.EOF. A formula gives the
// value that was saved with it.
func (s *Sheet) Next() (table.Row, error) {
	var raw struct {
		Line  int      `xml:"r,attr"`
		Cells rawCells `xml:"c"`
	}
	if err := s.xml.next("row", &raw); errors.Is(err, io.EOF) {
		return table.Row{}, err
	} else if err != nil {
		return table.Row{}, fmt.Errorf("at or after row %d: %w", s.line+1, err)
	}
	s.line = max(raw.Line, s.line+1)
	row := table.Row{Line: s.line, Cells: make([]table.Cell, 0, len(raw.Cells))}
	size := 0
	for _, c := range raw.Cells {
		column := 0
		for _, letter := range strings.TrimRight(c.Ref, "0123456789") {
			if column = column*26 + int(letter-'A') + 1; column < 1 || column > maxColumns {
				return row, damaged(fmt.Errorf("there is no cell %q", c.Ref))
			}
		}
		if gap := column - 1 - len(row.Cells); gap > 0 {
			row.Cells = append(row.Cells, make([]table.Cell, gap)...)
		}
		if s.book.lacksResult(c) {
			row.Fault = "cell " + c.Ref + " has a formula with no saved value: open the file in a spreadsheet, recalculate and save it"
			c.Type, c.Value = "str", new("="+*c.Formula)
		}
		cell, err := s.book.cell(c)
		if err != nil {
			return row, err
		}
		if size += len(cell.Text); size > maxElementBytes { // Its cells may all share one long text.
			return row, fmt.Errorf("row %d: %w", s.line, errTooLarge)
		}
		row.Cells = append(row.Cells, cell)
	}
	return row, nil
}

func (b *book) cell(c rawCell) (table.Cell, error) {
	switch {
	case c.Type == "inlineStr":
		return table.Text(c.Inline.String()), nil
	case c.Value == nil || *c.Value == "":
		return table.Cell{}, nil
	case c.Type == "s":
		i, err := strconv.Atoi(*c.Value)
		if err != nil || i < 0 || i >= len(b.texts) {
			return table.Cell{}, damaged(fmt.Errorf("cell %s refers to a text that is missing", c.Ref))
		}
		return table.Text(b.texts[i]), nil
	case c.Type == "b":
		return table.Cell{Text: strconv.FormatBool(*c.Value == "1" || *c.Value == "true"), Kind: table.Bool}, nil
	case c.Type != "" && c.Type != "n":
		return table.Text(unescape(*c.Value)), nil
	}
	format := ""
	if c.Style < uint(len(b.formats)) {
		format = b.formats[c.Style]
	}
	return numberCell(*c.Value, format, b.from1904), nil
}
