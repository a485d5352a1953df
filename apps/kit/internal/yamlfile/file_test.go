package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
)

// aliases returns a small file in which each of n values uses the one before it nine times.
func aliases(n int) string {
	var b strings.Builder
	b.WriteString("a0: &a0 " + strings.Repeat("x", 1<<16) + "\n")
	for i := range n {
		fmt.Fprintf(&b, "a%d: &a%[1]d {<<: {k: [%s]}}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return b.String()
}

func TestFaultsNameTheirCause(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, tc := range []struct{ name, text, want string }{
		{"f.yaml", "```yaml\na: 1\n```\n", "line 1 is a Markdown fence"},
		{"f.yaml", "a:\u00a01\nb: 2\n", "line 1 has a no-break space"},
		{"f.yaml", "a:\n\tb: 2\n", "line 2 has a tab"},
		{"f.yaml", "a: 1\nb: caf\xe9\n", "f.yaml:2: this is not UTF-8"},
		{"f.yaml", "enum: [0, 0.5, '007']\nzip: 01234\n", "f.yaml:2: 01234 starts with a zero"},
		{"f.json", "// Note\n{\n\"a\": 1}", "f.json:1: this is not valid JSON"},
		{"f.yaml", nested(100), "<nil>"},
		{"f.yaml", nested(101), "more than 100 deep"},
		{"f.yaml", "a: &a [*a]", "more than 100 deep"},
		{"f.yaml", "a: &a " + nested(99) + "\nb: [*a]", "f.yaml:2: values nest more than 100 deep"},
		{"f.yaml", "a: [" + strings.Repeat("1,", 8_000_000), "over the limit of 8000000"},
		{"f.yaml", aliases(1), "<nil>"},
		{"f.yaml", aliases(20), "with its aliases followed, the file is over the limit"},
	} {
		file, err := yamlfile.Parse(tc.name, []byte(tc.text))
		if err == nil {
			file.Root.JSON()
			err = file.Err()
		}
		if !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%.40q: error = %v, want %q", tc.text, err, tc.want)
		}
	}
}
