package wire_test

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const label = `{"type":"object","properties":{"label":{"type":"string"}},"required":["label"],"additionalProperties":false}`

func TestEveryKindIsToldOfTheSchema(t *testing.T) {
	for _, p := range llm.Providers {
		for _, schema := range []string{label, `{"type":"array","items":{"enum":["label"]}}`} {
			for _, native := range []bool{p.NativeSchema, false} {
				ep := wiretest.Endpoint(p.Kind)
				ep.NativeSchema = native
				body := string(encodeFor(t, ep, llm.Request{System: "Be brief.", Schema: []byte(schema)}))
				enforced, asked := strings.Contains(body, `"label"`), strings.Contains(body, `\"label\"`)
				if enforced == asked || !strings.Contains(body, "Be brief.") || enforced && !native || asked && native && schema == label {
					t.Errorf("%s, native %t: %s", p.Kind, native, body)
				}
			}
		}
	}
	encode(t, "deepseek", llm.Request{Schema: []byte(label)}).has(t, "response_format", `{"type":"json_object"}`)

	early := wiretest.Endpoint("gemini")
	early.Model = "gemini-2.5-flash"
	encodeFor(t, early, llm.Request{Schema: []byte(label), Tools: []*llm.Tool{{Name: "ls"}}}).has(t, "generationConfig", "null")
}

func withProperty(schema string) []byte {
	return []byte(strings.Replace(label, `{"type":"string"}`, schema, 1))
}

func TestStrict(t *testing.T) {
	for property, want := range map[string]bool{
		`{"type":"string","format":"uuid"}`:             true,
		`{"type":"array","items":` + label + `}`:        true,
		`{"anyOf":[{"type":"string"},{"type":"null"}]}`: true,
		`{"enum":["a"]}`:                        false,
		`{"type":"string","format":"uri"}`:      false,
		`{"type":"array"}`:                      false,
		`{"type":"object"}`:                     false,
		`{"type":"string","not":{"const":"a"}}`: false,
		`true`:                                  false,
		`{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}`: false,
	} {
		equal(t, property, wire.Strict(withProperty(property)), want)
	}
}

func TestClosed(t *testing.T) {
	for property, want := range map[string]string{
		`{"enum":["a"]}`: `{"enum":["a"]}`,
		`{"type":"integer","minimum":1,"description":"Age."}`:                        `{"type":"integer","description":"Age. {\"minimum\":1}"}`,
		`{"type":"object","properties":{"z":{"const":1},"minimum":{"const":2}}}`:     `{"type":"object","properties":{"z":{"const":1},"minimum":{"const":2}},"additionalProperties":false}`,
		`{"$ref":"#/$defs/a","title":"A"}`:                                           `{"$ref":"#/$defs/a"}`,
		`{"type":"object"}`:                                                          "",
		`{"type":"object","properties":{"a":{"const":1}},"required":["b"]}`:          "",
		`{"type":"object","properties":{"a":{"const":1}},"additionalProperties":{}}`: "",
		`{"$ref":"#"}`:            "",
		`{"allOf":[{"const":1}]}`: "",
		`{}`:                      "",
	} {
		if want != "" {
			want = string(withProperty(want))
		}
		equal(t, property, string(wire.Closed(withProperty(property))), want)
	}
	tree := `{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"type":"array","items":{"$ref":"#/$defs/a"}}}}`
	equal(t, "a recursive schema", string(wire.Closed([]byte(tree))), "")
}
