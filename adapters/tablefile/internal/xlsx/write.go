package xlsx

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Writer writes a workbook of one sheet. Text is always a text cell, never a formula.
type Writer struct {
	book    *excelize.File
	sheet   *excelize.StreamWriter
	columns []string
	// styles are by number format.
	styles map[string]int
	rows   int
	values []any
}

// NewWriter starts a workbook with a header row that stays in view.
func NewWriter(out io.Writer, columns []string) (w *Writer, err error) {
	if len(columns) > excelize.MaxColumns {
		return nil, fmt.Errorf("a sheet holds at most %d columns", excelize.MaxColumns)
	}
	w = &Writer{book: excelize.NewFile(), columns: columns, styles: map[string]int{"": 0}}
	// Left to itself, the library gathers the whole archive in memory.
	w.book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return mendingArchive{zip.NewWriter(out)} })
	if w.sheet, err = w.book.NewStreamWriter(w.book.GetSheetName(0)); err == nil {
		err = w.sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"})
	}
	if err == nil {
		err = w.Write(table.Of(nil, columns).Rows[0])
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Write adds a row.
func (w *Writer) Write(cells []table.Cell) error {
	if w.rows++; w.rows > excelize.TotalRows {
		return fmt.Errorf("a sheet holds at most %d rows: write to .csv or .jsonl instead", excelize.TotalRows)
	}
	w.values = w.values[:0]
	for i, c := range cells {
		value, err := w.value(c)
		if err != nil {
			return fmt.Errorf("row %d, column %s: %w", w.rows, w.columns[i], err)
		}
		w.values = append(w.values, value)
	}
	return w.sheet.SetRow("A"+strconv.Itoa(w.rows), w.values)
}

var errLongCell = fmt.Errorf("it has more than the %d characters that a cell holds: write to .csv or .jsonl instead", excelize.TotalCellChars)

func (w *Writer) value(c table.Cell) (value any, err error) {
	switch {
	case c.Text == "":
		return value, nil
	case c.Kind == table.Bool:
		return c.Text == "true", nil
	case c.Kind == table.Number || c.Kind == table.Date:
		if n, format, ok := storedNumber(c); ok {
			style, known := w.styles[format]
			if !known {
				style, err = w.book.NewStyle(&excelize.Style{CustomNumFmt: &format})
				w.styles[format] = style
			}
			return excelize.Cell{StyleID: style, Value: n}, err
		}
	}
	// The library would cut a longer text short without a word.
	text := escape(c.Text)
	if len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars {
		return nil, errLongCell
	}
	return text, nil
}

// End writes the workbook out.
func (w *Writer) End() error {
	if err := w.sheet.Flush(); err != nil {
		return err
	}
	return w.book.Write(io.Discard) // The archive goes to the writer that it was given.
}

// Close removes the temporary file in which a long sheet waits for its end.
func (w *Writer) Close() error { return w.book.Close() }
