package modeldecl_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/modeldecl"
)

func TestForms(t *testing.T) {
	for _, c := range []struct{ value, plain, entries string }{
		{`"\t small\u001f"`, "[small]", "[{small }]"},
		{`["a","A"]`, "[a A]", "[{a } {A }]"},
		{`"a,b"`, "[a,b]", "[{a,b }]"},
		{`" "`, "fault -1", "fault -1"},
		{`[]`, "fault -1", "fault -1"},
		{`null`, "fault -1", "fault -1"},
		{`true`, "fault -1", "fault -1"},
		{`["a","b","a "]`, "fault 2", "fault 2"},
		{`["a",["b"]]`, "fault 1", "fault 1"},
		{`{"id":" a","effort":null}`, "fault -1", "[{a }]"},
		{`{"id":""}`, "fault -1", "fault 0"},
		{`["a",{"id":"b","effort":"high"}]`, "fault 1", "[{a } {b high}]"},
		{`["a",{"id":"a"}]`, "fault 1", "fault 1"},
		{`[{"id":"a","effort":""}]`, "fault 0", "fault 0"},
		{`[{"id":"a","effort":2}]`, "fault 0", "fault 0"},
		{`[{"effort":"max"}]`, "fault 0", "fault 0"},
		{`[{"id":"a","size":1}]`, "fault 0", "fault 0"},
	} {
		var v any
		if err := json.Unmarshal([]byte(c.value), &v); err != nil {
			t.Fatal(err)
		}
		if got := verdict(modeldecl.Parse(v)); got != c.plain {
			t.Errorf("Parse(%s) = %s, want %s", c.value, got, c.plain)
		}
		if got := verdict(modeldecl.ParseEntries(v)); got != c.entries {
			t.Errorf("ParseEntries(%s) = %s, want %s", c.value, got, c.entries)
		}
	}
}

func verdict(v any, err error) string {
	if e, ok := errors.AsType[*modeldecl.Error](err); ok {
		return fmt.Sprint("fault ", e.Index)
	}
	return fmt.Sprint(v)
}

func ExampleSplit() {
	fmt.Println(modeldecl.Split("small, large"))
	fmt.Println(modeldecl.Split("small,small"))
	// Output:
	// [small large] <nil>
	// [] invalid model list: entry 2: "small" is listed twice
}

func ExampleParseEntries() {
	fmt.Println(modeldecl.ParseEntries([]any{map[string]any{"id": "large", "effort": "high"}, "small"}))
	// Output: [{large high} {small }] <nil>
}

func ExampleIsCore() {
	fmt.Println(modeldecl.IsCore("sonnet"), modeldecl.IsCore("Sonnet"))
	// Output: true false
}
