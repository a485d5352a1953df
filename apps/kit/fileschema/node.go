package fileschema

import (
	"math"

	"github.com/google/jsonschema-go/jsonschema"
)

type node = jsonschema.Schema

// field is a key of a mapping.
type field struct {
	name     string
	value    *node
	required bool
}

func key(name string, value *node, description string) field {
	described := *value // A value may serve several keys.
	described.Description = description
	return field{name: name, value: &described}
}

func need(name string, value *node, description string) field {
	f := key(name, value, description)
	f.required = true
	if f.value.Type == "array" {
		f.value.MinItems = new(1)
	} else if f.value.Type == "string" || f.value.Types != nil {
		f.value.MinLength = new(1)
	}
	return f
}

// alias is another spelling of a key.
func alias(name string, value *node, of string) field {
	return key(name, value, "Another spelling of "+of+".")
}

// object is a mapping that may have only these keys.
func object(fields ...field) *node {
	n := &node{Type: "object", Properties: map[string]*node{}, AdditionalProperties: &node{Not: &node{}}}
	for _, f := range fields {
		n.Properties[f.name], n.PropertyOrder = f.value, append(n.PropertyOrder, f.name)
		if f.required {
			n.Required = append(n.Required, f.name)
		}
	}
	return n
}

// mapOf is a mapping whose keys the user chooses.
func mapOf(value *node) *node { return &node{Type: "object", AdditionalProperties: value} }

func listOf(item *node) *node { return &node{Type: "array", Items: item} }

func either(forms ...*node) *node { return &node{AnyOf: forms} }

func oneOrMany(item *node) *node { return either(item, listOf(item)) }

func oneOf[S ~string](words ...S) *node {
	n := &node{Type: "string"}
	for _, word := range words {
		n.Enum = append(n.Enum, string(word))
	}
	return n
}

func integer(least, most float64) *node {
	return &node{Type: "integer", Minimum: &least, Maximum: &most}
}

func number(least, most float64) *node { return &node{Type: "number", Minimum: &least, Maximum: &most} }

func count() *node { return integer(1, math.MaxInt32) }

func text() *node { return &node{Type: "string"} }

// word is text that may look like a number, as an id or an amount may.
func word() *node { return &node{Types: []string{"string", "number"}} }

// scalar is text that may look like any single value, as a command's argument may.
func scalar() *node { return &node{Types: []string{"string", "number", "boolean"}} }

func matching(pattern string) *node { return &node{Type: "string", Pattern: pattern} }

const (
	variable = `[A-Z_][A-Z0-9_]*`
	decimal  = `(\d+\.?\d*|\.\d+)`
	amount   = `\s*\$?` + decimal + `([eE][-+]?\d+)?\s*`
	span     = `\+?(` + decimal + `d?|(` + decimal + `(h|m|s|ms|us|µs|ns))+)`
)

// measure is a number that is not negative, or text in that form.
func measure(form string) *node {
	return &node{Types: []string{"string", "number"}, Minimum: new(0.0), Pattern: "^(" + form + ")$"}
}

func dollars() *node { return measure(amount) }

func budget() *node { return measure(amount + "|[nN]one|NONE") }

func wait() *node { return measure(span + "|none") }

func duration() *node {
	n := measure(span)
	n.Minimum, n.ExclusiveMinimum = nil, n.Minimum
	return n
}

func address() *node { return matching(`^[hH][tT][tT][pP][sS]?://.`) }

// reference says where a secret is, so a key that is pasted in its place is marked.
func reference() *node { return matching(`^(env:` + variable + `$|keychain:.)`) }

func boolean() *node { return &node{Type: "boolean"} }

// freeform is a mapping that is passed on as it is.
func freeform() *node { return &node{Type: "object"} }

// command is one line, or a list of words.
func command() *node { return oneOrMany(scalar()) }
