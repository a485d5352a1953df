package codingcli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// Object is a JSON object, for the settings that a CLI is given.
type Object = map[string]any

// Scratch is a private directory that lasts for one run. It holds what must
// stay out of the process list. If a write fails, the run does not start.
type Scratch struct {
	root string
	err  error
}

func newScratch(parent string) (*Scratch, error) {
	root, err := os.MkdirTemp(parent, "llm-kit-")
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		return nil, fmt.Errorf("make a temporary directory: %w", err)
	}
	return &Scratch{root: root}, nil
}

// File writes a file and returns its path.
func (s *Scratch) File(name string, data []byte) string {
	path := filepath.Join(s.root, name)
	s.err = cmp.Or(s.err, os.WriteFile(path, data, 0o600))
	return path
}

// JSON writes v to a file and returns its path.
func (s *Scratch) JSON(name string, v any) string {
	data, err := json.Marshal(v)
	s.err = cmp.Or(s.err, err)
	return s.File(name, data)
}

// Dir makes a directory and returns its path.
func (s *Scratch) Dir(name string) string {
	path := filepath.Join(s.root, name)
	s.err = cmp.Or(s.err, os.MkdirAll(path, 0o700))
	return path
}

// remove does its best: leftovers must not fail a run that has been paid for.
func (s *Scratch) remove() { _ = os.RemoveAll(s.root) }
