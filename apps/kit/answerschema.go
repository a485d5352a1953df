package kit

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// everydayKeywords are those that people write by hand, and so misspell.
var everydayKeywords = []string{
	"type", "enum", "required", "properties", "additionalProperties", "items", "pattern",
	"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
}

var otherKeywords = []string{
	"const", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "multipleOf", "exclusiveMinimum", "exclusiveMaximum",
	"prefixItems", "additionalItems", "unevaluatedItems", "uniqueItems", "contains", "minContains", "maxContains",
	"patternProperties", "propertyNames", "unevaluatedProperties", "minProperties", "maxProperties",
	"dependencies", "dependentRequired", "dependentSchemas", "definitions", "format", "contentEncoding", "contentMediaType", "contentSchema",
	"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly",
	"example", "discriminator", "externalDocs", "xml", "propertyOrdering", // From OpenAPI and Gemini.
}

// readAnswerSchema reads the JSON Schema of an answer. The standard has a validator
// ignore what it does not know, so that a slip would let every answer pass.
func readAnswerSchema(node yamlfile.Node) json.RawMessage {
	if node.Present() && !node.IsMap() {
		node.Want("a mapping")
		return nil
	}
	refuseSlips(node)
	return node.JSON()
}

func refuseSlips(schema yamlfile.Node) {
	if !schema.IsMap() {
		return
	}
	entries := schema.Entries()
	hasProperties := slices.ContainsFunc(entries, func(n yamlfile.Node) bool { return n.Name == "properties" })
	for _, entry := range entries {
		switch name := entry.Name; {
		case name == "items":
			refuseSlips(entry)
		case name == "properties" && entry.IsMap():
			for _, property := range entry.Entries() {
				refuseSlips(property)
			}
		case slices.Contains(everydayKeywords, name) || slices.Contains(otherKeywords, name) || strings.HasPrefix(name, "$") || strings.HasPrefix(name, "x-"):
		default:
			if meant, ok := spell.Nearest(name, everydayKeywords); ok {
				entry.Fail("%q is no keyword of JSON Schema, so it would check nothing: did you mean %q?", name, meant)
			} else if !hasProperties && (entry.IsMap() || entry.IsList() || isTypeName(entry)) {
				entry.Fail("%q is no keyword of JSON Schema, so it would check nothing: a field is written as "+
					"{type: object, required: [%[1]s], properties: {%[1]s: {type: string}}}", name)
			}
		}
	}
}

func isTypeName(node yamlfile.Node) bool {
	return slices.Contains([]string{`"string"`, `"number"`, `"integer"`, `"boolean"`}, string(node.JSON()))
}
