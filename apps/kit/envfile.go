package kit

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

// maxKeyFile limits a file that holds keys.
const maxKeyFile = 1 << 20

// envFile is a .env file, kept line by line so that a change spares the rest.
// Values are literal. Were $NAME expanded, a project's file could send one
// service's key to another.
type envFile []envLine

// envLine has no name if it is blank or a comment.
type envLine struct{ text, name, value string }

// readEnvFile takes a missing file for an empty one.
func readEnvFile(path string) (envFile, error) {
	data, err := textfile.ReadFile(path, maxKeyFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var file envFile
	for text := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		line, ok := parseEnvLine(strings.TrimSuffix(text, "\n"))
		if !ok { // The line is not quoted, since it may hold a key.
			return nil, fmt.Errorf("%s:%d: each line must be NAME=value, a # comment or empty", path, len(file)+1)
		}
		file = append(file, line)
	}
	return file, nil
}

func parseEnvLine(text string) (envLine, bool) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" || trimmed[0] == '#' {
		return envLine{text: text}, true
	}
	name, value, ok := strings.Cut(strings.TrimPrefix(trimmed, "export "), "=")
	name = strings.TrimSpace(name)
	if quoted := strings.TrimSpace(value); strings.IndexAny(quoted, `"'`) == 0 {
		value, _, ok = strings.Cut(quoted[1:], quoted[:1])
	} else {
		value, _, _ = strings.Cut(strings.ReplaceAll(value, "\t", " "), " #")
	}
	return envLine{text, name, strings.TrimSpace(value)}, ok && name != "" && !strings.ContainsAny(name, " \t")
}

func (f envFile) get(name string) string {
	for _, line := range slices.Backward(f) {
		if line.name == name {
			return line.value
		}
	}
	return ""
}

func (f envFile) without(name string) envFile {
	return slices.DeleteFunc(slices.Clone(f), func(line envLine) bool { return line.name == name })
}

// with quotes the value, so that a shell that sources the file reads the same.
func (f envFile) with(name, value string) (envFile, error) {
	if strings.Contains(value, "'") {
		return nil, errors.New("a key with a ' in it cannot go in a .env file: use a keychain: reference, or key_file")
	}
	return append(f.without(name), envLine{name + "='" + value + "'", name, value}), nil
}

func (f envFile) bytes() []byte {
	var data []byte
	for _, line := range f {
		data = append(data, line.text+"\n"...)
	}
	return data
}
