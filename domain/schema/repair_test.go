package schema_test

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/schema"
)

const (
	report = `{"type":"object","required":["a"],"additionalProperties":false,"properties":{
		"a":{"type":"string"},"l":{"type":"array","items":{"type":"integer"}},"any":{},
		"m":{"type":"array","items":{"type":"object","required":["k"],"properties":{"k":{"enum":[1,2]}}}}}}`
	grid  = `{"type":"array","items":{"type":"array","items":{"type":"integer"}}}`
	fence = "```"
)

func TestRepair(t *testing.T) {
	fenced := func(body string) string { return fence + "json\r\n" + body + "\r\n" + fence + "\r\n" }
	for _, c := range [][3]string{
		{report, `{"a":7}`, "valid"},
		{report, "See [1].\n" + fenced(`{"a":"x","any":[{}]}`) + "{bye}", `{"a":"x","any":[{}]}`},
		{report, fenced(`{"a":"` + fence + `"}`), `{"a":"` + fence + `"}`},
		{report, fenced(`ls`) + fenced(`{"a":"x"}`), `{"a":"x"}`},
		{report, fenced(`{"a":"x"}`) + fenced(`{"a":"y"}`), "ambiguous"},
		{report, fenced(`{"a":"x"}`) + "Or rather:\n" + fence + "\n{", "unrecoverable"},
		{report, fenced(`{"a":7}`), "unrecoverable"},
		{`{"type":"string"}`, fenced(`"x"`), `"x"`},
		{`{}`, `Sure: {"a":[1]} I hope.`, `{"a":[1]}`},
		{report, `{"a":"x"} {"a":"y"}`, "unrecoverable"},
		{report, `{"a":"x"}, "l": [1`, "unrecoverable"},
		{report, `[{"a":"x"},`, "unrecoverable"},
		{report, `{"a":"x"},"l":[1]}`, `{"a":"x","l":[1]}`},
		{report, `{"a:"x" "l",[1 2,],}`, `{"a":"x", "l":[1, 2]}`},
		{report, `{"l":1,2,"a":"[,"}`, `{"l":[1,2],"a":"[,"}`},
		{report, `{"a":"x","m":[{"k":1,"k":2}]}`, `{"a":"x","m":[{"k":1},{"k":2}]}`},
		{report, `{"a":"x","l":{1}}`, `{"a":"x","l":[1]}`},
		{report, `{"a":"x","l":}`, "unrecoverable"},
		{report, `{"a":"x","l":[01]}`, "unrecoverable"},
		{report, `{'a':'x'}`, "unrecoverable"},
		{report, ``, "unrecoverable"},
		{grid, `[[1,2],3]]`, "ambiguous"},
		{grid, `[[1],[2]]]`, `[[1],[2]]`},
		{grid, "[" + strings.Repeat("[1]", schema.MaxEdits+1) + "]", "[" + strings.Repeat("[1],", schema.MaxEdits) + "[1]]"},
		{grid, "[" + strings.Repeat("[1]", schema.MaxEdits+2) + "]", "unrecoverable"},
	} {
		r := compile(t, c[0]).Repair(c[1])
		got := r.Text
		if r.Status != schema.Repaired {
			if got = string(r.Status); r.Text != c[1] || len(r.Edits) > 0 {
				t.Errorf("Repair(%q) is %s, yet changed it: %v", c[1], got, r)
			}
		}
		if got != c[2] {
			t.Errorf("Repair(%q) = %s (%s), want %s", c[1], got, r.Reason, c[2])
		}
	}
}

func TestCutOffIsNeverClosed(t *testing.T) {
	for _, c := range [][2]string{
		{report, `{"a":"x } y","any":{"a":"z"},"m":[{"k":1},{"k":2}],"l":[10,20]}`},
		{`{}`, `{"a":{"b":[[1],{}]},"c":[2]}`},
		{grid, `[[1,2],[],[3]]`},
	} {
		s, whole := compile(t, c[0]), c[1]
		for _, before := range []string{"", "Sure: ", fence + "json\n"} {
			for n := range len(whole) {
				if r := s.Repair(before + whole[:n]); r.Status != schema.Unrecoverable {
					t.Errorf("Repair(%q) = %v", before+whole[:n], r)
				}
			}
		}
	}
}

// Whatever is repaired fits the schema, and only punctuation or an outer part differs.
func FuzzRepair(f *testing.F) {
	f.Add(`So {"a:"x" "m":[{"k":1,{"k",2]],"any":[1,]} ok`)
	f.Add(fence + "\n[[1,2,[3]]\n" + fence)
	schemas := []*schema.Schema{compile(f, report), compile(f, grid), compile(f, `{}`)}
	bare := strings.NewReplacer("[", "", "]", "", "{", "", "}", "", ",", "", ":", "", `"`, "").Replace
	f.Fuzz(func(t *testing.T, answer string) {
		for _, s := range schemas {
			r := s.Repair(answer)
			if r.Status == schema.Repaired && (s.Check([]byte(r.Text)) != nil || !strings.Contains(bare(answer), bare(r.Text))) {
				t.Fatalf("Repair(%q) = %v", answer, r)
			}
		}
	})
}

// Each answer is about 1 MB.
func BenchmarkRepair(b *testing.B) {
	for _, c := range []struct {
		name, schema, answer string
		want                 schema.Status
	}{
		{"fence", rows, fence + "\n" + manyRows(40000) + "\n" + fence, schema.Repaired},
		{"24 slips", rows, strings.Replace(manyRows(40000), "},", "}", 24), schema.Repaired},
		{"brackets", `{}`, strings.Repeat("[", 1e6), schema.Unrecoverable},
		{"forks", `{}`, strings.Repeat("[", 100) + strings.Repeat("1 ", 12) + strings.Repeat("1,", 5e5), schema.Unrecoverable},
		{"dense forks", `{}`, strings.Repeat("[", 100) + strings.Repeat("1 ", 5e5), schema.Unrecoverable},
		{"fences", `{}`, strings.Repeat(fence+"\n[1 2 3\n"+fence+"\n", 7e4), schema.Unrecoverable},
	} {
		s := compile(b, c.schema)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if r := s.Repair(c.answer); r.Status != c.want {
					b.Fatal(r.Status, r.Reason)
				}
			}
		})
	}
}
