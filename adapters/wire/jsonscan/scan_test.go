package jsonscan

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// The standard library is the judge of what is JSON.
func TestAgreesWithTheStandardLibrary(t *testing.T) {
	const sample = ` {"model":"m","n":-1.5e+3,"z":0,"a":[true,false,null,{},[],{"k":"a long \"text\"\n é \u00e9 of words"}],"\u0074":"é"} `
	const noise = "\"\\{}[],:0-+.eEu tn\x00\x1f\x7f\x80\xa2\xdc/#!]"
	random, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		data := []byte(sample)
		for range random.IntN(3) {
			at := random.IntN(len(data))
			switch random.IntN(4) {
			case 0:
				data = append(data[:at], data[at+1:]...)
			case 1:
				data = data[:at]
			default:
				data[at] = noise[random.IntN(len(noise))]
			}
			data = append(data, ' ')
		}
		members, err := Object(nil, data, nil)
		if want := json.Valid(data) && bytes.TrimSpace(data)[0] == '{'; (err == nil) != want {
			t.Fatalf("Object(%q) = %v, and valid is %t", data, err, want)
		}
		if err == nil {
			valid++
			var got, want bytes.Buffer
			if _, _ = json.Compact(&got, members.Append(nil, nil)), json.Compact(&want, data); got.String() != want.String() {
				t.Fatalf("%q came back as %q", data, &got)
			}
		}
	}
	if valid < 1000 || valid > 49_000 {
		t.Fatalf("%d texts were valid, so one side is hardly tested", valid)
	}
}

func TestDepthIsLimited(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if _, err := Array(nested(MaxDepth)); err != nil {
		t.Error(err)
	}
	if _, err := Array(nested(MaxDepth + 1)); err == nil || !strings.Contains(err.Error(), "256 levels at byte 256") {
		t.Errorf("one level more: %v", err)
	}
}

func TestEditsLeaveTheRestAlone(t *testing.T) {
	members, err := Object(nil, []byte(`{"mod\u0065l":"a","x" : [1.0, "\u00e9"],"user":"u"}`), nil)
	got := members.Append(nil, []Edit{{"model", []byte(`"b"`)}, {"user", nil}, {"model", []byte(`"c"`)}})
	if want := `{"model":"b","x" : [1.0, "\u00e9"]}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
