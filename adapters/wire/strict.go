package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// The keywords and formats that providers' constrained decoding knows.
const (
	structure    = " type properties required additionalProperties items anyOf enum const $ref $defs definitions title description "
	strictLimits = " $schema pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems "
	looseLimits  = " $schema $id $comment default examples format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf " +
		"minLength maxLength pattern minItems maxItems uniqueItems minProperties maxProperties "
	formats = " date-time time date duration email hostname ipv4 ipv6 uuid "
)

func among(words, word string) bool { return strings.Contains(words, " "+word+" ") }

// Strict reports whether OpenAI's strict mode takes a schema as it is: every
// object is closed and requires all its properties, and every keyword is known.
func Strict(schema json.RawMessage) bool {
	return DescribesObject(schema) && members(schema).index("anyOf") < 0 && rewrite(schema, strictNode) != nil
}

func strictNode(o object) object {
	unknown := func(m member) bool { return !among(structure, m.name) && !among(strictLimits, m.name) }
	switch format := o.get("format"); {
	case !o.typed(), slices.ContainsFunc(o, unknown),
		o.index("$ref") >= 0 && len(o) > 1,
		o.hasType("array") && o.index("items") < 0,
		format != nil && !among(formats, strings.Trim(string(format), `"`)):
		return nil
	case !o.hasType("object"):
		return o
	case string(o.get("additionalProperties")) != "false" || o.index("properties") < 0:
		return nil
	}
	required := o.required()
	var all []string
	for _, p := range members(o.get("properties")) {
		all = append(all, p.name)
	}
	slices.Sort(required)
	slices.Sort(all)
	if !slices.Equal(required, all) {
		return nil
	}
	return o
}

// Closed returns a copy of schema that Anthropic's constrained decoding takes:
// objects are closed, and limits on values move into descriptions. It returns
// nil if that would shut out what the schema asks for, as with a free-form map.
func Closed(schema json.RawMessage) json.RawMessage {
	if !DescribesObject(schema) || mayRecur(schema) {
		return nil
	}
	return rewrite(schema, closedNode)
}

// mayRecur errs towards yes: a definition that refers to another counts.
func mayRecur(schema json.RawMessage) bool {
	root := members(schema)
	return bytes.Contains(slices.Concat(root.get("$defs"), root.get("definitions")), []byte(`"$ref"`))
}

func closedNode(o object) object {
	var limits object
	for _, m := range o {
		if among(looseLimits, m.name) && m.name[0] != '$' {
			limits = append(limits, m)
		}
	}
	o = slices.DeleteFunc(o, func(m member) bool { return among(looseLimits, m.name) })
	switch ref := o.get("$ref"); {
	case ref != nil && !bytes.HasPrefix(ref, []byte(`"#/$defs/`)) && !bytes.HasPrefix(ref, []byte(`"#/definitions/`)):
		return nil
	case ref != nil:
		return object{{"$ref", ref}}
	case slices.ContainsFunc(o, func(m member) bool { return !among(structure, m.name) }),
		!o.typed() && o.index("enum") < 0 && o.index("const") < 0,
		o.hasType("array") && o.index("items") < 0,
		o.hasType("object") && !o.closable():
		return nil
	case o.hasType("object"):
		o = append(o.without("additionalProperties"), member{"additionalProperties", json.RawMessage("false")})
	}
	if len(limits) > 0 {
		var description string
		_ = json.Unmarshal(o.get("description"), &description) // If absent, the limits are all of it.
		description = strings.TrimSpace(description + " " + string(JSON(limits.encode())))
		o = append(o.without("description"), member{"description", JSON(description)})
	}
	return o
}

// closable reports whether an object's schema names every property that it wants.
func (o object) closable() bool {
	properties := members(o.get("properties"))
	more := o.get("additionalProperties")
	return len(properties) > 0 && o.index("anyOf") < 0 && (more == nil || string(more) == "false") &&
		!slices.ContainsFunc(o.required(), func(name string) bool { return properties.index(name) < 0 })
}

func (o object) required() (names []string) {
	_ = json.Unmarshal(o.get("required"), &names) // If absent, nothing is required.
	return names
}
