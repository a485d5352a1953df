package main

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// A depguard rule whose file pattern matches nothing passes in silence, so each
// rule is shown an import that it must refuse.
func TestLintHoldsTheImportDirection(t *testing.T) {
	testenv.Need(t, "LLM_KIT_TEST_GOLANGCI_LINT", "golangci-lint")
	config, err := os.ReadFile("../golangci.yml")
	if err != nil {
		t.Fatal(err)
	}
	const fx, library = "go.uber.org/fx", "gopkg.in/yaml.v3"
	cases := []struct {
		module, file, imports string
		refused               bool
	}{
		{"contracts", "p.go", "encoding/json", false},
		{"contracts", "p.go", library, true},
		{"contracts", "p.go", prefix + "ports", true},
		{"ports", "p.go", prefix + "contracts", false},
		{"ports", "p.go", prefix + "domain", true},
		{"domain", "p.go", prefix + "ports", false},
		{"domain", "p_test.go", prefix + "adapters", true},
		{"domain", "p.go", fx, true},
		{"domain", "p.go", "net/url", false},
		{"domain", "p.go", "net/http", true},
		{"domain", "p.go", "os", true},
		{"domain", "p.go", "os/exec", true},
		{"domain", "p_test.go", "os", false},
		{"adapters", "p.go", "os/exec", false},
		{"adapters", "p.go", library, true},
		{"adapters", "p.go", prefix + "adapters/openai", true},
		{"adapters/openai", "p.go", library, false},
		{"adapters/openai", "p.go", prefix + "adapters", false},
		{"adapters/openai", "p.go", prefix + "domain", true},
		{"adapters/openai", "p.go", prefix + "apps", true},
		{"adapters/openai", "p.go", fx, true},
		{"apps", "p.go", fx, false},
		{"apps", "p_test.go", prefix + "tools", true},
		{"apps/kit", "p.go", fx, true},
	}

	tree := files{
		"tools/golangci.yml": string(config),
		"fx/go.mod":          "module " + fx + "\ngo 1.26.0\n",
		"library/go.mod":     "module " + library + "\ngo 1.26.0\n",
	}
	dir := func(i int) string { return fmt.Sprint("case", i) }
	for i, tc := range cases {
		tree[path.Join(tc.module, dir(i), tc.file)] = source(tc.imports)
	}
	w, out := scratch(t, []string{"contracts", "ports", "domain", "adapters", "adapters/openai", "apps", "apps/kit", "tools", "fx", "library"}, tree)
	if err := w.run(t.Context(), "git", "init", "--quiet"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOLANGCI_LINT_CACHE", t.TempDir())

	if err := w.lint(t.Context()); err == nil {
		t.Error("lint() passed")
	}
	for i, tc := range cases {
		if refused := regexp.MustCompile(dir(i) + `\b.*\(depguard\)`).MatchString(out.String()); refused != tc.refused {
			t.Errorf("%s/%s imports %s: refused = %t, want %t", tc.module, tc.file, tc.imports, refused, tc.refused)
		}
	}
	if t.Failed() {
		t.Log(out)
	}
}
