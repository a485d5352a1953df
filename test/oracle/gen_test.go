package oracle

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A gen makes JSON without the code under test. A value is a string of JSON
// text, a list or an object.
type gen struct{ *rand.Rand }

type (
	list   []any
	object []member
	member struct {
		key   string // as it stands between the quotes
		value any
	}
)

func newGen() *gen { return &gen{rand.New(rand.NewPCG(*seed, 0))} }

func pick[T any](g *gen, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *gen) oneIn(n int) bool { return g.IntN(n) == 0 }

func quote(s string) string { return `"` + s + `"` }

// maybe returns o with one more member, half of the time.
func (g *gen) maybe(o object, key string, value any) object {
	if g.oneIn(2) {
		return o
	}
	return append(o, member{key, value})
}

func (o object) get(key string) any {
	if i := slices.IndexFunc(o, func(m member) bool { return m.key == key }); i >= 0 {
		return o[i].value
	}
	return nil
}

// text writes v with random spacing, and its members in the order they have.
func (g *gen) text(v any) string {
	var parts []string
	switch v := v.(type) {
	case list:
		for _, item := range v {
			parts = append(parts, g.text(item))
		}
		return "[" + strings.Join(parts, pick(g, ",", ", ")) + "]"
	case object:
		for _, m := range v {
			parts = append(parts, quote(m.key)+pick(g, ":", ": ")+g.text(m.value))
		}
		return "{" + strings.Join(parts, pick(g, ",", ",\t")) + "}"
	}
	return fmt.Sprint(v)
}

func (g *gen) characters() string {
	var s strings.Builder
	for range g.IntN(5) {
		s.WriteString(pick(g, "a", "Z", "7", " ", "~", "/", "<", "&", "é", "\u2028", "\uffff", "😀", "\x7f", "\u0085",
			`\n`, `\t`, `\b`, `\f`, `\r`, `\"`, `\\`, `\/`, `\u0000`, `\u001F`, `\u00E9`, `\ud83d\ude00`, `\ud800`, `\udfff`))
	}
	return s.String()
}

func (g *gen) number() string {
	switch g.IntN(4) {
	case 0:
		if f := math.Float64frombits(g.Uint64()); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return strconv.FormatFloat(f, 'e', g.IntN(20), 64)
		}
	case 1:
		return fmt.Sprintf("%d.%de%d", g.IntN(20)-10, g.IntN(1000), g.IntN(44)-22)
	case 2:
		return strconv.Itoa(g.IntN(6) - 1)
	}
	return pick(g, "-0", "-0.0", "1.0", "1E2", "1e16", "9999999999999998.0", "0.0001", "0.00001", "5e-324", "1e-999",
		"9007199254740993", "9223372036854775807", "-123456789012345678901234567890")
}

// value returns any JSON value that has no repeated key.
func (g *gen) value(depth int) any {
	switch n := g.IntN(8); {
	case n == 0 && depth > 0:
		items := list{}
		for range g.IntN(4) {
			items = append(items, g.value(depth-1))
		}
		return items
	case n == 1 && depth > 0:
		return g.object(depth - 1)
	case n < 4:
		return g.number()
	case n < 7:
		return quote(g.characters())
	}
	return pick(g, "null", "true", "false")
}

func (g *gen) object(depth int) object {
	o := object{}
	for i := range g.IntN(4) {
		o = append(o, member{g.characters() + "#" + strconv.Itoa(i), g.value(depth)})
	}
	return o
}

// mutate returns v with one part dropped, added or replaced, often by one of near.
func (g *gen) mutate(v any, near ...string) any {
	switch v := v.(type) {
	case object:
		o, i := slices.Clone(v), g.IntN(len(v)+1)
		switch {
		case g.oneIn(12):
		case i == len(o):
			if key := pick(g, "x/y~", "extra"); o.get(key) == nil {
				return append(o, member{key, g.value(1)})
			}
		case g.oneIn(6):
			return slices.Delete(o, i, i+1)
		default:
			o[i].value = g.mutate(o[i].value, near...)
			return o
		}
	case list:
		if len(v) > 0 && !g.oneIn(4) {
			items, i := slices.Clone(v), g.IntN(len(v))
			items[i] = g.mutate(items[i], near...)
			return items
		}
	}
	if g.oneIn(2) {
		return pick(g, near...)
	}
	return pick[any](g, "null", "true", `""`, "0", "-1", "1.0", list{}, object{}, g.value(0))
}

// garble inserts, drops or replaces one byte of text.
func (g *gen) garble(text string) string {
	i := g.IntN(len(text))
	return text[:i] + pick(g, "", ",", ":", `"`, `\`, "]", "}", "[", "0", ".", "e", "-", "+", "\n", "\x00", "\xff", "\ufeff") + text[i+g.IntN(2):]
}
