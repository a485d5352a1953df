package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

const (
	schemas       = "http://schemas.openxmlformats.org/"
	mainSpace     = schemas + "spreadsheetml/2006/main"
	relationSpace = schemas + "officeDocument/2006/relationships"
	partType      = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	// firstOwnFormat is the lowest id that no built-in number format has.
	firstOwnFormat = 164
)

// Writer writes a workbook of one sheet. Text is always a text cell, never a formula.
type Writer struct {
	archive *zip.Writer
	sheet   io.Writer
	columns []string
	letters []string
	formats []string
	rows    int
	line    []byte
}

// NewWriter starts a workbook with a header row that stays in view.
func NewWriter(out io.Writer, columns []string) (*Writer, error) {
	if len(columns) > maxColumns {
		return nil, fmt.Errorf("a sheet holds at most %d columns", maxColumns)
	}
	w := &Writer{archive: zip.NewWriter(out), columns: columns}
	for i := range columns {
		letters := ""
		for n := i + 1; n > 0; n = (n - 1) / 26 {
			letters = string(rune('A'+(n-1)%26)) + letters
		}
		w.letters = append(w.letters, letters)
	}
	relations := func(targets ...string) string {
		var list strings.Builder
		for i := 0; i < len(targets); i += 2 {
			fmt.Fprintf(&list, `<Relationship Id="rId%d" Type="%s/%s" Target="%s"/>`, i/2+1, relationSpace, targets[i], targets[i+1])
		}
		return `<Relationships xmlns="` + schemas + `package/2006/relationships">` + list.String() + `</Relationships>`
	}
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + partType + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + partType + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partType + `worksheet+xml"/></Types>`},
		{"_rels/.rels", relations("officeDocument", "xl/workbook.xml")},
		{"xl/_rels/workbook.xml.rels", relations("worksheet", "worksheets/sheet1.xml", "styles", "styles.xml")},
		{"xl/workbook.xml", `<workbook xmlns="` + mainSpace + `" xmlns:r="` + relationSpace + `">` +
			`<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/worksheets/sheet1.xml", `<worksheet xmlns="` + mainSpace + `"><sheetViews><sheetView workbookViewId="0">` +
			`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><sheetData>`},
	} {
		if err := w.begin(part[0], part[1]); err != nil {
			return nil, err
		}
	}
	return w, w.Write(table.Of(nil, columns).Rows[0])
}

func (w *Writer) begin(part, content string) (err error) {
	if w.sheet, err = w.archive.Create(part); err == nil {
		_, err = io.WriteString(w.sheet, xml.Header+content)
	}
	return err
}

// Write adds a row.
func (w *Writer) Write(cells []table.Cell) error {
	if w.rows++; w.rows > maxRows {
		return fmt.Errorf("a sheet holds at most %d rows: write to .csv or .jsonl instead", maxRows)
	}
	number := strconv.Itoa(w.rows)
	w.line = append(w.line[:0], `<row r="`+number+`">`...)
	for i, c := range cells {
		if len(c.Text) > maxCellChars && len(utf16.Encode([]rune(c.Text))) > maxCellChars {
			return fmt.Errorf("row %d has more in %s than the %d characters that a cell holds: write to .csv or .jsonl instead",
				w.rows, w.columns[i], maxCellChars)
		}
		if c.Text != "" {
			w.line = append(w.appendValue(append(w.line, `<c r="`+w.letters[i]+number+`"`...), c), "</c>"...)
		}
	}
	_, err := w.sheet.Write(append(w.line, "</row>"...))
	return err
}

// appendValue completes a cell's opening tag, and adds its content.
func (w *Writer) appendValue(dst []byte, c table.Cell) []byte {
	switch c.Kind {
	case table.Bool:
		return fmt.Appendf(dst, ` t="b"><v>%d</v>`, slices.Index([]string{"false", "true"}, c.Text))
	case table.Number, table.Date:
		if stored, format, ok := storedNumber(c); ok {
			return fmt.Appendf(dst, ` s="%d"><v>%s</v>`, w.style(format), stored)
		}
	default:
	}
	return append(appendEscaped(append(dst, ` t="inlineStr"><is><t xml:space="preserve">`...), c.Text), "</t></is>"...)
}

func (w *Writer) style(format string) int {
	if format != "" && !slices.Contains(w.formats, format) {
		w.formats = append(w.formats, format)
	}
	return slices.Index(w.formats, format) + 1
}

// Close ends the workbook.
func (w *Writer) Close() error {
	if _, err := io.WriteString(w.sheet, "</sheetData></worksheet>"); err != nil {
		return err
	}
	var formats, styles strings.Builder
	for i, code := range w.formats {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstOwnFormat+i, appendEscaped(nil, code))
		fmt.Fprintf(&styles, `<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`, firstOwnFormat+i)
	}
	own := ""
	if len(w.formats) > 0 {
		own = "<numFmts>" + formats.String() + "</numFmts>"
	}
	err := w.begin("xl/styles.xml", `<styleSheet xmlns="`+mainSpace+`">`+own+
		`<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>`+
		`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders><border/></borders><cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`+
		`<cellXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>`+styles.String()+`</cellXfs>`+
		`<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`)
	if err != nil {
		return err
	}
	return w.archive.Close()
}
