package schema_test

import (
	"fmt"
	"log"

	"github.com/llm-kit-go/llm-kit/domain/schema"
)

func ExampleSchema_Validate() {
	s, err := schema.Compile([]byte(`{
		"type": "object",
		"required": ["label", "why"],
		"properties": {"label": {"enum": ["bug", "other"]}, "tags": {"items": {"type": "string"}}}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range s.Validate([]byte(`{"label": "Bug", "tags": ["ui", 7]}`)) {
		fmt.Println(f.Keyword+":", f.Message)
	}
	// Output:
	// enum: The value at /label must be one of ["bug","other"], but is "Bug".
	// type: The value at /tags/1 must be of type string, but is 7.
	// required: The value at /why is required, but is missing.
}

func ExampleFor() {
	type lookup struct {
		Key   string `json:"key" jsonschema:"ticket key"`
		Brief bool   `json:"brief,omitempty"`
	}
	s, err := schema.For[lookup]()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(s.Raw()))
	fmt.Println(s.Check([]byte(`{"key": "OPS-12", "full": true}`)))
	// Output:
	// {"type":"object","properties":{"key":{"type":"string","description":"ticket key"},"brief":{"type":"boolean"}},"required":["key"],"additionalProperties":false}
	// The value at /full is not allowed, since the schema has no such property.
}

func ExampleSchema_Repair() {
	s, err := schema.CompileSubset([]byte(`{"type": "object", "properties": {"tags": {"type": "array"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	r := s.Repair(`Here you are: {"tags": ["ui", "slow"}`)
	fmt.Println(r.Status, r.Text, r.Edits)
	fmt.Println(s.Repair(`{"tags": ["ui", "slow"]`).Status)
	// Output:
	// repaired {"tags": ["ui", "slow"]} [{strip leading 0} {insert ] 36}]
	// unrecoverable
}
