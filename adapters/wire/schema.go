package wire

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// object is a JSON object that keeps its order. A model writes properties in
// the schema's order, so sorting them would change its answer.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// members splits valid JSON. It returns nil for anything but an object.
func members(raw []byte) object {
	dec := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	o := object{}
	for dec.More() {
		var m member
		key, _ := dec.Token()
		m.name, _ = key.(string)
		if dec.Decode(&m.value) != nil {
			return nil
		}
		o = append(o, m)
	}
	return o
}

func elements(raw []byte) (list []json.RawMessage) {
	_ = json.Unmarshal(raw, &list) // What is not an array has no elements.
	return list
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o object) without(names ...string) object {
	return slices.DeleteFunc(o, func(m member) bool { return slices.Contains(names, m.name) })
}

func (o object) encode() json.RawMessage {
	fields := make([][]byte, len(o))
	for i, m := range o {
		fields[i] = slices.Concat(JSON(m.name), []byte(":"), m.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(fields, []byte(",")), []byte("}"))
}

func (o object) hasType(name string) bool {
	return bytes.Contains(o.get("type"), JSON(name))
}

// typed reports whether a schema says what kind of value it describes.
func (o object) typed() bool {
	return slices.ContainsFunc([]string{"type", "anyOf", "$ref"}, func(k string) bool { return o.index(k) >= 0 })
}

// rewrite applies change to a schema and those inside it, outermost first. It
// gives up if change returns nil, or if a schema is not an object.
func rewrite(schema json.RawMessage, change func(object) object) json.RawMessage {
	o := members(schema)
	if o != nil {
		o = change(o)
	}
	ok := o != nil
	inner := func(schema json.RawMessage) json.RawMessage {
		if changed := rewrite(schema, change); changed != nil {
			return changed
		}
		ok = false
		return schema
	}
	for i, m := range o {
		switch m.name {
		case "items":
			o[i].value = inner(m.value)
		case "anyOf":
			options := elements(m.value)
			for j := range options {
				options[j] = inner(options[j])
			}
			o[i].value = JSON(options)
		case "properties", "$defs", "definitions":
			named := members(m.value)
			for j := range named {
				named[j].value = inner(named[j].value)
			}
			o[i].value = named.encode()
		}
	}
	if !ok {
		return nil
	}
	return o.encode()
}

// DescribesObject reports whether the values of a schema are all objects.
func DescribesObject(schema json.RawMessage) bool {
	return string(members(schema).get("type")) == `"object"`
}

// TakesSchema reports whether an OpenAI-style service can enforce a schema.
// Hosted ones take only those that describe an object.
func TakesSchema(p llm.Provider, schema json.RawMessage) bool {
	return p.NativeSchema && (p.SelfHosted || DescribesObject(schema))
}

// WithoutMetaSchema returns a copy of schema that has no top-level $schema.
func WithoutMetaSchema(schema json.RawMessage) json.RawMessage {
	return members(schema).without("$schema").encode()
}

// SchemaPrompt adds a schema to a system prompt, for a provider that cannot enforce it.
func SchemaPrompt(system string, schema json.RawMessage) string {
	const ask = "Give your final answer as one JSON value and nothing else. It must satisfy this JSON Schema:\n"
	if system != "" {
		system += "\n\n"
	}
	return system + ask + string(JSON(schema))
}
