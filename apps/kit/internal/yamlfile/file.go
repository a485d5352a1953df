// Package yamlfile reads the YAML files that users write. It is strict, and each
// fault names its file and line. Reading goes on after a fault, with a zero value,
// so that one run reports them all.
package yamlfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

// maxFaults is how many faults are listed.
const maxFaults = 20

// File is a file being read, and the faults found in it so far.
type File struct {
	Path string
	// Root is the whole document. It is absent in an empty file.
	Root Node
	// ListAll lifts the limit on how many faults are listed.
	ListAll bool

	faults []fault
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
	if err := checkMarks(path, data); err != nil {
		return nil, err
	}
	f := &File{Path: path}
	f.Root = Node{file: f, line: 1}
	if json.Valid(data) { // The YAML parser refuses some JSON, such as an escaped emoji.
		root := jsonNodes(data)
		if err := checkExtent(path, root); err != nil {
			return nil, err
		}
		f.Root = Node{file: f}.child("", root)
		return f, nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return f, nil
		} else if err != nil {
			return nil, syntaxError(path, data, err)
		}
		if err := checkExtent(path, doc.Content[0]); err != nil {
			return nil, err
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
