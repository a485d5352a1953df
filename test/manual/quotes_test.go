package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func isProgram(b block) bool { return strings.Contains("\n"+b.text, "\npackage main\n") }

// code returns the lines of Go that say something, without their spacing and comments.
func code(source string) (lines []string) {
	for line := range strings.Lines(source) {
		line, _, _ = strings.Cut(" "+strings.Join(strings.Fields(line), " "), " //")
		if line != "" && line != " " {
			lines = append(lines, line)
		}
	}
	return lines
}

// quotes reports whether source has all the lines, in order. Others may come between.
func quotes(lines, source []string) bool {
	for _, line := range source {
		if len(lines) > 0 && line == lines[0] {
			lines = lines[1:]
		}
	}
	return len(lines) == 0
}

func TestGoFragmentsAreQuotedFromTests(t *testing.T) {
	var sources [][]string
	must(0, filepath.WalkDir(inCheckout(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "testdata" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, "_test.go") {
			sources = append(sources, code(string(must(os.ReadFile(path)))))
		}
		return err
	}))
	found := func(text string) bool {
		lines := code(text)
		return slices.ContainsFunc(sources, func(source []string) bool { return quotes(lines, source) })
	}
	for _, p := range pages() {
		for _, b := range p.blocksOf("go") {
			if !isProgram(b) && !found(b.text) {
				t.Errorf("%s: no test has these lines: put them in an Example, or in test/manual/fragments_test.go", b)
			}
		}
	}
	if found("cfg, err := kit.LoadConfig(\"\")\nkit.Nope()") {
		t.Error("a line that no test has was found")
	}
}
