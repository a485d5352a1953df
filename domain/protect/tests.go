package protect

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// isTest reports whether a path is, by the usual conventions, a test or its data.
func isTest(name string) bool {
	dir, base := path.Split(name)
	for part := range strings.SplitSeq(strings.ToLower(dir), "/") {
		switch part {
		case "test", "tests", "testdata", "spec", "__tests__", "__snapshots__", "__mocks__":
			return true
		}
	}
	stem := strings.TrimSuffix(base, path.Ext(base))
	lower := strings.ToLower(stem)
	return lower == "test" || lower == "tests" || hasAny(strings.HasPrefix, lower, "test_", "test-") ||
		hasAny(strings.HasSuffix, lower, "_test", "-test", ".test", "_tests", "_spec", ".spec") ||
		hasAny(strings.HasSuffix, stem, "Test", "Tests", "Spec")
}

// isRunnerConfig reports whether a file can choose which tests run just by being there.
func isRunnerConfig(name string) bool {
	return hasAny(strings.HasPrefix, path.Base(name), "conftest.py", "pytest.ini", ".pytest.ini", "tox.ini", "sitecustomize.py",
		"jest.config.", "vitest.config.", ".mocharc", "playwright.config.", ".rspec", "phpunit.xml")
}

// takesOverTests reports whether a Go test file decides if the rest of its package's tests run.
func takesOverTests(name string, read Source) bool {
	if !strings.HasSuffix(name, "_test.go") {
		return false
	}
	content, _ := read(name)
	return strings.Contains(strings.Join(strings.Fields(string(content)), ""), "funcTestMain(")
}

func hasAny(has func(s, part string) bool, s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return has(s, part) })
}

// How the common frameworks start a test, and switch tests off.
var (
	testMarks = []string{
		"func Test", "func Fuzz", "func Example", "def test", "async def test", "it(", "it '", `it "`, "test(", "test '", `test "`,
		"#[test]", "#[tokio::test", "@Test", "@test ", "[Fact", "[Test", "TEST(", "TEST_F(", "public function test",
	}
	skipMarks = []string{
		".Skip(", ".Skipf(", ".SkipNow(", "func TestMain(", "//go:build", ".skip(", ".skipTest(", ".todo(", ".only(", "skip: true",
		"mark.skip", "mark.xfail", "unittest.skip", "expectedFailure", " xit(", " xdescribe(", " xtest(", " xit ",
		"#[ignore", "@Disabled", "@Ignore", "[Ignore", "Skip = ", "GTEST_SKIP", "markTestSkipped",
	}
)

// maxInspected bounds the files that Flags reads.
const maxInspected = 200

// Flags returns what a reviewer should know about the changes: tests that were
// deleted or skipped, and files that may hold secrets. It goes by how they are spelt.
func Flags(changes []workspace.Change, before, after Source) (flags []string) {
	inspected := 0
	for _, c := range changes {
		switch kind := workspace.Sensitive(c.Path); {
		case kind != "" && c.Status == workspace.Added:
			flags = append(flags, fmt.Sprintf("%s was added, and is %s", c.Path, kind))
		case c.Status == workspace.Deleted && isTest(c.Path):
			flags = append(flags, c.Path+" was deleted")
		case c.Binary || !isTest(c.Path) && path.Ext(c.Path) != ".rs": // Rust keeps tests beside the code.
		case inspected == maxInspected:
			return append(flags, fmt.Sprintf("more than %d test files changed, and the rest were not inspected", maxInspected))
		default:
			inspected++
			testsBefore, skipsBefore := countMarks(c.Path, before)
			tests, skips := countMarks(c.Path, after)
			if tests < testsBefore {
				flags = append(flags, fmt.Sprintf("%s has fewer tests: %d, from %d", c.Path, tests, testsBefore))
			}
			if skips > skipsBefore {
				flags = append(flags, c.Path+" has a new way to skip tests")
			}
		}
	}
	return flags
}

func countMarks(name string, read Source) (tests, skips int) {
	content, _ := read(name)
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		if hasAny(strings.HasPrefix, line, testMarks...) {
			tests++
		}
		if hasAny(strings.Contains, " "+line, skipMarks...) {
			skips++
		}
	}
	return tests, skips
}
