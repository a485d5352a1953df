package jsonscan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzObject(f *testing.F) {
	f.Add([]byte(` {"a":-1.5e+3,"\u0061":[true,null,{"k":"a long \"text\"\n é"}],"":{}} `))
	f.Fuzz(func(t *testing.T, data []byte) {
		var want map[string]json.RawMessage
		valid := json.Unmarshal(data, &want) == nil && want != nil
		members, err := Object(nil, data, nil)
		if err != nil && strings.Contains(err.Error(), "the limit") {
			return
		}
		if valid != (err == nil) {
			t.Fatalf("error = %v, and to the standard library valid is %t", err, valid)
		}
		if !valid || !utf8.Valid(data) {
			return
		}
		got := map[string]json.RawMessage{}
		for _, m := range members {
			got[string(m.Name)] = m.Value
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("members = %s, want %s", got, want)
		}
		want["a"], got = []byte("7"), nil
		if err := json.Unmarshal(members.Append(nil, []Edit{{"a", want["a"]}}), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("once edited %s, %v, want %s", got, err, want)
		}
	})
}

func FuzzQuote(f *testing.F) {
	f.Add("a \"b\" \\ \x00\n é \u2028 \xff")
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		quoted := Quote(nil, text)
		if err := json.Unmarshal(quoted, &got); err != nil || utf8.ValidString(text) && (got != text || !bytes.Equal(Text(quoted), []byte(text))) {
			t.Fatalf("Quote() = %s, which reads as %q, %v", quoted, got, err)
		}
	})
}
