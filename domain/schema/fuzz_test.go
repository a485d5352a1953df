package schema_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

// We walk a schema ourselves, to report every fault. The verdict is that of the library's own walk.
func FuzzValidate(f *testing.F) {
	f.Add(rows, manyRows(2))
	f.Add(`{"anyOf":[{"$ref":"#/$defs/a"},{"minLength":2}],"$defs":{"a":{"items":{"$ref":"#/$defs/a"},"maxItems":1}}}`, `[[1,2]]`)
	f.Add(`{"if":{"required":["a"]},"then":{"not":{"const":{"a":1}}},"patternProperties":{"^a":{"type":"integer"}},"unevaluatedProperties":false}`, `{"a":2,"b":1}`)
	f.Add(`{"prefixItems":[{"enum":[1,"a"]}],"contains":{"multipleOf":2},"uniqueItems":true,"oneOf":[true,{"minItems":3}]}`, `[1,2]`)
	// The library reads keywords in any case, numbers as float64, and half of a pair as U+FFFD.
	apart := regexp.MustCompile(`\d{15}|\d[eE]|\\u`)
	f.Fuzz(func(t *testing.T, text, instance string) {
		ours, err := schema.Compile([]byte(text))
		if err != nil {
			return
		}
		faults := ours.Validate([]byte(instance))
		if (len(faults) == 0) != (ours.Check([]byte(instance)) == nil) {
			t.Fatalf("Check and Validate disagree: %v", faults)
		}
		var theirs jsonschema.Schema
		var value any
		if _, err := canon.Decode([]byte(instance)); err != nil || apart.MatchString(text+instance) ||
			json.Unmarshal([]byte(text), &theirs) != nil || json.Unmarshal([]byte(instance), &value) != nil || !isReadWhole(text, &theirs) {
			return
		}
		if resolved, err := theirs.Resolve(nil); err == nil {
			if err := resolved.Validate(value); (err == nil) != (len(faults) == 0) {
				t.Fatalf("faults = %v, and the library says %v", faults, err)
			}
		}
	})
}

// isReadWhole reports whether the library's schema is the text's, key for key.
func isReadWhole(text string, s *jsonschema.Schema) bool {
	written, _ := json.Marshal(s)
	got, _ := canon.Format(written)
	want, _ := canon.Format([]byte(text))
	return string(got) == string(want)
}
