package tablefile_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/ports/table"
	"github.com/llm-kit-go/llm-kit/ports/table/tabletest"
)

func FuzzAnyTextSurvivesEveryFormat(f *testing.F) {
	f.Add(" \"a\",\r\n_x0041\x01", "\ufeff;\t|\x7f\uffff")
	f.Fuzz(func(t *testing.T, one, two string) {
		if !utf8.ValidString(one+"."+two) || len(one+two) > 4000 {
			t.Skip("a cell cannot hold it")
		}
		// The letter keeps a cell from being guarded as a formula.
		want := [][]string{{"id", "one", "two"}, {"1", "k" + one, "k" + two}}
		for _, name := range formats {
			file := fileOf(t, name, "")
			tabletest.Write(t, file, want)
			equal(t, tabletest.Texts(t, file, want[0]...), want)
		}
	})
}

// A CSV file that the standard library reads has the same cells, but for the CRLF that it changes.
func FuzzCSV(f *testing.F) {
	f.Add("1,\"a \"\"b\"\"\r\nc\"\r\n\n2, d \n")
	f.Add("1,\"a\n2,b,c\n")
	f.Fuzz(func(t *testing.T, body string) {
		content := "id,text\n" + body
		r, err := fileOf(t, "t.csv", content).Open(t.Context(), []string{"id", "text"})
		if err != nil {
			equal(t, utf8.ValidString(body), false)
			return
		}
		ok(t, r.Close())
		want, err := csv.NewReader(strings.NewReader(content)).ReadAll()
		if err != nil || !utf8.ValidString(body) || strings.Contains(strings.ReplaceAll(body, "\r\n", ""), "\r") {
			return
		}
		var got [][]string
		for _, cells := range tabletest.Texts(t, fileOf(t, "t.csv", content), "id", "text") {
			got = append(got, []string{strings.ReplaceAll(cells[0], "\r\n", "\n"), strings.ReplaceAll(cells[1], "\r\n", "\n")})
		}
		for _, cells := range want {
			if strings.TrimSpace(cells[0]) == "" || strings.TrimSpace(cells[1]) == "" {
				return // It may be a blank row or a margin.
			}
		}
		equal(t, got, want)
	})
}

// Each line of JSON that is not at fault is written back as the same value.
func FuzzJSONLines(f *testing.F) {
	f.Add(`{"a":1.10,"b":[" \u00e9",{}],"":null}`)
	f.Fuzz(func(t *testing.T, line string) {
		file := fileOf(t, "t.jsonl", `{"id":0}`+"\n"+line)
		rows, err := rowsOf(t, file)
		if err != nil || len(rows) != 2 || rows[1].Fault != "" || !json.Valid([]byte(line)) {
			return
		}
		decode := func(text []byte) (value any) {
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber()
			ok(t, decoder.Decode(&value))
			return value
		}
		if columns := tabletest.Texts(t, file)[0]; utf8.ValidString(strings.Join(columns, ".")) {
			equal(t, decode(table.AppendObject(nil, columns, rows[1].Cells)), decode([]byte(line)))
		}
	})
}

// The tags that we read alongside excelize stay in step with it, whatever comes between two rows.
func FuzzSheet(f *testing.F) {
	f.Add(`<row r="3"><c r="A3" t="s"><v>0</v></c><c><f>1</f></c><c r="D3" t="inlineStr"><is><t>a</t></is></c></row><row/>`)
	f.Add(`</sheetData><sheetData>`)
	f.Add(`<row><c><row/></c></row>`)
	f.Fuzz(func(t *testing.T, between string) {
		rows, err := rowsOf(t, rawWorkbook(t, "", "shared", between+`<row><c t="str"><v>last</v></c></row>`))
		if err != nil || strings.Contains(between, "<!") || strings.Contains(between, "<?") || len(rows) == 0 && strings.Contains(between, "<v") {
			return
		}
		if len(rows) == 0 || rows[len(rows)-1].Fault == "" && rows[len(rows)-1].Cells[0].Text != "last" {
			t.Fatalf("the last row is lost: %+v", rows)
		}
	})
}
