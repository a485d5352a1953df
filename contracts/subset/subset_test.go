package subset_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/subset"
)

func TestCheck(t *testing.T) {
	for text, want := range map[string]string{
		`{"type":["string","null"],"$id":7,"default":{"pattern":1},"properties":{"pattern":{}}}`: "valid",
		`{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"items":{"$ref":"#/$defs/a~1b"}}}}`:              "valid",
		`true`:                                   "",
		`{"items":true}`:                         "/items",
		`{"items":[{}]}`:                         "/items",
		`{"properties":{"a":{"format":"date"}}}`: "/properties/a/format",
		`{"additionalProperties":{"oneOf":[]}}`:  "/additionalProperties/oneOf",
		`{"anyOf":[]}`:                           "/anyOf",
		`{"anyOf":[{},{"type":"text"}]}`:         "/anyOf/1/type",
		`{"type":[]}`:                            "/type",
		`{"required":[1]}`:                       "/required",
		`{"enum":"a"}`:                           "/enum",
		`{"minItems":1.0}`:                       "/minItems",
		`{"maximum":true}`:                       "/maximum",
		`{"$ref":"#"}`:                           "/$ref",
		`{"$ref":"#/$defs/gone"}`:                "/$ref",
		`{"$defs":{"a":{"$ref":"#/$defs/b"},"b":{"anyOf":[{},{"$ref":"#/$defs/a"}]}}}`: "/$defs/a",
	} {
		schema, err := canon.Decode([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got := "valid"
		if fault, ok := errors.AsType[*canon.Error](subset.Check(schema)); ok {
			got = fault.Pointer
		}
		if got != want {
			t.Errorf("Check(%s) = %q, want %q", text, got, want)
		}
	}
}

func ExampleCheck() {
	schema, _ := canon.Decode([]byte(`{"items": {"maxLength": -1}}`))
	fmt.Println(subset.Check(schema))
	// Output: at /items/maxLength: must be an integer from 0, not -1
}
