// Package oracle compares the contracts and the schema validator with the Python
// packages that share their formats, on seeded random input.
package oracle

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"flag"
	"os/exec"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

var seed = flag.Uint64("seed", 1, "seed of the generated cases")

//go:embed testdata/driver.py
var driver string

func TestMain(m *testing.M) { testenv.Main(m) }

func TestPinnedVersions(t *testing.T) {
	const want = "1.0.1 1.8.0"
	if got := ask(t, "versions", [][]string{nil})[0]; got != want {
		t.Errorf("katsoft-contracts and katsoft-llm-kit are at %s, want %s", got, want)
	}
}

// ask returns Python's verdict on each case, which is a list of arguments.
func ask(t *testing.T, question string, cases [][]string) []string {
	t.Helper()
	python := testenv.Program(t, "LLM_KIT_TEST_PYTHON", "a Python with katsoft-contracts 1.0.1 and katsoft-llm-kit 1.8.0")
	var in, stderr bytes.Buffer
	for _, args := range cases {
		raw := make([][]byte, len(args)) // As base64, since not every argument is UTF-8.
		for i, arg := range args {
			raw[i] = []byte(arg)
		}
		if err := json.NewEncoder(&in).Encode(raw); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), python, "-I", "-c", driver, question)
	cmd.Env, cmd.Stdin, cmd.Stderr = testenv.Env(t), &in, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("Python: %v\n%s", err, &stderr)
	}
	verdicts := make([]string, len(cases))
	decoder := json.NewDecoder(bytes.NewReader(out))
	for i := range verdicts {
		if err := decoder.Decode(&verdicts[i]); err != nil {
			t.Fatalf("verdict %d: %v", i, err)
		}
	}
	return verdicts
}

// compare checks that Go and Python agree on n cases. Each of kinds must occur
// in some verdicts, or agreeing would prove little.
func compare(t *testing.T, question string, n int, generate func(*gen) []string, judge func(args []string) string, kinds ...string) {
	t.Helper()
	g := newGen()
	cases := make([][]string, n)
	for i := range cases {
		cases[i] = generate(g)
	}
	counts, wrong := map[string]int{}, 0
	for i, want := range ask(t, question, cases) {
		if got := judge(cases[i]); got != want {
			t.Errorf("case %d: %.1500q\n    Go: %.600s\nPython: %.600s", i, cases[i], got, want)
			if wrong++; wrong == 5 {
				t.FailNow()
			}
		}
		for _, kind := range kinds {
			if strings.HasPrefix(want, kind) || strings.Contains(want, " "+kind) {
				counts[kind]++
			}
		}
	}
	for _, kind := range kinds {
		if counts[kind] < n/100 {
			t.Errorf("only %d of %d verdicts are %q", counts[kind], n, kind)
		}
	}
	t.Logf("%d cases: %v", n, counts)
}

// canonical returns v's canonical form, or the reason why it has none.
func canonical(v any) string {
	data, err := canon.Marshal(v)
	if err != nil {
		return err.Error()
	}
	return string(data)
}
