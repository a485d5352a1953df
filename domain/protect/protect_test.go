package protect

import (
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

type files map[string]string

func (f files) read(name string) ([]byte, bool) {
	content, ok := f[name]
	return []byte(content), ok
}

func TestRuns(t *testing.T) {
	repo := files{
		"check.sh":            "#!/bin/sh\n# sh ci/unused.sh\n. ./ci/lib.sh\ntest \"$(sh add.sh 1 2)\" = 3\npython3 calc.py\n",
		"run.sh":              "exit 1\n",
		"link":                "run.sh",
		"ci/lib.sh":           "x=1\n",
		"ci/unused.sh":        "x=1\n",
		"ci/loop.sh":          "sh \"$(dirname \"$0\")/lib.sh\" && sh ci/loop.sh\n",
		"add.sh":              "echo 0\n",
		"calc.py":             "print(0)\n",
		"CHANGELOG.md":        "none\n",
		"Makefile":            "include rules.mk\ntest:\n\t@./scripts/verify.py\n",
		"rules.mk":            "X = 1\n",
		"scripts/verify.py":   "pass\n",
		"web/package.json":    `{"scripts": {"pretest": "node lint.js", "test": "npm run unit", "unit": "node test.js && node app.js", "other": "node check.js"}}`,
		"web/test.js":         "0\n",
		"web/lint.js":         "0\n",
		"web/check.js":        "0\n",
		"web/app.js":          "0\n",
		"tests/test_calc.py":  "pass\n",
		"other/only-this.txt": "test:\n",
	}
	const npm = "web/.npmrc web/lint.js web/package.json web/test.js"
	for _, tc := range []struct{ dir, command, want string }{
		{".", "sh|check.sh", "check.sh ci/lib.sh"},
		{".", "./run.sh", "run.sh"},
		{".", "./link", "link run.sh"},
		{"web", "bash|-eu|../run.sh", "run.sh"},
		{".", "timeout|60|env|CI=1|python3.12|-u|calc.py", "calc.py"},
		{".", "sh|-ec|./run.sh && cd web && npm test", "run.sh " + npm},
		{".", "sh|-c|test $(sh add.sh 1 2) = 3", ""},
		{".", "sh|ci/loop.sh", "ci/lib.sh ci/loop.sh"},
		{".", "grep|-q|1.2|CHANGELOG.md", ""},
		{".", "python|-m|doctest|calc.py", ""},
		{".", "python|-m|pytest|tests/test_calc.py", "pytest.py pytest/__init__.py tests/test_calc.py"},
		{"web", "python3|-m|unittest", "web/unittest.py web/unittest/__init__.py"},
		{".", "sh|/elsewhere/check.sh", ""},
		{".", "make|test", "GNUmakefile Makefile makefile rules.mk scripts/verify.py"},
		{".", "make|-C|other|--file=only-this.txt", "other/only-this.txt"},
		{"web", "npm|test", npm},
		{"web/src", "yarn|test", "web/.npmrc web/lint.js web/package.json web/src/.npmrc web/src/package.json web/test.js"},
	} {
		if got := strings.Join(Runs(strings.Split(tc.command, "|"), tc.dir, repo.read), " "); got != tc.want {
			t.Errorf("%s in %s runs %q, want %q", tc.command, tc.dir, got, tc.want)
		}
	}
}

func TestViolations(t *testing.T) {
	before := files{"package.json": `{"scripts": {"test": "jest"}}`, "b/package.json": `{"scripts": {"test": "jest"}}`}
	after := files{"package.json": `{"dependencies": {"x": "1"}, "scripts": {"test":"jest"}}`, "b/package.json": `{"scripts": {"test": "true"}}`}
	after["a/new_test.go"] = "package a\n\nfunc TestMainMenu(t *testing.T) {}\n"
	after["a/main_test.go"] = "package a\n\nfunc  TestMain (*testing.M) {}\n"
	after["b/free_test.go"] = after["a/main_test.go"]
	rules := Rules{
		Runs: []string{"check.sh", "GNUmakefile", "package.json", "b/package.json"}, Tests: true, Dir: "[app]",
		Globs: []string{"golden/**", "*.lock", "/.github", "!free_test.go"},
	}
	for _, tc := range []struct {
		path   string
		status workspace.Status
		want   bool
	}{
		{"check.sh", workspace.Modified, true}, {"check.sh", workspace.Deleted, true}, {"GNUmakefile", workspace.Added, true},
		{"package.json", workspace.Modified, false}, {"b/package.json", workspace.Modified, true},
		{"a/calc.go", workspace.Modified, false}, {"latest.go", workspace.Modified, false}, {"contest/a.go", workspace.Modified, false},
		{"a/calc_test.go", workspace.Modified, true}, {"a/calc_test.go", workspace.Deleted, true}, {"a/new_test.go", workspace.Added, false},
		{"a/testdata/want.txt", workspace.Modified, true}, {"src/CalcTest.java", workspace.Modified, true}, {"a.spec.ts", workspace.Modified, true},
		{"a/main_test.go", workspace.Added, true}, {"b/free_test.go", workspace.Added, false},
		{"tests/conftest.py", workspace.Added, true}, {"a/free_test.go", workspace.Modified, false},
		{"[app]/golden/a/b.txt", workspace.Modified, true}, {"[app]/golden/new.txt", workspace.Added, true},
		{"[app]/golden/new_test.go", workspace.Added, false}, {"[app]/golden/conftest.py", workspace.Added, true}, {"golden/b.txt", workspace.Modified, false},
		{"deep/er/yarn.lock", workspace.Modified, true}, {".github/workflows/ci.yml", workspace.Added, true},
	} {
		got := rules.Violations([]workspace.Change{{Path: tc.path, Status: tc.status}}, before.read, after.read)
		if len(got) > 0 != tc.want {
			t.Errorf("%s %s: violations = %q", tc.path, tc.status, got)
		}
	}
	if got := rules.Unmatched([]string{"a.lock", ".github/x", "free_test.go"}); !slices.Equal(got, []string{"golden/**"}) {
		t.Errorf("Unmatched() = %q", got)
	}
}

func TestSeal(t *testing.T) {
	rules := Rules{Runs: []string{"GNUmakefile", "Makefile", "check.sh"}, Globs: []string{"*.txt"}, Dir: "."}
	before := files{"Makefile": "a", "check.sh": "a", "want.txt": "a", "gone.txt": "a", "main.c": "a"}
	after := files{"GNUmakefile": "b", "Makefile": "a", "check.sh": "b", "want.txt": "a", "main.c": "b"}
	paths := []string{"want.txt", "gone.txt", "main.c"}
	got := rules.Broken(rules.Seal(paths, before.read), rules.Seal(paths, after.read))
	if want := []string{"GNUmakefile", "check.sh", "gone.txt"}; !slices.Equal(got, want) {
		t.Errorf("Broken() = %q, want %q", got, want)
	}
}

func TestFlags(t *testing.T) {
	before := files{"a_test.go": "func TestA() {}\nfunc TestB() {}\n", "b.test.js": "it('a')\n", "lib.rs": "#[test]\nfn a() {}\n", "more_test.go": "func TestA() {}\n"}
	after := files{
		"a_test.go": "func TestA() {}\n// func TestB() {}\n", "b.test.js": "it('a')\nit.only('b')\nprocess.exit(1)\n",
		"lib.rs": "#[test]\n#[ignore]\nfn a() {}\n", "more_test.go": "func TestA() {}\nfunc TestB() {}\n", "main.go": "r.Skip(1)\n",
	}
	changes := []workspace.Change{{Path: "tests/old.py", Status: workspace.Deleted}, {Path: "old.py", Status: workspace.Deleted}, {Path: ".env", Status: workspace.Added}}
	for _, name := range []string{"a_test.go", "b.test.js", "lib.rs", "more_test.go", "main.go"} {
		changes = append(changes, workspace.Change{Path: name, Status: workspace.Modified})
	}
	want := []string{
		"tests/old.py was deleted", ".env was added, and is an environment file", "a_test.go has fewer tests: 1, from 2",
		"b.test.js has a new way to skip tests", "lib.rs has a new way to skip tests",
	}
	if got := Flags(changes, before.read, after.read); !slices.Equal(got, want) {
		t.Errorf("Flags() = %q, want %q", got, want)
	}
}

func TestCheckGlob(t *testing.T) {
	for glob, valid := range map[string]bool{"a/**/*.go": true, "!x": true, "": false, "!": false, "a[": false, "*.{js,ts}": false} {
		if err := CheckGlob(glob); err == nil != valid {
			t.Errorf("CheckGlob(%q) = %v", glob, err)
		}
	}
}
