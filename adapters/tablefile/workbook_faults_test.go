package tablefile_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/ports/table/tabletest"
)

// rawWorkbook packs a workbook with one column, and the given XML for its settings, shared text and further rows.
func rawWorkbook(t *testing.T, settings, text, rows string) tablefile.File {
	t.Helper()
	const (
		schemas         = "http://schemas.openxmlformats.org/"
		main, relations = schemas + "spreadsheetml/2006/main", schemas + "officeDocument/2006/relationships"
	)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"_rels/.rels":                `<Relationships xmlns="` + schemas + `package/2006/relationships"><Relationship Id="1" Type="` + relations + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml":            `<workbook xmlns="` + main + `" xmlns:r="` + relations + `"><sheets><sheet name="a" sheetId="1" r:id="1"/></sheets>` + settings + `</workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships xmlns="` + schemas + `package/2006/relationships"><Relationship Id="1" Target="worksheets/sheet1.xml"/></Relationships>`,
		"xl/sharedStrings.xml":       `<sst xmlns="` + main + `"><si><t>` + text + `</t></si></sst>`,
		"xl/worksheets/sheet1.xml":   `<worksheet><sheetData><row><c t="str"><v>text</v></c></row>` + rows + `</sheetData></worksheet>`,
	} {
		part, err := archive.Create(name)
		ok(t, err)
		_, err = io.WriteString(part, content)
		ok(t, err)
	}
	ok(t, archive.Close())
	return fileOf(t, "t.xlsx", packed.String())
}

func TestADamagedOrEndlessWorkbookIsRefused(t *testing.T) {
	long := strings.Repeat("x", tablefile.MaxRowBytes+1<<20)
	for name, tc := range map[string]struct{ text, row, want string }{
		"a long cell":        {"", `<c t="str"><v>` + long + `</v></c>`, "at or after row 2: a row, a text"},
		"a long shared text": {long, "", "over the limit of 16 MiB"},
		"a text many times":  {long[:1<<20], strings.Repeat(`<c t="s"><v>0</v></c>`, 17), "row 2: a row, a text"},
		"too many cells":     {"", strings.Repeat("<c/>", 20_000), "over 16384"},
		"endless escapes":    {strings.Repeat("_x000D_", 40_000), "", "more than the 32767 characters"},
		"a broken tag":       {"", "<c><v>1</c>", "at or after row 2: the workbook is damaged"},
		"a missing text":     {"a", `<c t="s"><v>1</v></c>`, "a text that is missing"},
		"broken texts":       {"a</si>", "", "the workbook is damaged"},
		"rows out of order":  {"", `</row><row r="1">`, "row 1 cannot come next"},
	} {
		if _, err := rowsOf(t, rawWorkbook(t, "", tc.text, "<row>"+tc.row+"</row>")); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: error = %v, want %q", name, err, tc.want)
		}
	}
}

func TestAWorkbookIsRefusedByTheSizesInItsIndex(t *testing.T) {
	for part, tc := range map[string]struct {
		size uint64
		want string
	}{
		"xl/worksheets/sheet1.xml": {8<<30 + 1, "over the limit of 8 GiB"},
		"xl/media/image1.png":      {512<<20 + 1, "over the limit of 512 MiB"},
		"xl/styles.xml":            {16<<20 + 1, "over the limit of 16 MiB"},
	} {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		_, err1 := archive.Create("xl/_rels/workbook.xml.rels")
		_, err2 := archive.CreateRaw(&zip.FileHeader{Name: part, UncompressedSize64: tc.size})
		ok(t, errors.Join(err1, err2, archive.Close()))
		if _, err := rowsOf(t, fileOf(t, "t.xlsx", packed.String())); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: error = %v, want %q", part, err, tc.want)
		}
	}
}

func TestTheZeroThatStandsInForAFormulasResultIsNoValue(t *testing.T) {
	const row = `<row><c r="A2"><f>B2</f><v>0</v></c></row>`
	equal(t, tabletest.Texts(t, rawWorkbook(t, "", "", row))[1], []string{"0"})
	rows, err := rowsOf(t, rawWorkbook(t, `<calcPr fullCalcOnLoad="1"/>`, "", row))
	if ok(t, err); !strings.Contains(rows[0].Fault, "cell A2 has a formula with no saved value") {
		t.Errorf("row = %+v, want its formula at fault", rows[0])
	}
}

func TestACodeKeepsTheZerosOfItsFormat(t *testing.T) {
	for format, want := range map[string]string{
		`00000\-0000`: "00501-1234", `000-00-0000`: "005-01-1234", `"INV-"00000000`: "INV-05011234", `00\-00`: "50112-34",
		`0" kg"`: "5011234", `#,##0`: "5011234", `0.00`: "5011234",
	} {
		f := workbook(t, func(b *excelize.File) error {
			style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &format})
			return errors.Join(err, b.SetSheetCol(sheet, "A1", &[]any{"code", 5011234}), b.SetCellStyle(sheet, "A2", "A2", style))
		})
		equal(t, tabletest.Texts(t, f)[1], []string{want})
	}
}

func TestDatesAtTheEdgesComeThroughUnchanged(t *testing.T) {
	for _, tc := range []struct {
		days         float64
		format, want string
	}{
		{1, "yyyy-mm-dd", "1900-01-01"},
		{59, "yyyy-mm-dd", "1900-02-28"},
		{61, "yyyy-mm-dd", "1900-03-01"},
		{45351.5 + 0.25/86400, "yyyy-mm-dd hh:mm:ss.000", "2024-02-29 12:00:00.25"},
		{45351.5 + 0.25/86400, "yyyy-mm-dd hh:mm:ss", "2024-02-29 12:00:00"},
		{62.3 / 86400, "mm:ss.0", "00:01:02.3"},
	} {
		f := workbook(t, func(b *excelize.File) error {
			style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &tc.format})
			return errors.Join(err, b.SetSheetCol(sheet, "A1", &[]any{"when", tc.days}), b.SetCellStyle(sheet, "A2", "A2", style))
		})
		rows, err := rowsOf(t, f)
		ok(t, err)
		equal(t, rows[0].Cells[0].Text, tc.want)
		write(t, f, []string{"when"}, rows[0].Cells)
		again, err := rowsOf(t, f)
		ok(t, err)
		equal(t, again[0].Cells, rows[0].Cells)
	}
}
