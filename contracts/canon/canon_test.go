package canon_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestFormat(t *testing.T) {
	for text, want := range map[string]string{
		`[1, 1.0, 1e0, -0, -0.0, 1E2]`:           `[1,1.0,1.0,0,-0.0,100.0]`,
		`[1e15, 1e16, 0.0001, 0.00001, 1e-999]`:  `[1000000000000000.0,1e+16,0.0001,1e-05,0.0]`,
		`123456789012345678901234567890`:         `123456789012345678901234567890`,
		`"<&>\/\u00E9\u007f\u0008\u0001😀"`:       `"<&>/\u00e9\u007f\b\u0001\ud83d\ude00"`,
		`"\ud800 \udc00\ud800"`:                  `"\ud800 \udc00\ud800"`,
		`{"😀":1, "\uffff":2, "a":3, "B":{}}`:     `{"B":{},"a":3,"\uffff":2,"\ud83d\ude00":1}`,
		" \r\n" + nested(canon.MaxDepth) + "\t ": nested(canon.MaxDepth),
	} {
		if got, err := canon.Format([]byte(text)); string(got) != want {
			t.Errorf("Format(%s) = %s, %v, want %s", text, got, err, want)
		}
	}
}

func pointerOf(err error) string {
	if fault, ok := errors.AsType[*canon.Error](err); ok {
		return fault.Pointer
	}
	return fmt.Sprintf("no pointer in %v", err)
}

func TestDecodeRefuses(t *testing.T) {
	for text, pointer := range map[string]string{
		``: "", `1 2`: "", `01`: "", `1.`: "", `-`: "", `NaN`: "", `{"a":1,}`: "", `"\x"`: "", `"\u+123"`: "", `"a\`: "",
		"\"\n\"": "", "\"\xff\"": "", "\"\xed\xa0\x80\"": "", "\ufeff{}": "", "1\x00": "",
		`[1,]`:                       "/1",
		`{"a/b":[0,1e999]}`:          "/a~1b/1",
		`{"a":{"k":1,"\u006b":2}}`:   "/a/k",
		nested(canon.MaxDepth + 1):   strings.Repeat("/0", canon.MaxDepth),
		strings.Repeat("[", 1000000): strings.Repeat("/0", canon.MaxDepth),
	} {
		if _, err := canon.Decode([]byte(text)); pointerOf(err) != pointer {
			t.Errorf("Decode(%.40q) = %v, want a fault at %q", text, err, pointer)
		}
	}
}

func TestMarshalGoValues(t *testing.T) {
	type word string
	for _, c := range []struct {
		value any
		want  string
	}{
		{[]float64{2, 0.5}, `[2.0,0.5]`},
		{[]any{float32(0.1), uint64(math.MaxUint64), int8(-1), new(2.0), (*int)(nil)}, `[0.1,18446744073709551615,-1,2.0,null]`},
		{map[word][]word{"b": {"x"}, "a": nil}, `{"a":[],"b":["x"]}`},
		{map[string]any(nil), `{}`},
		{"a\xffb", `"a\ufffdb"`},
		{[]any{json.RawMessage(`{"b": 1.50, "a": "é"}`), json.RawMessage(nil)}, `[{"a":"\u00e9","b":1.5},null]`},
		{new(big.Int).Lsh(big.NewInt(1), 70), `1180591620717411303424`},
		{time.Unix(0, 0).UTC(), `"1970-01-01T00:00:00Z"`},
		{struct{ Z, A string }{"<", ""}, `{"A":"","Z":"<"}`},
	} {
		if got, err := canon.Marshal(c.value); string(got) != c.want {
			t.Errorf("Marshal(%#v) = %s, %v, want %s", c.value, got, err, c.want)
		}
	}
}

func TestMarshalRefuses(t *testing.T) {
	loop := map[string]any{}
	loop["x"] = loop
	var self any
	self = &self
	for name, v := range map[string]any{
		"NaN": math.NaN(), "infinity": float32(math.Inf(1)), "a function": func() {},
		"a bad number": json.Number("1x"), "an empty number": json.Number(""), "bad raw JSON": json.RawMessage(`{`),
		"a bad key": map[string]int{"\xff": 1}, "a map in itself": loop, "a pointer to itself": self,
		"raw JSON that ends up too deep": json.RawMessage(nested(canon.MaxDepth)),
	} {
		if _, err := canon.Marshal(map[string]any{"v": v}); !strings.HasPrefix(pointerOf(err), "/v") {
			t.Errorf("%s: got %v, want a fault under /v", name, err)
		}
	}
}

func TestLenAndCut(t *testing.T) {
	v, _ := canon.Decode([]byte(`"é\ud800😀x"`))
	s, _ := v.(string)
	if n, cut := canon.Len(s), canon.Cut(s, 3); n != 4 || cut+"x" != s {
		t.Errorf("Len = %d, Cut = %q, want 4 and all but the x", n, cut)
	}
}

// What Format takes is JSON, and what it gives is a fixed point.
func FuzzFormat(f *testing.F) {
	f.Add([]byte(`{"b":[1.0,-0,1e22,"\ud800é\n"],"a":null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for range canon.Members(data) {
			if !bytes.Contains(data, []byte(":")) {
				t.Fatalf("Members found one in %q", data)
			}
		}
		once, err := canon.Format(data)
		if err != nil {
			return
		}
		if twice, err := canon.Format(once); !json.Valid(data) || !bytes.Equal(once, twice) {
			t.Fatalf("%q gave %q, then %q, %v", data, once, twice, err)
		}
	})
}

func ExampleMarshal() {
	data, err := canon.Marshal(map[string]any{"tries": 2, "score": 2.0, "city": "Zürich"})
	fmt.Println(string(data), err)
	// Output: {"city":"Z\u00fcrich","score":2.0,"tries":2} <nil>
}

func ExampleDecode() {
	_, err := canon.Decode([]byte(`{"rows": [{"id": 1, "id": 2}]}`))
	fmt.Println(err)
	// Output: at /rows/0/id: the key is repeated
}
