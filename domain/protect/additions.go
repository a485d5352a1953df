package protect

import (
	"path"
	"slices"
	"strings"
)

// onlyGainsTests reports whether a file has new tests, and is otherwise as it was
// but for imports. It goes by indentation, so where that misleads it says no.
func onlyGainsTests(name string, before, after Source) bool {
	if ext := path.Ext(name); ext != ".go" && ext != ".py" && !slices.Contains(scriptExts(), ext) {
		return false
	}
	_, skipsBefore := countMarks(name, before)
	_, skips := countMarks(name, after)
	oldLines, known := codeLines(name, before), map[string]bool{}
	for _, line := range oldLines {
		known[testName(line)] = true
	}
	was, now := outlineOf(oldLines, known), outlineOf(codeLines(name, after), known)
	for bound, source := range was.imports {
		if now.imports[bound] != source {
			return false
		}
	}
	return skips <= skipsBefore && now.gained && now.imports["*"] == was.imports["*"] && slices.Equal(was.rest, now.rest)
}

// codeLines leaves out blank lines. A string of several lines, in which all counts, stays on one.
func codeLines(name string, read Source) (lines []string) {
	content, _ := read(name)
	text := string(content)
	start, end, quotes := 0, 0, 0
	for line := range strings.Lines(text) {
		end, quotes = end+len(line), quotes+longQuotes(line)
		if quotes%2 == 1 && end < len(text) {
			continue
		}
		if line = strings.TrimRight(text[start:end], " \t\r\n"); line != "" {
			lines = append(lines, line)
		}
		start = end
	}
	return lines
}

// longQuotes counts the marks that start or end a string of several lines.
func longQuotes(text string) int {
	return strings.Count(text, "`") + strings.Count(text, `"""`) + strings.Count(text, "'''")
}

// outline is a test file taken apart.
type outline struct {
	// imports holds, for each imported name, all the places that it comes from.
	imports map[string]string
	// rest are the lines of everything but the imports and the new tests.
	rest   []string
	gained bool
}

func outlineOf(lines []string, known map[string]bool) outline {
	o := outline{imports: map[string]string{}}
	for len(lines) > 0 {
		head := headOf(lines)
		end, name := blockEnd(lines, head), testName(lines[head])
		switch block := strings.Join(lines[head:end], "\n"); {
		case hasAny(strings.HasPrefix, block, "import ", "from ") && !strings.ContainsAny(strings.TrimSuffix(block, ";"), ";="):
			o.noteImports(block)
			o.rest = append(o.rest, lines[:head]...)
		case name != "" && !known[name] && isClosed(strings.Join(lines[:end], "\n")):
			o.gained = true
		default:
			if name == "" || startsGroup(name) { // New tests may stand inside, as they may not in an old test.
				end = head + 1
			}
			o.rest = append(o.rest, lines[:end]...)
		}
		lines = lines[end:]
	}
	return o
}

// headOf returns the line at which the first statement starts, past its comments and decorators.
func headOf(lines []string) (head int) {
	for head < len(lines) {
		switch text := strings.TrimSpace(lines[head]); {
		case hasAny(strings.HasPrefix, text, "//", "#"):
			head++
		case strings.HasPrefix(text, "@"):
			head = blockEnd(lines, head)
		default:
			return head
		}
	}
	return len(lines) - 1
}

// blockEnd returns the first line after the statement that starts at a line.
func blockEnd(lines []string, start int) int {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	depth, end := indent(lines[start]), start+1
	for ; end < len(lines); end++ {
		if n := indent(lines[end]); n < depth || n == depth && !strings.ContainsAny(lines[end][n:n+1], ")]}") {
			break
		}
	}
	return end
}

// testName returns what tells the test or group that a line starts from the others, or "".
func testName(line string) string {
	line = strings.TrimPrefix(strings.TrimSpace(line), "async ")
	if !hasAny(strings.HasPrefix, line, testMarks...) && !startsGroup(line) {
		return ""
	}
	// In Python, a second definition of a name replaces the first.
	if i := strings.IndexAny(line, "(:["); i > 0 && hasAny(strings.HasPrefix, line, "def ", "class ", "func ") {
		return strings.TrimSpace(line[:i])
	}
	return line
}

func startsGroup(line string) bool {
	return hasAny(strings.HasPrefix, line, "class Test", "describe(")
}

// isClosed reports whether a block leaves nothing open that could swallow the tests below it.
func isClosed(block string) bool {
	count := func(mark string) int { return strings.Count(block, mark) }
	return count("{") == count("}") && count("/*") == count("*/") && longQuotes(block)%2 == 0
}

func (o *outline) noteImports(statement string) {
	names, source, _ := strings.Cut(strings.TrimPrefix(strings.TrimSuffix(statement, ";"), "import "), " from ")
	if inPython, ok := strings.CutPrefix(statement, "from "); ok {
		source, names, _ = strings.Cut(inPython, " import ")
	}
	for item := range strings.FieldsFuncSeq(names, func(r rune) bool { return strings.ContainsRune(",(){}\n", r) }) {
		if words := strings.Fields(item); len(words) > 0 {
			o.imports[words[len(words)-1]] += source + " " + strings.Join(words, " ") + "\n"
		}
	}
}
