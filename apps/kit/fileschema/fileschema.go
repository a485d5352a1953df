// Package fileschema holds a JSON Schema for each kind of file that users write,
// by which an editor completes and checks it. The loaders in kit do not use them,
// and check more: test/manual holds the two to the same keys, words and bounds.
package fileschema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"testing/fstest"

	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// Kind is a kind of file.
type Kind struct {
	Name string
	// File is the usual path of such a file. The user's own lie in their configuration directory.
	File  string
	Title string

	build func() *node
}

// Kinds returns every kind.
func Kinds() []Kind {
	return []Kind{
		{"jobs", "jobs.yaml", "Jobs for llm-kit jobs", jobs},
		{"pipeline", "pipeline.yaml", "A pipeline over a table", pipelineFile},
		{"agent", "llm_config.yaml", "An agent, for llm-kit chat and kit.LoadConfig", agent},
		{"registry", "model-endpoints.yaml", "Your models", registry},
		{"overrides", "model-overrides.yaml", "Models that you switch off or put first", overrides},
		{"consent", "consent.json", "The cost classes that you allow", consent},
		{"models", ".llm-kit/models.yaml", "A project's models", projectModels},
		{"selections", ".llm-kit/models.local.yaml", "Your own selections among a project's models", personalSelections},
		{"council", ".agent-kit/orchestrator.json", "A council's models, sandbox and limits", councilConfig},
		{"roster", ".agent-kit/agent-roster.json", "A council's agents and workflows", roster},
	}
}

// Lookup returns the kind with a name.
func Lookup(name string) (Kind, error) {
	var names []string
	for _, k := range Kinds() {
		if names = append(names, k.Name); k.Name == name {
			return k, nil
		}
	}
	return Kind{}, fmt.Errorf("unknown kind of file %q: %s", name, spell.Hint(name, names))
}

// schemaFile is the name under which the schema is published.
func (k Kind) schemaFile() string { return k.Name + ".schema.json" }

// JSON returns the schema, in draft 7, which every editor reads. It refers to no other document.
func (k Kind) JSON() []byte {
	root := k.build()
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", k.Title
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err) // No input bears on it.
	}
	return append(data, '\n')
}

// Attach returns files in which each one that has a kind's usual name points to
// its schema. That lies beside it, so an editor needs no network.
func Attach(files fs.FS) (fs.FS, error) {
	all := fstest.MapFS{}
	return all, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		for _, k := range Kinds() {
			if path.Base(k.File) == entry.Name() {
				content = k.pointFrom(content)
				all[path.Join(path.Dir(name), k.schemaFile())] = &fstest.MapFile{Data: k.JSON()}
			}
		}
		all[name] = &fstest.MapFile{Data: content}
		return err
	})
}

func (k Kind) pointFrom(content []byte) []byte {
	if path.Ext(k.File) == ".json" {
		return bytes.Replace(content, []byte("{"), fmt.Appendf(nil, "{\n  \"$schema\": \"./%s\",", k.schemaFile()), 1)
	}
	return fmt.Appendf(nil, "# yaml-language-server: $schema=./%s\n%s", k.schemaFile(), content)
}
