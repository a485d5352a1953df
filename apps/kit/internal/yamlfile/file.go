// Package yamlfile reads the YAML files that users write. It is strict, and each
// fault names its file and line. Reading goes on after a fault, with a zero value,
// so that one run reports them all.
package yamlfile

import (
	"encoding/json"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

const (
	// MaxBytes limits a file.
	MaxBytes = 64 << 20
	// maxExpanded limits what is read from a file once aliases are followed.
	maxExpanded = 4 * MaxBytes
	// nodeCost is what reading any value counts for, beside its text.
	nodeCost = 16
	// maxDepth limits nesting, and so also ends an alias that contains itself.
	maxDepth = 100
	// maxFaults is how many faults are listed.
	maxFaults = 20
)

// File is a file being read, and the faults found in it so far.
type File struct {
	Path string
	// Root is the whole document. It is absent in an empty file.
	Root Node
	// ListAll lifts the limit on how many faults are listed.
	ListAll bool

	faults   []fault
	expanded int
}

type fault struct {
	line int
	text string
}

// Read parses the file at path.
func Read(path string) (*File, error) {
	text, err := textfile.ReadFile(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// Parse parses data, naming it path in faults.
func Parse(path string, data []byte) (*File, error) {
	text, err := textfile.Read(bytes.NewReader(data), path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path string, data []byte) (*File, error) {
	if json.Valid(data) { // The YAML parser refuses some JSON, such as an escaped emoji.
		return fromJSON(path, data), nil
	}
	f := &File{Path: path}
	f.Root = Node{file: f, line: 1}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return f, nil
		} else if err != nil {
			return nil, syntaxError(path, err)
		}
		next := Node{file: f}.child("", doc.Content[0])
		if next.Present() && f.Root.Present() {
			return nil, fmt.Errorf("%s:%d: a second document starts here, and it would be ignored: remove the ---", path, doc.Line)
		}
		if next.Present() {
			f.Root = next
		}
	}
}

func syntaxError(path string, err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	line, rest, _ := strings.Cut(strings.TrimPrefix(text, "line "), ": ")
	if !strings.HasPrefix(text, "line ") { // The library leaves out line 1, and has none for a control character.
		return fmt.Errorf("%s: this is not valid YAML: %s", path, text)
	}
	return fmt.Errorf("%s:%s: this is not valid YAML: %s (indent with spaces, and quote text that holds \": \" or \" #\")", path, line, rest)
}

// Err returns the faults found, one a line and in the file's order, or nil.
func (f *File) Err() error {
	slices.SortStableFunc(f.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	seen := map[fault]bool{} // A shared value is read once for each use.
	for _, one := range f.faults {
		if !seen[one] {
			seen[one] = true
			errs = append(errs, fmt.Errorf("%s:%d: %s", f.Path, one.line, one.text))
		}
	}
	if len(errs) > maxFaults && !f.ListAll {
		errs = append(errs[:maxFaults], fmt.Errorf("and %d more", len(errs)-maxFaults))
	}
	return errors.Join(errs...)
}
