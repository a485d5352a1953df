// Package subset checks that a JSON Schema uses only the keywords that every
// reader of an interrupt or an output contract enforces alike. It validates no
// values.
package subset

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
)

// V1 names the subset that [Check] accepts.
const V1 = "llm-scripting-kit.json-schema-subset/v1"

var keywords = []string{
	"type", "enum", "const", "anyOf", "$ref",
	"properties", "required", "additionalProperties",
	"items", "minItems", "maxItems", "minLength", "maxLength",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
	// These have no effect.
	"title", "description", "default", "examples", "$schema", "$id", "$defs",
}

// Check returns a [*canon.Error] for the first place where schema leaves the
// subset, or nil. The schema is a value from [canon.Decode].
func Check(schema any) error {
	root, _ := schema.(map[string]any)
	defs, _ := root["$defs"].(map[string]any)
	c := checker{defs: defs, finished: map[string]bool{}}
	if err := c.schema(schema, ""); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(defs)) {
		if err := c.followDef(name); err != nil {
			return err
		}
	}
	return nil
}

// DefName returns the name in a reference of the form #/$defs/<name>, and
// whether ref has that form.
func DefName(ref string) (string, bool) {
	name, ok := strings.CutPrefix(ref, "#/$defs/")
	if !ok || name == "" || strings.Contains(name, "/") {
		return "", false
	}
	return strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~"), true
}

// CheckType returns a fault unless v, the "type" keyword at pointer, is a JSON
// Schema type name or a list of them.
func CheckType(v any, pointer string) error {
	types := []string{"null", "boolean", "integer", "number", "string", "array", "object"}
	names, ok := v.([]any)
	if !ok {
		names = []any{v}
	}
	unknown := func(name any) bool { return !slices.Contains(types, shape.Text(name)) }
	if len(names) == 0 || slices.ContainsFunc(names, unknown) {
		return shape.Want(pointer, "one or a list of "+strings.Join(types, ", "), v)
	}
	return nil
}

type checker struct {
	defs map[string]any
	// finished has false for a definition that is being followed, then true.
	finished map[string]bool
}

func (c checker) schema(v any, pointer string) error {
	node, err := shape.Object(v, pointer, keywords, 0)
	if err != nil {
		return err
	}
	for _, keyword := range slices.Sorted(maps.Keys(node)) {
		if err := c.keyword(keyword, node[keyword], pointer+"/"+keyword); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) keyword(keyword string, v any, pointer string) error {
	want := func(ok bool, what string) error {
		if ok {
			return nil
		}
		return shape.Want(pointer, what, v)
	}
	list, isList := v.([]any)
	switch keyword {
	case "type":
		return CheckType(v, pointer)
	case "enum":
		return want(isList, "a list")
	case "required":
		return want(isList && !slices.ContainsFunc(list, notString), "a list of strings")
	case "minLength", "maxLength", "minItems", "maxItems":
		return want(shape.IsCount(v), "an integer from 0")
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		_, isNumber := v.(json.Number)
		return want(isNumber, "a number")
	case "$ref":
		name, ok := DefName(shape.Text(v))
		return want(ok && c.defs[name] != nil, "#/$defs/<name>, with a name that the root's $defs has")
	case "additionalProperties":
		if _, isBool := v.(bool); !isBool {
			return c.schema(v, pointer)
		}
	case "items":
		return c.schema(v, pointer)
	case "anyOf":
		for i, branch := range list {
			if err := c.schema(branch, pointer+"/"+strconv.Itoa(i)); err != nil {
				return err
			}
		}
		return want(len(list) > 0, "a non-empty list of schemas")
	case "properties", "$defs":
		members, isObject := v.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if err := c.schema(members[name], canon.Child(pointer, name)); err != nil {
				return err
			}
		}
		return want(isObject, "an object of schemas")
	}
	return nil
}

func notString(v any) bool {
	_, ok := v.(string)
	return !ok
}

// followDef refuses a definition that leads back to itself while staying on the
// same value, since validating against it would never end.
func (c checker) followDef(name string) error {
	switch finished, started := c.finished[name]; {
	case finished:
		return nil
	case started:
		return canon.Errorf(canon.Child("/$defs", name), "refers to itself without stepping into the value")
	}
	c.finished[name] = false
	err := c.follow(c.defs[name])
	c.finished[name] = true
	return err
}

func (c checker) follow(schema any) error {
	node, _ := schema.(map[string]any)
	branches, _ := node["anyOf"].([]any)
	for _, branch := range branches {
		if err := c.follow(branch); err != nil {
			return err
		}
	}
	if name, ok := DefName(shape.Text(node["$ref"])); ok {
		return c.followDef(name)
	}
	return nil
}
