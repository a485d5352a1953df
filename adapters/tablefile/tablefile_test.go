package tablefile_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/ports/table"
	"github.com/llm-kit-go/llm-kit/ports/table/tabletest"
)

var formats = []string{"t.csv", "t.tsv", "t.jsonl", "t.json", "t.xlsx"}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func fileOf(t *testing.T, name, content string) tablefile.File {
	t.Helper()
	f := tablefile.File{Path: filepath.Join(t.TempDir(), name)}
	ok(t, os.WriteFile(f.Path, []byte(content), 0o600))
	return f
}

func rowsOf(t *testing.T, source table.Source) (rows []table.Row, err error) {
	t.Helper()
	r, err := source.Open(t.Context(), nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
}

func TestConformance(t *testing.T) {
	for _, name := range formats {
		t.Run(name, func(t *testing.T) {
			tabletest.Run(t, func(t *testing.T) table.Document {
				return tablefile.File{Path: filepath.Join(t.TempDir(), "new", name)}
			})
		})
	}
}

func TestRandomTextSurvivesEveryFormat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", " ", ",", ";", "|", "\t", "\n", "\r", "\r\n", `"`, `""`, `\`, "0", "_x000D_", "_x0041", "\x01", "\x7f", "<", "sep=;"}
	for range 20 {
		want := [][]string{{"id", "one", "two"}}
		for range 1 + random.IntN(40) {
			row := []string{"k", "", ""}
			for range random.IntN(12) {
				row[1+random.IntN(2)] += pieces[random.IntN(len(pieces))]
			}
			want = append(want, row)
		}
		for _, name := range formats {
			f := fileOf(t, name, "")
			tabletest.Write(t, f, want)
			equal(t, tabletest.Texts(t, f, "id"), want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,text\n007,\"café, please\"\n8,two\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\ttext\r\n007\tcafé, please\r\n8\ttwo\r\n")
	ok(t, err)
	for name, content := range map[string]string{
		"clean":                  clean,
		"Markdown fence":         "```csv\n" + clean + "```\n",
		"byte order mark":        "\ufeff" + clean,
		"UTF-16 with tabs":       utf16,
		"semicolons":             "id;text\n007;café, please\n8;two\n",
		"named separator":        "sep=;\nid;text\n007;café, please\n8;two\n",
		"CRLF":                   strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                     strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":       strings.TrimSpace(clean),
		"empty rows":             "\n,\nid,text\n\n007,\"café, please\"\n , \n8,two\n,\n\n",
		"title":                  "Tickets, as of May\n\n" + clean,
		"title that is a column": "Text,\n" + clean,
		"spaces in the header":   " id ,text\u00a0\n007, \"café, please\"\n8,two\n",
		"blank margins":          ",id,text,,\n,007,\"café, please\",,\n,8,two,,\n",
		"trailing separators":    "id,text\n007,\"café, please\",\n8,two,\n",
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, tabletest.Texts(t, fileOf(t, "t.csv", content), "TEXT"), [][]string{{"id", "text"}, {"007", "café, please"}, {"8", "two"}})
		})
	}
}

func TestAnArrayMayBeFenced(t *testing.T) {
	rows, err := rowsOf(t, fileOf(t, "t.json", "\n```json\r\n[\n{\"id\":7}]\r\n```\r\n"))
	ok(t, err)
	equal(t, rows, []table.Row{{Line: 4, Cells: []table.Cell{{Text: "7", Kind: table.Number}}}})
}

func TestLooserTables(t *testing.T) {
	for content, want := range map[string][][]string{
		"text\na, b\nc; d; e\n\"f\"\n": {{"text"}, {"a, b"}, {"c; d; e"}, {"f"}},
		"text,n\n\"Hi\" she said,1\n":  {{"text", "n"}, {`"Hi" she said`, "1"}},
		"text,n\na 5\" disk\n":         {{"text", "n"}, {`a 5" disk`, ""}},
		",text\n0,a\n":                 {{"column_1", "text"}, {"0", "a"}},
		"text\n":                       {{"text"}},
	} {
		equal(t, tabletest.Texts(t, fileOf(t, "t.csv", content), "text"), want)
	}
	f := fileOf(t, "t.csv", "text\ncaf\xe9\n")
	f.Encoding = "Windows-1252"
	equal(t, tabletest.Texts(t, f), [][]string{{"text"}, {"café"}})
}

func TestARowAboveTheHeaderThatMayBeDataIsAtFault(t *testing.T) {
	for content, want := range map[string]bool{
		"1,a\nid,text\n2,b\n":                      true,
		"1,\"a\nb\"\nid,text\n2,b\n":               true,
		"1,a,,,\nid,text,c,d,e\n2,b,c,d,e\n":       true,
		"apple\ntext\nzebra\n":                     true,
		"Report\nid,text\n2,b\n":                   false,
		"Tickets, as of May\n\nid,text\n2,b\n":     false,
		"Fruit\n\ntext\nzebra\n":                   false,
		"By:,,Sales,,\nid,text,c,d,e\n2,b,c,d,e\n": false,
	} {
		r, err := fileOf(t, "t.csv", content).Open(t.Context(), []string{"id", "text"})
		ok(t, err)
		if above := table.Above(r); len(above) != 1 || (above[0].Fault != "") != want {
			t.Errorf("%q has %+v above its header, want one row, at fault: %v", content, above, want)
		}
		ok(t, r.Close())
	}
}

func TestOnlyTextBeyondASCIIBringsAByteOrderMark(t *testing.T) {
	long := strings.Repeat("0123456", 100_000)
	for cell, mark := range map[string]string{"cafe": "", "café": "\ufeff"} {
		f := fileOf(t, "t.csv", "")
		promised := tabletest.Write(t, f, [][]string{{"text"}, {long}, {cell}, {cell}})
		content, err1 := os.ReadFile(f.Path)
		version, err2 := f.Version(t.Context())
		ok(t, errors.Join(err1, err2))
		if string(content) != mark+"text\n"+long+"\n"+cell+"\n"+cell+"\n" || version != promised {
			t.Errorf("with %s the file is %.20q, of version %s and not %s", cell, content, version, promised)
		}
	}
}

func TestARowMayBeAsLongAsTheLimit(t *testing.T) {
	full := strings.Repeat("x", tablefile.MaxRowBytes)
	rows, err := rowsOf(t, fileOf(t, "t.csv", "text\r\n"+full+"\r\n"))
	if ok(t, err); len(rows) != 1 || rows[0].Cells[0].Text != full {
		t.Error("the row did not come through whole")
	}
}

func TestOneBadRowFailsAlone(t *testing.T) {
	for _, tc := range []struct{ name, content, fault string }{
		{"t.csv", "id,text\n1,a\n2,b,c\n3,\"d, e\"\n", `cells under no column of the header (["c"])`},
		{"t.csv", "id,text\n1,a\n2,\"b\n3,\"d, e\"\n", "never closed"},
		{"t.jsonl", "\n{\"id\":1}\n{\"id\":2,}\n{\"id\":3,\"text\":\"d, e\"}", "JSON cannot be read"},
		{"t.jsonl", "\n{\"id\":1}\n{\"id\":2,\"id\":4}\n{\"id\":3,\"text\":\"d, e\"}", "repeated"},
		{"t.jsonl", "\n{\"id\":1}\n{\"id\":" + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}\n{\"id\":3,\"text\":\"d, e\"}", "256"},
		{"t.json", "[\n{\"id\":1},\n7,\n{\"id\":3,\"text\":\"d, e\"}]", "not a JSON object"},
	} {
		rows, err := rowsOf(t, fileOf(t, tc.name, tc.content))
		ok(t, err)
		if len(rows) != 3 || rows[0].Fault+rows[2].Fault != "" || rows[2].Cells[1].Text != "d, e" ||
			rows[1].Line != 3 || rows[1].Torn || !strings.Contains(rows[1].Fault, tc.fault) {
			t.Errorf("%.60q gave %+v, want only line 3 at fault: %s", tc.content, rows, tc.fault)
		}
	}
}

func TestATornLastRowIsMarked(t *testing.T) {
	for name, content := range map[string]string{"t.jsonl": "{\"id\":6}\n{\"id\":7,\"te", "t.csv": "id,a,b\n6,x,y\n7,x"} {
		rows, err := rowsOf(t, fileOf(t, name, content))
		if ok(t, err); rows[0].Torn || !rows[1].Torn {
			t.Errorf("%s gave %+v, want only the last row torn", name, rows)
		}
	}
}

func TestUnreadableFilesNameTheCause(t *testing.T) {
	for _, tc := range []struct{ name, content, want string }{
		{"t.csv", "text\nfine\ncaf\xe9\n", "line 3: the text is not UTF-8"},
		{"t.csv", "t\x00e\x00\n\x00", "line 1: the text is not UTF-8"},
		{"t.csv", "\n\n", "it is empty"},
		{"t.csv", "text\n" + strings.Repeat("x", tablefile.MaxRowBytes+1), "line 2: it is over the limit of 16 MiB"},
		{"t.json", "[{\"a\":1},\n{\"a\":2}", "line 2: the file ends before its array does"},
		{"t.json", "[{\"a\":1}] [", "more after the array"},
		{"t.xlsx", "id,text\n", "not an xlsx workbook"},
		{"t.csv", "text" + strings.Repeat(",a", 16384), "line 1: it is over the limit of 16384 columns"},
		{"t.json", "[{\"a\":1},\n{\"a\":\"caf\xe9\"}]", "the text is not UTF-8"},
		{"t.json", "// Exported\n[\n]", "On line 1, its JSON cannot be read"},
		{"t.xls", "", "must end in .csv"},
	} {
		if _, err := rowsOf(t, fileOf(t, tc.name, tc.content)); err == nil || !strings.Contains(err.Error(), tc.want) || !strings.Contains(err.Error(), tc.name) {
			t.Errorf("%.30q: error = %v, want %q", tc.content, err, tc.want)
		}
	}
}

func write(t *testing.T, f tablefile.File, columns []string, rows ...[]table.Cell) string {
	t.Helper()
	draft, err := f.Draft(t.Context(), columns)
	ok(t, err)
	for _, row := range rows {
		ok(t, draft.Write(row))
	}
	_, err = draft.Seal()
	ok(t, errors.Join(err, draft.Commit(), draft.Close()))
	content, err := os.ReadFile(f.Path)
	ok(t, err)
	return string(content)
}

func TestTextNeverBecomesAFormula(t *testing.T) {
	for cell, want := range map[table.Cell]string{
		table.Text("=1+1"): "'=1+1", table.Text(" @SUM(A1)"): "' @SUM(A1)", table.Text("-2+3"): "'-2+3",
		table.Text("\t+cmd"): "\"'\t+cmd\"", table.Text("a;=1"): `"a;=1"`, table.Text("-inf"): "'-inf",
		table.Text("-5.5"): "-5.5", table.Text("a=b"): "a=b", {Text: "=A1"}: "=A1",
	} {
		equal(t, write(t, fileOf(t, "t.csv", ""), []string{"c"}, []table.Cell{cell}), "c\n"+want+"\n")
	}
}

func TestJSONPassesThroughUnchanged(t *testing.T) {
	const content = `{"id":12345678901234567890123,"zip":"007","n":1.10,"tags":["<a>"],"none":null}` + "\n" + `{"id":2,"late":true}` + "\n"
	f := fileOf(t, "t.jsonl", content)
	rows, err := rowsOf(t, f)
	ok(t, err)
	equal(t, write(t, f, tabletest.Texts(t, f)[0], rows[0].Cells, rows[1].Cells), content)
}

func TestADraftKeepsTheFilesModeAndLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither by default")
	}
	target := fileOf(t, "t.csv", "old")
	link := tablefile.File{Path: filepath.Join(t.TempDir(), "link.csv")}
	ok(t, os.Symlink(target.Path, link.Path))
	tabletest.Write(t, link, [][]string{{"new"}})
	equal(t, tabletest.Texts(t, target), [][]string{{"new"}})
	info, err := os.Stat(target.Path)
	ok(t, err)
	equal(t, info.Mode().Perm(), 0o600)
}

func TestGlob(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [name]")
	for name, content := range map[string]string{
		"notes/b.txt": "\ufeffB", "notes/a/deep.txt": "A\n", "notes/.hidden.txt": "", "notes/c.txt": "\xff", "notes/out.txt": "", "notes/d.md": "",
	} {
		path := filepath.Join(dir, name)
		ok(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
	rows, err := rowsOf(t, tablefile.Glob{Dir: dir, Pattern: "notes/**/*.txt", Except: filepath.Join(dir, "notes", "out.txt")})
	ok(t, err)
	if len(rows) != 3 || !strings.Contains(rows[2].Fault, "not UTF-8") {
		t.Fatalf("rows = %+v, want three, the last at fault", rows)
	}
	equal(t, rows[0].Cells, []table.Cell{table.Text("notes/a/deep.txt"), table.Text("A\n")})
	equal(t, rows[1].Cells, []table.Cell{table.Text("notes/b.txt"), table.Text("B")})
}
