package tablefile_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/ports/table"
	"github.com/llm-kit-go/llm-kit/ports/table/tabletest"
)

const sheet = "Sheet1"

// workbook saves what fill puts in a workbook of another library's making.
func workbook(t *testing.T, fill func(*excelize.File) error) tablefile.File {
	t.Helper()
	book, f := excelize.NewFile(), fileOf(t, "t.xlsx", "")
	ok(t, fill(book))
	ok(t, errors.Join(book.SaveAs(f.Path), book.Close()))
	return f
}

func TestAWorkbookReadsAsItIsShownAndIsWrittenBackSo(t *testing.T) {
	header := []string{"zip", "when", "share", "sum", "done", "rich", "gap", "long"}
	for _, from1904 := range []bool{false, true} {
		f := workbook(t, func(b *excelize.File) error {
			zip, err1 := b.NewStyle(&excelize.Style{CustomNumFmt: new("00000")})
			share, err2 := b.NewStyle(&excelize.Style{NumFmt: 9})
			return errors.Join(err1, err2, b.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}),
				b.SetCellStr(sheet, "A1", "Report"), b.SetSheetRow(sheet, "B3", &header),
				b.SetSheetRow(sheet, "B5", &[]any{501, time.Date(2024, 2, 29, 10, 30, 0, 0, time.UTC), 0.25, 0.30000000000000004, true}),
				b.SetCellRichText(sheet, "G5", []excelize.RichTextRun{{Text: "bold ", Font: &excelize.Font{Bold: true}}, {Text: "move"}}),
				b.SetCellStr(sheet, "I5", "123456789012345678"),
				b.SetCellStyle(sheet, "B5", "B5", zip), b.SetCellStyle(sheet, "D5", "D5", share))
		})
		want := [][]string{header, {"00501", "2024-02-29 10:30:00", "0.25", "0.3", "true", "bold move", "", "123456789012345678"}}
		equal(t, tabletest.Texts(t, f), want)

		rows, err := rowsOf(t, f)
		ok(t, err)
		write(t, f, header, rows[0].Cells)
		equal(t, tabletest.Texts(t, f), want)
		book, err := excelize.OpenFile(f.Path)
		ok(t, err)
		shown, err := book.GetRows(sheet)
		ok(t, errors.Join(err, book.Close()))
		equal(t, shown[1], []string{"00501", "2024-02-29 10:30", "25%", "0.3", "TRUE", "bold move", "", "123456789012345678"})
	}
}

func TestAWorkbookKeepsFormulasAndLongNumbersAsText(t *testing.T) {
	f := fileOf(t, "t.xlsx", "")
	write(t, f, []string{"a", "b"}, []table.Cell{table.Text("=1+1"), {Text: "123456789012345678", Kind: table.Number}})
	book, err := excelize.OpenFile(f.Path)
	ok(t, err)
	defer book.Close()
	for cell, want := range map[string]string{"A2": "=1+1", "B2": "123456789012345678"} {
		value, err1 := book.GetCellValue(sheet, cell)
		kind, err2 := book.GetCellType(sheet, cell)
		ok(t, errors.Join(err1, err2))
		equal(t, value, want)
		equal(t, kind, excelize.CellTypeInlineString)
	}

	draft, err := f.Draft(t.Context(), []string{"essay"})
	ok(t, err)
	defer draft.Close()
	if err := draft.Write([]table.Cell{table.Text(strings.Repeat("x", 32768))}); err == nil || !strings.Contains(err.Error(), "row 2, column essay: it has more than") {
		t.Errorf("writing more than a cell holds: error = %v", err)
	}
}

func TestSeveralSheetsNeedAName(t *testing.T) {
	f := workbook(t, func(b *excelize.File) error {
		_, err1 := b.NewSheet("Blank")
		_, err2 := b.NewSheet("Second")
		return errors.Join(err1, err2, b.SetCellStr(sheet, "A1", "one"), b.SetCellStr("Second", "A1", "two"))
	})
	if _, err := rowsOf(t, f); err == nil || !strings.Contains(err.Error(), `["Sheet1" "Second"]`) {
		t.Errorf("error = %v, want the sheets with data", err)
	}
	f.Sheet = "second"
	equal(t, tabletest.Texts(t, f), [][]string{{"two"}})
}

func TestASheetWithANameThatExcelForbidsIsNotPassedOver(t *testing.T) {
	const long = "Customer feedback, first quarter of the year" // As openpyxl allows.
	f := workbook(t, func(b *excelize.File) error {
		_, err := b.NewSheet("Notes")
		err = errors.Join(err, b.SetCellStr(sheet, "A1", "text"), b.SetCellStr("Notes", "A1", "note"))
		b.WorkBook.Sheets.Sheet[0].Name = long
		return err
	})
	if _, err := rowsOf(t, f); err == nil || !strings.Contains(err.Error(), long) || !strings.Contains(err.Error(), "rename") {
		t.Errorf("error = %v", err)
	}
	f.Sheet = "Notes"
	equal(t, tabletest.Texts(t, f), [][]string{{"note"}})
}
