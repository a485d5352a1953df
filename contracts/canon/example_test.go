package canon_test

import (
	"fmt"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

func ExampleFormat() {
	text, err := canon.Format([]byte(`{"b": 1.0, "a": "café"}`))
	fmt.Println(string(text), err)
	// Output: {"a":"caf\u00e9","b":1.0} <nil>
}

func ExampleAppendReadable() {
	text, err := canon.AppendReadable([]byte("got "), []string{"café", "a < b"})
	fmt.Printf("%s, %v", text, err)
	// Output: got ["café","a < b"], <nil>
}

func ExampleClip() {
	fmt.Println(canon.Clip("café", 4, "…"), canon.Clip("café noir", 4, "…"))
	// Output: café café…
}
