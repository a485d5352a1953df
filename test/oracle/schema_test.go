package oracle

import (
	"errors"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/schema"
)

var names = []string{"a", "b", "c/~", "é"}

// instance returns a value from a small world, so that schemas often fit it.
func (g *gen) instance(depth int) any {
	switch n := g.IntN(4); {
	case n == 0 && depth > 0:
		items := list{}
		for range g.IntN(4) {
			items = append(items, g.instance(depth-1))
		}
		return items
	case n < 3 && depth > 0:
		o := object{}
		for _, name := range names {
			o = g.maybe(o, name, g.instance(depth-1))
		}
		return o
	}
	return pick(g, "null", "true", "false", "0", "1", "1.0", "1.5", "-2", "1e2", "9007199254740992", "9007199254740993",
		"18446744073709551615", "123456789012345678901234567890", `""`, `"a"`, `"1"`, `"😀😀"`, `"\ud800"`, `"abc"`)
}

// schema returns a schema within the subset.
func (g *gen) schema(depth int, refs bool) object {
	typeName := func() string {
		return quote(pick(g, "null", "boolean", "integer", "number", "string", "array", "object", "object"))
	}
	s := object{}
	add := func(oneIn int, keyword string, value func() any) {
		if g.oneIn(oneIn) {
			s = append(s, member{keyword, value()})
		}
	}
	add(3, "type", func() any { return pick[any](g, typeName(), list{typeName(), typeName(), typeName()}) })
	add(10, "enum", func() any { return list{g.instance(0), g.instance(0), g.instance(1)}[:g.IntN(4)] })
	add(15, "const", func() any { return g.instance(g.IntN(2)) })
	add(4, "required", func() any { return list{quote(pick(g, names...)), quote(pick(g, names...))}[:g.IntN(3)] })
	for _, keyword := range []string{"minLength", "maxLength", "minItems", "maxItems"} {
		add(8, keyword, func() any { return pick(g, "0", "1", "2", "99999999999999999999") })
	}
	for _, keyword := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"} {
		add(8, keyword, func() any { return pick(g, "0", "1", "1.5", "-2.0", "9007199254740992") })
	}
	for _, keyword := range []string{"title", "default", "examples", "$id"} {
		add(20, keyword, func() any { return g.value(1) })
	}
	add(10, "$schema", func() any { return `"http://json-schema.org/draft-07/schema#"` })
	if refs {
		add(5, "$ref", func() any { return pick(g, `"#/$defs/x"`, `"#/$defs/y~1%20"`) })
	}
	if depth == 0 {
		return s
	}
	inner := func() any { return g.schema(depth-1, refs) }
	add(2, "properties", func() any { return g.maybe(object{{"a", inner()}}, "c/~", inner()) })
	add(3, "additionalProperties", func() any { return pick(g, "true", "false", inner()) })
	add(3, "items", inner)
	add(5, "anyOf", func() any { return list{inner(), inner()} })
	return s
}

// rootSchema is schema with definitions, which may form a forbidden cycle.
func (g *gen) rootSchema() object {
	if g.oneIn(2) {
		return g.schema(2, false)
	}
	return append(g.schema(2, true), member{"$defs", object{{"x", g.schema(1, true)}, {"y/%20", g.schema(1, g.oneIn(2))}}})
}

func TestValidation(t *testing.T) {
	compare(t, "validate", 10000, func(g *gen) []string {
		var s any = g.rootSchema()
		if g.oneIn(4) {
			s = g.mutate(s, `"#"`, `"#/$defs/z"`, `"#/$defs/x/items"`, `"str"`, `{"oneOf":[{}]}`, `{"format":"date"}`, `[{}]`)
		}
		return []string{g.text(s), g.text(g.instance(3))}
	}, func(args []string) string {
		s, err := schema.CompileSubset([]byte(args[0]))
		if err != nil {
			return "bad-schema"
		}
		if err := s.Check([]byte(args[1])); err != nil {
			return "fault " + pairs(err)
		}
		return "ok"
	}, "ok", "fault", "bad-schema")
}

// pairs returns the pointer and keyword of each fault in err.
func pairs(err error) string {
	var all [][]string
	if mismatch, ok := errors.AsType[*schema.Error](err); ok {
		for _, f := range mismatch.Faults {
			all = append(all, []string{f.Pointer, f.Keyword})
		}
	}
	return canonical(all)
}
