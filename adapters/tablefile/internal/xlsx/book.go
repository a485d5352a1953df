// Package xlsx streams the cells of one sheet in or out of a workbook, by way of
// excelize. It adds what a table needs beside a cell's text: its type, the limits,
// and an error wherever that library would pass over a fault.
package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

type book struct {
	*excelize.File
	// parts are by their names in lower case, and sheets by the names that people see.
	parts, sheets map[string]*zip.File
	// texts holds the size of each shared text.
	texts    []int32
	formats  []string // By style.
	from1904 bool
	// uncalculated means that the writer left the formulas for a spreadsheet to work out.
	uncalculated bool
}

var errNoWorkbook = errors.New("it is not an xlsx workbook, or it has a password: save it again as .xlsx, without one")

// Open starts to read the named sheet or, with no name, the only one with data.
func Open(in *os.File, name string) (*Sheet, error) {
	b, err := inspect(in)
	if err != nil {
		return nil, err
	}
	var sheet *Sheet
	b.File, err = excelize.OpenFile(in.Name(), excelize.Options{RawCellValue: true, UnzipXMLSizeLimit: 4 << 20})
	if err = damaged(err); err == nil {
		err = b.readSettings()
	}
	if err == nil {
		name, err = b.choose(name)
	}
	if err == nil {
		sheet, err = b.sheet(name)
	}
	if err != nil && b.File != nil {
		_ = b.Close() // The first fault is the one to report.
	}
	return sheet, err
}

// inspect sees to it that a workbook is within the limits, before any of it is held.
func inspect(in *os.File) (*book, error) {
	info, err := in.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(in, info.Size())
	if err != nil {
		return nil, errNoWorkbook
	}
	b := &book{parts: map[string]*zip.File{}, sheets: map[string]*zip.File{}}
	for _, part := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	if b.parts[relationsPart] == nil || len(b.parts) < len(archive.File) {
		return nil, errNoWorkbook
	}
	if err = checkSizes(b.parts); err == nil && b.parts[textsPart] != nil {
		b.texts, err = measureTexts(b.parts[textsPart])
	}
	return b, err
}

const relationsPart = "xl/_rels/workbook.xml.rels"

func (b *book) readSettings() error {
	props, err1 := b.GetWorkbookProps()
	calculation, err2 := b.GetCalcProps()
	relations, err3 := openPart(b.parts[relationsPart])
	if err := errors.Join(err1, err2, err3); err != nil {
		return damaged(err)
	}
	b.from1904 = props.Date1904 != nil && *props.Date1904
	b.uncalculated = calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad
	b.readFormats()
	for {
		relation, err := relations.next("Relationship")
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		target, absolute := strings.CutPrefix(attribute(relation, "Target"), "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		for _, sheet := range b.WorkBook.Sheets.Sheet {
			if sheet.ID == attribute(relation, "Id") {
				b.sheets[sheet.Name] = b.parts[strings.ToLower(target)]
			}
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (b *book) readFormats() {
	if b.Styles.CellXfs == nil {
		return
	}
	codes := builtInFormats()
	if own := b.Styles.NumFmts; own != nil {
		for _, format := range own.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	b.formats = make([]string, len(b.Styles.CellXfs.Xf))
	for i, style := range b.Styles.CellXfs.Xf {
		if id := style.NumFmtID; id != nil && !strings.EqualFold(codes[*id], "General") && codes[*id] != "@" {
			b.formats[i] = codes[*id]
		}
	}
}

func (b *book) choose(name string) (string, error) {
	sheets := b.GetSheetList()
	if i := slices.IndexFunc(sheets, func(s string) bool { return table.Fold(s) == table.Fold(name) }); i >= 0 && name != "" {
		return sheets[i], nil
	}
	var withData []string
	for i, sheet := range sheets {
		if state := b.WorkBook.Sheets.Sheet[i].State; state != "" && state != "visible" {
			continue
		}
		if has, err := b.hasData(sheet); err != nil {
			return "", err
		} else if has {
			withData = append(withData, sheet)
		}
	}
	switch {
	case name != "":
		return "", fmt.Errorf("it has no sheet %q: choose from %q", name, withData)
	case len(withData) == 0:
		return "", errors.New("it is empty: the first row must name the columns")
	case len(withData) > 1:
		return "", fmt.Errorf("it has data on several sheets, %q: name an input's with sheet:, and keep an output to one", withData)
	}
	return withData[0], nil
}

func (b *book) hasData(name string) (bool, error) {
	s, err := b.sheet(name)
	if err != nil {
		return false, err
	}
	defer s.rows.Close()
	for {
		switch row, err := s.Next(); {
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil || slices.ContainsFunc(row.Cells, func(c table.Cell) bool { return c.Text != "" }):
			return true, err
		}
	}
}
