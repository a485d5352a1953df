package job

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

func asking(id, prompt string, needs ...string) Job {
	return Job{ID: id, Prompt: Prompt{User: prompt}, Needs: needs, Schema: []byte("{}")}
}

func TestValidate(t *testing.T) {
	for want, file := range map[string]File{
		"there are no jobs":         {},
		"another job has this id":   {Jobs: []Job{asking("a", "p"), asking("a", "p")}},
		"no line breaks":            {Jobs: []Job{asking("a\n", "p")}},
		"it has no prompt":          {Jobs: []Job{asking("a", "")}},
		"nothing checks its answer": {Jobs: []Job{{ID: "a", Prompt: Prompt{User: "p"}}}},
		"disallowed_tools":          {Jobs: []Job{asking("a", "p")}, DisallowedTools: "Bash("},
		`needs an unknown job "b"`:  {Jobs: []Job{asking("a", "p", "b")}},
		`add "a" to needs`:          {Jobs: []Job{asking("a", "p"), asking("b", "${a.x}")}},
		"write $${HOME}":            {Jobs: []Job{asking("a", "p"), asking("b", "${HOME}", "a")}},
		"never closed":              {Jobs: []Job{asking("a", "p"), asking("b", "${a", "a")}},
		"circle: b → c → b":         {Jobs: []Job{asking("a", "p", "b"), asking("b", "p", "c"), asking("c", "p", "b")}},
		"<nil>":                     {Jobs: []Job{asking("a", "${HOME} ${a} ${"), asking("b", "${old}", "old")}, Answers: map[string]string{"old": ""}},
	} {
		if err := file.validate(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("validate() = %v, want %s", err, want)
		}
	}
}

// TestCycles holds the search to a slower rule: jobs have no cycle exactly if they
// can all be struck out, each once its needs have been.
func TestCycles(t *testing.T) {
	random, cyclic := rand.New(rand.NewPCG(1, 1)), 0
	for range 500 {
		var file File
		for i := range 8 {
			file.Jobs = append(file.Jobs, asking(fmt.Sprint(i), "p"))
		}
		for range random.IntN(10) {
			j := &file.Jobs[random.IntN(8)]
			j.Needs = append(j.Needs, fmt.Sprint(random.IntN(8)))
		}
		struck := map[string]bool{}
		for range file.Jobs {
			for _, j := range file.Jobs {
				if !slices.ContainsFunc(j.Needs, func(id string) bool { return !struck[id] }) {
					struck[j.ID] = true
				}
			}
		}
		faults := file.Faults()
		if cyclic += len(faults); len(faults) == 0 != (len(struck) == 8) {
			t.Fatalf("%+v has the faults %v", file.Jobs, faults)
		}
	}
	if cyclic < 100 || cyclic > 400 {
		t.Errorf("%d of 500 had a cycle, so one side was barely tried", cyclic)
	}
}

func TestField(t *testing.T) {
	const answer = `{"s": "a\nb", "n": 1.50, "null": null, "0": [true, {"k": "v"}]}`
	for path, want := range map[string]string{
		"s": "a\nb", "n": "1.50", "null": "null", "0.1": `{"k": "v"}`, "0.1.k": "v", "x": "", "0.2": "", "0.-1": "", "s.0": "", "null.k": "",
	} {
		if got, ok := field(answer, strings.Split(path, ".")); got != want || ok != (want != "") {
			t.Errorf("field(%s) = %q, %t; want %q", path, got, ok, want)
		}
	}
}

func TestWorktreesOfUnlikeIDsStayApartAndInside(t *testing.T) {
	d := definition{Pins: pins{Home: "home", Nonce: "n"}}
	seen := map[string]bool{}
	for _, id := range []string{"a", "A", "a/", "a_", "..", "../..", `\`, "é", strings.Repeat("x", 199), strings.Repeat("x", 200)} {
		dir := d.worktreeOf("r", id, 1).Dir
		parts := strings.FieldsFunc(dir, func(r rune) bool { return r == '/' || r == '\\' })
		if len(parts) != 4 || parts[1] != "r" || len(parts[2]) > 93 || seen[strings.ToLower(dir)] {
			t.Errorf("job %q works in %s", id, dir)
		}
		seen[strings.ToLower(dir)] = true
	}
}

// TestStoredHistory pins the journal's format, which runs in progress depend on.
func TestStoredHistory(t *testing.T) {
	var records []store.Record
	for line := range strings.Lines(`worktree/1 {"dir":"/w/1","base":"b"}
answer/1#1 {"entry":"m"}
answer/1#1 {"structured":"one","final":true}
check/1 {"accepted":false,"outcome":"refused","reason":"why","attempt":1}
answer/2/0/1.1#2 {"entry":"m"}
answer/2/0/1.1#2 {"structured":"two","final":true}
answer/2/0/1.1.1 {"text":"a tool's result"}
check/2 {"outcome":"interrupt_requested","attempt":2}
continue/2/1 {"interrupt":"i"}
check/2/1 {"accepted":true,"outcome":"observed","attempt":2}
commit/2 {"branch":"llm-kit/r/a","commit":"c"}
remove/1 {"forced":true}`) {
		key, body, _ := strings.Cut(line, " ")
		phase := store.Result
		if strings.HasPrefix(body, `{"entry"`) {
			phase = store.Intent
		}
		records = append(records, store.Record{Unit: "a", Key: key, Phase: phase, Body: []byte(body)})
	}
	h, err := readHistory(records)
	if err != nil {
		t.Fatal(err)
	}
	first, last := h.rounds[0], h.last()
	got := fmt.Sprintln(len(h.rounds), first.worktree.Dir, first.verdict().reason(), first.removal.Forced, last.verdict().word(), len(last.continuations), last.kept.Branch, h.answer())
	if want := "2 /w/1 why true accepted 1 llm-kit/r/a \"two\"\n"; got != want {
		t.Errorf("history = %swant %s", got, want)
	}
	records[3].Body = []byte("{")
	if _, err := readHistory(records); err == nil || !strings.Contains(err.Error(), "check/1 of job a is damaged") {
		t.Errorf("a damaged record gave %v", err)
	}
}
