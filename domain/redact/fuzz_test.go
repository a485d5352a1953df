package redact_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/redact"
)

// JSON stays JSON, and a known key is gone from it however it was spelt.
func FuzzValue(f *testing.F) {
	const key = "resolved-0123456789"
	f.Add(`{"a":["x resolved\u002d0123456789"],"resolved-0123456789":{"password":1}}`)
	f.Add(`{"a":"resolved\u002d0123456789","a":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			return
		}
		r := redact.New()
		r.Add(key)
		masked, err := json.Marshal(r.Value(json.RawMessage(text)))
		if err != nil {
			t.Fatal(err)
		}
		tokens := json.NewDecoder(strings.NewReader(string(masked)))
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			if s, _ := token.(string); strings.Contains(s, key) {
				t.Fatalf("the key is still in %s", masked)
			}
		}
	})
}
