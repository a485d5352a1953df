package pipeline

import (
	"strings"
	"testing"
)

const outputHeader = "id,text,label,_status,_error"

// afterTwoRows is a project whose output holds two rows, both labelled other.
func afterTwoRows(t *testing.T, output string) *rig {
	t.Helper()
	r := newRig(t, strings.Replace(triage, "out.csv", output, 1), alwaysOther)
	r.Write("in.csv", "id,text\n007,café\n8,\"b, c\"\n")
	r.do("run").Exits(0)
	return r
}

func TestEditsSurviveHoweverTheOutputIsSaved(t *testing.T) {
	for name, tc := range map[string]struct{ saved, want string }{
		"with the header sorted among the rows": {
			"007,café,mine,ok,\n" + outputHeader + "\n8,\"b, c\",other,ok,\n",
			outputHeader + "\n007,café,mine,ok,\n8,\"b, c\",other,ok,\n",
		},
		"with a title": {
			"Checked on Monday\n" + outputHeader + "\n007,café,mine,ok,\n8,\"b, c\",other,ok,\n",
			outputHeader + "\n007,café,mine,ok,\n8,\"b, c\",other,ok,\n",
		},
		"with a short last row and no last line end": {
			outputHeader + ",notes\n007,café,other,ok,,look\n8,\"b, c\",mine,ok,",
			outputHeader + ",notes\n007,café,other,ok,,look\n8,\"b, c\",mine,ok,,\n",
		},
		"cut off in a cell": {
			outputHeader + "\n007,café,mine,ok,\n8,\"b, c\",oth",
			outputHeader + "\n007,café,mine,ok,\n8,\"b, c\",other,ok,\n",
		},
		"cut off in a quote": {
			outputHeader + "\n007,café,mine,ok,\n8,\"b, ",
			outputHeader + "\n007,café,mine,ok,\n8,\"b, c\",other,ok,\n",
		},
		"as UTF-8 after being opened as Windows-1252": {
			"\ufeff" + outputHeader + "\n7,cafÃ©,mine,ok,\n8,\"b, c\",other,ok,\n",
			outputHeader + "\n007,café,mine,ok,\n8,\"b, c\",other,ok,\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := afterTwoRows(t, "out.csv")
			r.Write("out.csv", tc.saved)
			r.do("run").Exits(0)
			equal(t, "output", r.Read("out.csv"), "\ufeff"+tc.want)
		})
	}
}

func TestASlipInAnEditorStopsTheRun(t *testing.T) {
	for name, tc := range map[string]struct{ output, old, with string }{
		"a comma with no quotes": {"out.csv", "café,other", "café,mine, all mine"},
		"a short last row":       {"out.csv", "c\",other,ok,\n", "c\",mine"},
		"an added row":           {"out.csv", "c\",other,ok,\n", "c\",other,ok,\n9,z,mine"},
		"a slip in the JSON":     {"out.jsonl", `c","label":"other"`, `c","label":mine`},
	} {
		t.Run(name, func(t *testing.T) {
			r := afterTwoRows(t, tc.output)
			r.edit(tc.output, tc.old, tc.with)
			saved := strings.TrimSpace(r.Read(tc.output))
			r.Write(tc.output, saved)
			r.do("run").Exits(3, "left as it is")
			equal(t, "output", r.Read(tc.output), saved)
		})
	}
}

func TestAnyChangeToACellMarkedAsTextIsAnEdit(t *testing.T) {
	r := newRig(t, "input: in.csv\nkey: id\noutput: out.jsonl\nmodels: small\nsteps: [{id: due, prompt: '${text}'}]\n",
		func(request) reply { return reply{Text: "March 5, 2024"} })
	r.withTickets(1)
	r.do("run").Exits(0)
	r.edit("out.jsonl", "March 5, 2024", "2024-03-05")
	want := r.Read("out.jsonl")
	r.do("run").Exits(0)
	equal(t, "output", r.Read("out.jsonl"), want)
}
