package pipeline

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/ports/table/tabletest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestFaultsAreRefusedBeforeAnySpend(t *testing.T) {
	const input = "id,text\n1,a\n2,b\n"
	for name, tc := range map[string]struct{ old, with, input, says string }{
		"unknown column":        {"${text}", "${txet}", input, `p.yaml:6: step "triage": ${txet}: it is no column of`},
		"later step":            {"${text}", "${triage.label}", input, "no earlier step's answer"},
		"unclosed slot":         {"${text}", "${text", input, "never closed"},
		"no slot":               {"${text}", "{{text}}", input, "uses no column"},
		"unknown key":           {"key: id", "key: idd", input, `did you mean "id"?`},
		"duplicate key":         {"", "", input + " 1 ,c\n", `line 4 has the key "1", as line 2 does`},
		"clash with the input":  {"", "", "id,text,Label\n1,a,b\n", `both have a column "label"`},
		"clash with ours":       {"", "", "id,text,_status\n1,a,b\n", `both have a column "_status"`},
		"repeated column":       {"", "", "id,text,TEXT\n1,a,b\n", `two columns named "TEXT"`},
		"data above the header": {"", "", "0,z\n" + input, "line 1: it looks like a row of data, and stands above the header on line 2"},
		"not UTF-8":             {"", "", input + "3,caf\xe9\n", "in.csv: line 4: the text is not UTF-8"},
		"output is the input":   {"out.csv", "./in.csv", input, "p.yaml:3: output is the same file"},
		"output has no place":   {"out.csv", "in.csv/out.csv", input, "not a directory"},
		"misspelt key":          {"max_tokens", "max_token", input, `p.yaml:8: unknown key "max_token": did you mean "max_tokens"?`},
		"unknown field":         {"max_tokens: 50", "validate: [{field: lable, max_words: 1}]", input, `did you mean "label"?`},
		"empty rule":            {"max_tokens: 50", "validate: [{field: label}]", input, "tests nothing"},
		"no batch API":          {"key: id", "batch: true", input, "only openai and anthropic have a batch API"},
		"idle deadline":         {"key: id", "deadline: 8h", input, "deadline is for batch: true"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, strings.Replace(triage, tc.old, tc.with, 1), classify)
			r.Write("in.csv", tc.input)
			r.do("run").Exits(3, tc.says)
			r.calls(0)
			equal(t, "input", r.Read("in.csv"), tc.input)
		})
	}
}

func TestOneBadRowFailsAlone(t *testing.T) {
	r := newRig(t, triage, classify)
	r.Write("in.csv", "id,text\n1,a\n2,b,c\n,d\n4,\"e\n5,f\nTotal, \n")
	for range 2 {
		r.do("run").Exits(1, "line 3: failed: it has cells under no column")
		equal(t, "status", r.column("out.csv", "_status"), []string{"ok", "failed", "failed", "failed", "ok", "failed"})
	}
	equal(t, "error", r.column("out.csv", "_error")[2], "line 4 of the input: its key, id, is empty")
	r.calls(2)
}

func TestAFileSavedAnotherWayCostsNothing(t *testing.T) {
	r := newRig(t, triage, classify)
	r.Write("in.csv", "id,text\n007,\"two\nlines, here\"\n")
	r.do("run").Exits(0)
	r.calls(1)
	r.Write("in.csv", "\ufeffExport of May\r\n\r\n ID ;Text \r\n007;\"two\r\nlines, here\"\r\n;\r\n")
	equal(t, "fresh rows", reportOf(r.do("run").Exits(0, "line 1: skipped as a title")).Rows.Fresh, 1)
	r.calls(0)
}

func TestEveryFormatCarriesTheSameTable(t *testing.T) {
	for _, ext := range []string{"csv", "tsv", "jsonl", "json", "xlsx"} {
		t.Run(ext, func(t *testing.T) {
			r := newRig(t, "input: in."+ext+"\nkey: id\noutput: out."+ext+"\nmodels: small\nsteps: [{id: echo, prompt: '${text}'}]",
				func(req request) reply { return reply{Text: "=" + req.Prompt} })
			output := tablefile.File{Path: r.Path("out." + ext)}
			tabletest.Write(t, tablefile.File{Path: r.Path("in." + ext)}, [][]string{{"id", "text"}, {"007", "a"}, {"12345678901234567890", "b"}})
			r.do("run").Exits(0)
			guard := map[string]string{"csv": "'", "tsv": "'"}[ext]
			want := [][]string{{"id", "text", "echo", "_status", "_error"}, {"007", "a", guard + "=a", "ok", ""}, {"12345678901234567890", "b", guard + "=b", "ok", ""}}
			equal(t, "output", tabletest.Texts(t, output), want)

			want[2][2] = "mine"
			tabletest.Write(t, output, [][]string{want[0], want[2], want[1]})
			equal(t, "edited rows", reportOf(r.do("run").Exits(0)).Rows.Edited, 1)
			equal(t, "output", tabletest.Texts(t, output), want)
		})
	}
}

func TestAGlobOfTextFiles(t *testing.T) {
	r := newRig(t, "input: notes/*.txt\noutput: out.csv\nmodels: small\nsteps:"+triageStep, classify)
	r.Write("notes/b.txt", "bb")
	r.Write("notes/a.txt", "a")
	r.do("run").Exits(0)
	equal(t, "output", r.Read("out.csv"), "path,text,label,_status,_error\nnotes/a.txt,a,bug,ok,\nnotes/b.txt,bb,other,ok,\n")
}

func TestCSVSpectrum(t *testing.T) {
	dir := testenv.Shared(t, "data/csv-spectrum")
	paths, _ := filepath.Glob(filepath.Join(dir, "csvs", "*.csv"))
	if len(paths) == 0 {
		t.Fatalf("there are no samples in %s", dir)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		t.Run(name, func(t *testing.T) {
			var want, got []map[string]string
			expected, err := os.ReadFile(filepath.Join(dir, "json", name+".json"))
			must(t, err)
			must(t, json.Unmarshal(expected, &want))
			first := tabletest.Texts(t, tablefile.File{Path: path})[0][0]
			r := newRig(t, "input: "+path+"\noutput: out.json\nmodels: small\nsteps: [{id: answer, prompt: 'A ${"+first+"}'}]", classify)
			r.do("run").Exits(0)
			must(t, json.Unmarshal([]byte(r.Read("out.json")), &got))
			for _, row := range got {
				for _, ours := range []string{"answer", "_status", "_error", "_id"} {
					delete(row, ours)
				}
			}
			equal(t, "rows", got, want)
		})
	}
}

func TestTheExampleRunsWithNoKey(t *testing.T) {
	root, err := testenv.Root()
	must(t, err)
	r := newRig(t, "", nil)
	for _, name := range []string{"triage.yaml", "tickets.csv", "answers.jsonl"} {
		content, err := os.ReadFile(filepath.Join(root, "apps", "examples", "pipeline", name))
		must(t, err)
		r.Write(name, string(content))
	}
	r.Run("pipeline", "run", "triage.yaml").Exits(0, "no model is called")
	equal(t, "labels", r.column("triaged.csv", "label"), []string{"billing", "bug", "billing", "billing", "bug"})
}
