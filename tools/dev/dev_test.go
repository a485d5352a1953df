package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// files maps a path to its content.
type files = map[string]string

// scratch makes a workspace with an empty package in each module, and then
// writes extra. Commands' output goes to the returned builder.
func scratch(t *testing.T, modules []string, extra files) (workspace, *strings.Builder) {
	t.Helper()
	all := files{"go.work": "go 1.26.0\n"}
	for _, dir := range modules {
		all["go.work"] += "use ./" + dir + "\n"
		all[dir+"/go.mod"] = "module " + prefix + dir + "\n\ngo 1.26.0\n"
		all[dir+"/p.go"] = source()
	}
	maps.Copy(all, extra)

	t.Setenv("GOPROXY", "off")
	t.Setenv("GOWORK", "")
	out := new(strings.Builder)
	w := workspace{shell{dir: t.TempDir(), out: out, log: out}}
	write(t, w, all)
	return w, out
}

func write(t *testing.T, w workspace, all files) {
	t.Helper()
	for name, content := range all {
		path := filepath.Join(w.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func source(imports ...string) string {
	var b strings.Builder
	b.WriteString("package p\n")
	for _, path := range imports {
		b.WriteString("\nimport _ \"" + path + "\"\n")
	}
	return b.String()
}

func testFile(body string) files {
	return files{"ports/p_test.go": "package p\nimport (\"os\"; \"testing\")\nvar _ = os.Args\nfunc TestP(t *testing.T) {" + body + "}"}
}

func TestEachStepFindsItsFault(t *testing.T) {
	undeclared := files{"domain/p.go": source(prefix + "ports")}
	for _, tc := range []struct {
		step  string
		fault files
		want  string
	}{
		{"fmt", files{"ports/p.go": "package   p\n"}, "p.go"},
		{"tidy", files{"ports/go.sum": "example.com/unused v1.0.0/go.mod h1:AAAA\n"}, "-example.com/unused"},
		{"vet", files{"ports/p.go": "package p\nfunc f(x int) { x = x }"}, "self-assignment"},
		{"modules", undeclared, "no required module provides"},
		{"test", testFile(`t.Error("planted")`), "planted"},
		{"race", testFile(`n, done := 0, make(chan int); go func() { n++; close(done) }(); n++; <-done`), "DATA RACE"},
		{"cross", files{"ports/p_windows.go": "package p\nvar _ = planted"}, "undefined: planted"},
		{"cross", files{"ports/p_darwin_test.go": "package p\nvar _ = planted"}, "undefined: planted"},
	} {
		t.Run(tc.step, func(t *testing.T) {
			w, out := scratch(t, []string{"ports", "domain"}, tc.fault)
			if cgo, _ := w.output(t.Context(), "go", "env", "CGO_ENABLED"); tc.step == "race" && cgo != "1\n" {
				t.Skip("the race detector needs a C compiler")
			}
			if err := w.check(t.Context(), []string{tc.step}); err == nil || !strings.Contains(out.String(), tc.want) {
				t.Errorf("check() = %v, want a failure with %q in:\n%s", err, tc.want, out)
			}
		})
	}
}

func TestCheckRefusesAnUnknownStep(t *testing.T) {
	if err := (workspace{}).check(t.Context(), []string{"fmt", "tests"}); !errors.Is(err, errUsage) {
		t.Errorf("check() = %v, want the usage", err)
	}
}

func TestTestsSeeOnlyTheirOwnVariables(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "dummy")
	t.Setenv("LLM_KIT_TEST_EXAMPLE", "kept")
	w, out := scratch(t, []string{"ports"}, testFile(`
		home, _ := os.UserHomeDir()
		t.Errorf("key=%q service=%q home=%s", os.Getenv("OPENAI_API_KEY"), os.Getenv("LLM_KIT_TEST_EXAMPLE"), home)`))
	want := `key="" service="kept" home=` + filepath.Join(os.TempDir(), "llm-kit-home-")
	if err := w.test(t.Context()); !strings.Contains(out.String(), want) {
		t.Errorf("test() = %v, want %s in:\n%s", err, want, out)
	}
}

func TestTidyFollowsImports(t *testing.T) {
	// The importer comes first, so that one pass is not enough.
	w, out := scratch(t, []string{"apps", "apps/kit", "domain", "ports"}, files{
		"apps/p.go":     source(prefix + "apps/kit"),
		"apps/kit/p.go": source(prefix + "ports"),
	})
	tidied := func() string {
		t.Helper()
		if err := errors.Join(w.tidy(t.Context()), w.check(t.Context(), []string{"tidy", "modules"})); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		goMod, err := os.ReadFile(filepath.Join(w.dir, "apps", "go.mod"))
		if err != nil {
			t.Fatal(err)
		}
		return string(goMod)
	}

	goMod := tidied()
	for text, want := range map[string]bool{"kit => ./kit": true, "ports => ../ports": true, "domain": false} {
		if strings.Contains(goMod, text) != want {
			t.Errorf("go.mod has %q: %t, want %t:\n%s", text, !want, want, goMod)
		}
	}

	write(t, w, files{"apps/kit/p.go": source()})
	if goMod := tidied(); strings.Contains(goMod, "ports") {
		t.Errorf("go.mod still names ports, which nothing imports:\n%s", goMod)
	}
}
