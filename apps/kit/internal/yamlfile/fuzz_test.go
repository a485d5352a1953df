package yamlfile_test

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
)

// read returns a file's value by way of its JSON form, and whether it had no fault.
func read(t *testing.T, parse func(string, []byte) (*yamlfile.File, error), data []byte) (value any, ok bool) {
	t.Helper()
	file, err := parse("name", data)
	var text []byte
	if err == nil {
		text, err = file.Root.JSON(), file.Err()
	}
	if err != nil {
		if !strings.HasPrefix(err.Error(), "name") {
			t.Fatalf("the error names no file: %v", err)
		}
		return nil, false
	}
	if text != nil && !json.Valid(text) {
		t.Fatalf("JSON() = %s", text)
	}
	return decode(text), true
}

func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // No text is null.
	return value
}

// A value is the same once it has been written over its own file.
func FuzzYAML(f *testing.F) {
	f.Add([]byte("a: &x {b: [1, 1.10, 'no', ~]} # why\nc:\n  <<: *x\n  d: |\n    two\n    lines\n"))
	f.Add([]byte("a: &a [*a]\n"))
	f.Add([]byte(`["\n", "\n\nlate", "\t\nlate"]`))
	f.Add([]byte("- !!int '\"a\"'\n- 0x1F\n- 2024-02-29\n- \"\\x7f\\x85 \"\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		want, ok := read(t, yamlfile.Parse, data)
		if !ok {
			return
		}
		written, err := yamlfile.Render(want, data)
		if got, _ := read(t, yamlfile.Parse, written); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%#v is written as %q, which reads as %#v, %v", want, written, got, err)
		}
	})
}

// JSON reads as the standard library reads it, whether or not the file may be YAML.
func FuzzJSON(f *testing.F) {
	f.Add([]byte("{\"a\": [1.0, 1e2, null, \"\\ud83d\\ude42 \\/\"],\n\t\"<<\": {\"b\": true}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, ok := read(t, yamlfile.ParseJSON, data)
		if !ok || !utf8.Valid(data) || bytes.HasPrefix(data, []byte("\ufeff")) {
			return
		}
		if want := decode(data); !json.Valid(data) || !reflect.DeepEqual(got, want) {
			t.Fatalf("value = %#v, want %#v", got, want)
		}
		if asYAML, _ := read(t, yamlfile.Parse, data); !reflect.DeepEqual(asYAML, got) {
			t.Fatalf("as YAML it is %#v, want %#v", asYAML, got)
		}
	})
}

// A length of time is what Go reads or else a plain number of seconds or days, and nothing in between.
func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"90", "1.5", "2m", "30d", "1h30", "5n", "-1", "1µ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := yamlfile.ParseDuration(text)
		if err != nil {
			return
		}
		want, err := time.ParseDuration(text)
		if err != nil {
			number, unit := text, time.Second
			if days, ok := strings.CutSuffix(text, "d"); ok {
				number, unit = days, 24*time.Hour
			}
			n, _ := strconv.ParseFloat(number, 64)
			want = time.Duration(min(n*float64(unit), math.MaxInt64-1024))
		}
		if got <= 0 || (got-want).Abs() > 24+got/1e9 {
			t.Fatalf("ParseDuration() = %v, want %v", got, want)
		}
	})
}
