package oracle

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

// outputSchema returns a schema like those of real answers, and a maker of
// values that fit it.
func (g *gen) outputSchema(depth int, root bool) (object, func() any) {
	switch n := g.IntN(5); {
	case depth > 0 && n == 0:
		items, item := g.outputSchema(depth-1, false)
		return object{{"type", `"array"`}, {"items", items}}, func() any { return list{item(), item(), item()}[:1+g.IntN(3)] }
	case depth > 0 && (n < 3 || root):
		var properties object
		var required list
		var makers []func() any
		for _, i := range g.Perm(6)[:1+g.IntN(3)] {
			name := []string{"id", "label", "notes", "rows", "why", "é"}[i]
			s, maker := g.outputSchema(depth-1, false)
			properties, required, makers = append(properties, member{name, s}), append(required, quote(name)), append(makers, maker)
		}
		s := object{{"type", `"object"`}, {"properties", properties}, {"required", required}, {"additionalProperties", "false"}}
		return s, func() any {
			o := slices.Clone(properties)
			for i := range o {
				o[i].value = makers[i]()
			}
			return o
		}
	case n%2 == 0:
		return object{{"type", `"string"`}}, func() any { return pick(g, `"yes"`, `"très bien"`, `"say \"no\""`) }
	}
	return object{{"type", `["integer","null"]`}}, func() any { return pick(g, "7", "-12", "null") }
}

// slip makes one mistake of the kinds that models make.
func (g *gen) slip(text string) string {
	var places []int
	for i, c := range text {
		if strings.ContainsRune("[]{},:", c) { // No string holds any of these.
			places = append(places, i)
		}
	}
	if places == nil {
		return text
	}
	i := pick(g, places...)
	before, c, after := text[:i], text[i:i+1], text[i+1:]
	switch {
	case c == ":" && g.oneIn(2):
		return before + "," + after
	case c == ":":
		return strings.TrimSuffix(before, `"`) + c + after
	case c == "," || g.oneIn(2):
		return before + " " + after
	case c == "]" || c == "}":
		return before + pick(g, ","+c, c+c, "]", "}") + after
	}
	return before + pick(g, "[", "{") + after
}

func (g *gen) wrap(text string) string {
	return pick(g, text, text, text, "```json\n"+text+"\n```", "Voilà.\n```\n"+text+"\n```\nDone.", "It is "+text, text+"\nThat is all.")
}

// The two searches try different slips, so they do not always end alike. They
// must never repair to different values, and Go may go further only by arriving
// at the value that was meant.
func TestRepair(t *testing.T) {
	const n = 6000
	g := newGen()
	cases, meant := make([][]string, n), make([]string, n)
	for i := range n {
		s, value := g.outputSchema(3, true)
		meant[i] = g.text(value())
		text := meant[i]
		for range pick(g, 0, 1, 1, 1, 1, 2) {
			text = g.slip(text)
		}
		if g.oneIn(10) {
			text = canon.Cut(text, g.IntN(len(text)))
		}
		cases[i] = []string{g.text(s), g.wrap(text)}
	}

	value := func(text string) string { return canonical(json.RawMessage(text)) }
	counts := map[string]int{}
	for i, verdict := range ask(t, "repair", cases) {
		var want schema.Repair
		if err := json.Unmarshal([]byte(verdict), &want); err != nil {
			t.Fatal(err)
		}
		s, err := schema.CompileSubset([]byte(cases[i][0]))
		if err != nil {
			t.Fatal(err)
		}
		switch got := s.Repair(cases[i][1]); {
		case got.Status == want.Status && got.Text == want.Text && slices.Equal(got.Edits, want.Edits):
			counts["identical, "+string(got.Status)]++
		case got.Status == schema.Repaired && want.Status == schema.Repaired && value(got.Text) == value(want.Text):
			counts["same value by other edits"]++
		case got.Status == schema.Repaired && want.Status != schema.Valid && value(got.Text) == value(meant[i]):
			counts["only Go repairs rightly"]++
		case got.Status != schema.Repaired && got.Status != schema.Valid && want.Status != schema.Valid:
			counts["Go declines otherwise"]++
		default:
			t.Errorf("case %d: %q\n    Go: %v\nPython: %v", i, cases[i], got, want)
		}
	}
	t.Logf("%d cases: %v", n, counts)
	for kind, most := range map[string]int{"same value by other edits": n / 50, "only Go repairs rightly": n / 12, "Go declines otherwise": n / 200} {
		if counts[kind] > most {
			t.Errorf("%s: %d cases, want at most %d", kind, counts[kind], most)
		}
	}
}
