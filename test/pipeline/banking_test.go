package pipeline

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// banking reads the test set of BANKING77 (Casanueva et al., 2020, CC BY 4.0):
// questions to a bank, each labelled by its authors with one of 77 intents.
func banking(t *testing.T) (path string, records [][]string, intents []string) {
	dir := testenv.Shared(t, "data/banking77")
	path = filepath.Join(dir, "test.csv")
	data, err := os.ReadFile(path)
	must(t, err)
	records, err = csv.NewReader(strings.NewReader(string(data))).ReadAll()
	must(t, err)
	data, err = os.ReadFile(filepath.Join(dir, "categories.json"))
	must(t, err)
	must(t, json.Unmarshal(data, &intents))
	return path, records[1:], intents
}

func intentPipeline(input string, intents []string) string {
	list, _ := json.Marshal(intents)
	return `
input: ` + input + `
output: out.csv
models: small
steps:
  - id: classify
    system: "Name the intent of a bank customer's message. The intents are: ` + strings.Join(intents, ", ") + `"
    prompt: "${text}"
    temperature: 0
    max_tokens: 40
    schema: {type: object, required: [intent], additionalProperties: false, properties: {intent: {enum: ` + string(list) + `}}}
`
}

func TestAllOfBanking77(t *testing.T) {
	path, records, intents := banking(t)
	var texts, want []string
	answers := map[string]string{}
	for _, record := range records {
		answers[record[0]] = cmp.Or(answers[record[0]], record[1])
		texts, want = append(texts, record[0]), append(want, answers[record[0]])
	}
	r := newRig(t, intentPipeline(path, intents), func(req request) reply { return reply{Text: `{"intent":"` + answers[req.Prompt] + `"}`} })
	equal(t, "ok rows", reportOf(r.do("run").Exits(0)).Rows.OK, len(records))
	r.calls(len(answers))
	equal(t, "texts", r.column("out.csv", "text"), texts)
	equal(t, "intents", r.column("out.csv", "intent"), want)
	r.do("run").Exits(0)
	r.calls(0)
	t.Logf("%d rows, %d calls", len(records), len(answers))
}

// LLM_KIT_TEST_ROWS sets how many rows the real model answers. With -v the test shows its accuracy.
func TestBanking77OnARealModel(t *testing.T) {
	_, records, intents := banking(t)
	rows, err := strconv.Atoi(cmp.Or(os.Getenv("LLM_KIT_TEST_ROWS"), "3"))
	must(t, err)
	var input strings.Builder
	w := csv.NewWriter(&input)
	must(t, w.Write([]string{"text", "category"}))
	for i := range rows { // The file is sorted by intent, so the rows are taken from all over it.
		must(t, w.Write(records[i*len(records)/rows]))
	}
	w.Flush()

	// With one slot, the long system prompt is read once.
	url := testenv.Llama(t, "--parallel", "1")
	r := &rig{Project: clitest.New(t), t: t}
	r.Registry("small: {kind: llama.cpp, base_url: " + url + ", model: " + testenv.LlamaModel + "}")
	r.Write("in.csv", input.String())
	r.Write("p.yaml", "concurrency: 2"+intentPipeline("in.csv", intents))
	equal(t, "ok rows", reportOf(r.do("run").Exits(0)).Rows.OK, rows)
	right, labels := 0, r.column("out.csv", "category")
	for i, intent := range r.column("out.csv", "intent") {
		if !slices.Contains(intents, intent) {
			t.Errorf("row %d has the intent %q, which is none", i+1, intent)
		}
		if intent == labels[i] {
			right++
		}
	}
	t.Logf("accuracy: %d of %d (%.1f%%)", right, rows, 100*float64(right)/float64(rows))
}
