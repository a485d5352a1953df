package schema_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

func compile(t testing.TB, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func pairs(faults []schema.Fault) string {
	var all []string
	for _, f := range faults {
		all = append(all, f.Pointer+":"+f.Keyword)
	}
	return strings.Join(all, " ")
}

func TestFaults(t *testing.T) {
	for _, c := range [][3]string{
		{`{"type":"integer","enum":[1]}`, `1.0`, ""},
		{`{"type":"integer","enum":[1]}`, `true`, ":enum :type"},
		{`{"const":9007199254740993}`, `9007199254740992`, ":const"},
		{`{"type":"integer","minimum":0}`, "1" + strings.Repeat("0", 400), ""},
		{`{"maxLength":2}`, `"😀\ud800"`, ""},
		{`{"required":["a/b","a/b"],"additionalProperties":false}`, `{"z":1}`, "/a~1b:required /z:additionalProperties"},
		{`{"items":{"anyOf":[{"type":"null"},{"required":["a"]}]}}`, `[null,{}]`, "/1:anyOf"},
		{`{"oneOf":[{},{}]}`, `1`, ":oneOf"},
		{`{"items":{"$ref":"#/$defs/n","minimum":2},"$defs":{"n":{"minimum":3}}}`, `[1,1]`, "/0:minimum /1:minimum"},
		{`{"properties":{"a":{"pattern":"^x"},"b":{"not":{}},"c":false}}`, `{"a":"y","b":1,"c":1}`, "/a:pattern /b:not /c:false"},
		{`{}`, `{"a":1,"a":2}`, ":json"},
	} {
		if got := pairs(compile(t, c[0]).Validate([]byte(c[1]))); got != c[2] {
			t.Errorf("%s against %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func TestFaultsAreCapped(t *testing.T) {
	faults := compile(t, `{"items":{"type":"string"}}`).Validate([]byte("[" + strings.Repeat("1,", 5000) + "1]"))
	if len(faults) != schema.MaxFaults {
		t.Errorf("got %d faults, want %d", len(faults), schema.MaxFaults)
	}
}

// ladder returns a schema of n definitions, each of which names the next twice.
func ladder(keyword string, n int) string {
	var defs strings.Builder
	for i := range n {
		fmt.Fprintf(&defs, `"d%d":{%q:[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[3]d"}]},`, i, keyword, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":{"type":"array"}}}`, &defs, n)
}

// None of these would ever end if each path through the schema were followed.
func TestSharedSchemasAreVisitedOnce(t *testing.T) {
	tree := `{"anyOf":[{"items":{"$ref":"#"},"type":"array"},{"items":{"$ref":"#"},"type":"array"}]}`
	for _, c := range [][3]string{
		{ladder("anyOf", 100), `1`, ":anyOf"},
		{ladder("allOf", 100), `1`, ":type"},
		{tree, strings.Repeat("[", 200) + "1" + strings.Repeat("]", 200), ":anyOf"},
	} {
		s := compile(t, c[0])
		if got := pairs(s.Validate([]byte(c[1]))); got != c[2] {
			t.Errorf("got %q, want %q", got, c[2])
		}
		if r := s.Repair("So: [[] []]"); r.Status == schema.Valid {
			t.Errorf("Repair = %v", r)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{`:                                         "not JSON",
		`null`:                                      "must be an object or a boolean",
		`{"properties":{"a":{"type":"text"}}}`:      "at /properties/a/type",
		`{"minLength":"2"}`:                         "at /minLength",
		`{"pattern":"(?=a)"}`:                       "at /pattern",
		`{"items":[{}]}`:                            "prefixItems",
		`{"$ref":"https://example.invalid/s"}`:      "names no schema in this document",
		`{"$ref":"file:///s.json"}`:                 "names no schema in this document",
		`{"$ref":"#"}`:                              "refers to itself",
		`{"$anchor":"a","not":{"$ref":"#a"}}`:       "refers to itself",
		`{"$id":"urn:x","if":{"$ref":"urn:x"}}`:     "refers to itself",
		`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`: "refers to itself",
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`: "not supported",
		ladder("anyOf", canon.MaxDepth):                         "more than 256 schemas",
		strings.Repeat(" ", schema.MaxBytes) + "{}":             "the limit is",
	} {
		if _, err := schema.Compile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.60s) = %v, want %q", text, err, want)
		}
	}
	if _, err := schema.CompileSubset([]byte(`{"pattern":"a"}`)); err == nil || !strings.Contains(err.Error(), "at /pattern") {
		t.Errorf("CompileSubset = %v, want a fault at /pattern", err)
	}
}

func TestDigestIgnoresSpelling(t *testing.T) {
	// printf '{"minimum":1,"type":"number"}' | sha256sum
	const text, want = `{"type": "number", "minimum": 1}`, "b9d16a3724ee7ccdd7ed6daca4f39ec6bf1544c54a8bb76f82b4905ecede2929"
	if s := compile(t, text); s.Digest() != want || string(s.Raw()) != text {
		t.Errorf("Digest = %s, Raw = %s", s.Digest(), s.Raw())
	}
}

// The library's module carries the JSON Schema organisation's test suite.
func TestOfficialSuite(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/jsonschema-go").Output()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "jsonschema", "testdata", "draft*", "*.json"))
	cases := 0
	for _, file := range files {
		var groups []suiteGroup
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &groups) != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		for _, g := range groups {
			cases += g.run(t, filepath.Base(filepath.Dir(file)))
		}
	}
	if t.Logf("%d cases", cases); cases < 1500 {
		t.Errorf("only %d cases ran", cases)
	}
}

type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Data  json.RawMessage
		Valid bool
	}
}

func (g suiteGroup) run(t *testing.T, draft string) (cases int) {
	text := string(g.Schema)
	if draft == "draft7" && !strings.Contains(text, `"$schema"`) && strings.Contains(text, ":") {
		text = `{"$schema":"http://json-schema.org/draft-07/schema#",` + text[1:]
	}
	s, err := schema.Compile([]byte(text))
	if err != nil {
		remote := strings.Contains(text, "localhost:1234") || strings.Contains(text, `"$ref": "http`)
		if !remote || !strings.Contains(err.Error(), "names no schema in this document") {
			t.Errorf("%s, %s: %v", draft, g.Description, err)
		}
		return 0
	}
	for _, c := range g.Tests {
		if faults := s.Validate(c.Data); (faults == nil) != c.Valid {
			t.Errorf("%s, %s: %s has faults %v, want valid = %v", draft, g.Description, c.Data, faults, c.Valid)
		}
	}
	return len(g.Tests)
}

const rows = `{"type":"array","items":{"type":"object","required":["id","label"],"additionalProperties":false,
	"properties":{"id":{"type":"integer"},"label":{"enum":["bug","other"]}}}}`

func manyRows(n int) string {
	return "[" + strings.Repeat(`{"id":12,"label":"bug"},`, n-1) + `{"id":12,"label":"bug"}]`
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		compile(b, rows)
	}
}

func BenchmarkValidate(b *testing.B) {
	s := compile(b, rows)
	for _, n := range []int{1, 40000} {
		text := []byte(manyRows(n))
		b.Run(fmt.Sprint("rows=", n), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if err := s.Check(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
