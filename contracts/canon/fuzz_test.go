package canon_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// Decode reads what the standard library reads, apart from what it says that it refuses.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(` {"b":[1.0,-0,1e22,"\ud83d\ude42é\n"],"a":{"":null}} `))
	f.Add([]byte(`{"a":1,"\u0061":1e999}`))
	// The standard library replaces half of a pair, which Decode keeps.
	half := regexp.MustCompile(`(?i)\\ud[89a-f]`)
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := canon.Decode(data)
		if !json.Valid(data) || !utf8.Valid(data) {
			if err == nil {
				t.Fatalf("Decode() = %v, and it is not JSON", got)
			}
			return
		}
		if err != nil {
			if why := err.Error(); !strings.Contains(why, "repeated") && !strings.Contains(why, "large") && !strings.Contains(why, "256") {
				t.Fatal(err)
			}
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !half.Match(data) && !reflect.DeepEqual(got, want) {
			t.Fatalf("Decode() = %#v, want %#v, %v", got, want, err)
		}
		if object, ok := got.(map[string]any); ok {
			members := map[string]any{}
			for key, text := range canon.Members(data) {
				members[key], _ = canon.Decode(text)
			}
			if !reflect.DeepEqual(members, object) {
				t.Fatalf("Members() = %#v, want %#v", members, object)
			}
		}
	})
}
