package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// jsonError explains text that is not valid JSON.
func jsonError(path string, data []byte) error {
	fault, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	line := 1 + bytes.Count(data[:max(fault.Offset-1, 0)], []byte("\n"))
	return fmt.Errorf("%s:%d: this is not valid JSON: %w", path, line, fault)
}

// syntaxError explains the YAML parser's error.
func syntaxError(path string, data []byte, err error) error {
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return jsonError(path, data)
	}
	place, line, text := path, 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(text, "line "); ok { // The library leaves out line 1, and has none for a control character.
		var number string
		number, text, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		place += ":" + number
	}
	return fmt.Errorf("%s: this is not valid YAML: %s (%s)", place, text, advice(data, line))
}

// advice names what came in with a paste, if there is any such thing at or next to
// the line. The parser's words do not show it, and most of it cannot be seen.
func advice(data []byte, near int) string {
	number := 0
	for line := range bytes.Lines(data) {
		indent := line[:len(line)-len(bytes.TrimLeft(line, " \t\u00a0"))]
		switch number++; {
		case number < near-1 || number > near+1:
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Sprintf("line %d is a Markdown fence: remove it", number)
		case bytes.ContainsRune(indent, '\u00a0') || bytes.Contains(line, []byte(":\u00a0")):
			return fmt.Sprintf("line %d has a no-break space: type a plain one", number)
		case bytes.ContainsRune(indent, '\t'):
			return fmt.Sprintf("line %d has a tab: indent with spaces", number)
		}
	}
	return `indent with spaces, and quote text that holds ": " or " #"`
}
