package kit

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/completion"
)

// ErrStale means that a file is no longer the one that its editor read.
var ErrStale = errors.New("it has changed since it was read")

// ProjectEditor changes a project's model file, or the personal file beside it.
// It writes nothing that would not load.
type ProjectEditor struct {
	ProjectRoot
	Env Env
	// File names the model file under the root.
	File string
	// IfMatch, if set, is the SHA-256 that the file to change must still have.
	IfMatch string
	// DryRun checks and reports, but does not write.
	DryRun bool
}

// Edit is what came of a change.
type Edit struct {
	// SHA256 is empty if there is now no file.
	Path, SHA256     string
	Changed, Deleted bool
	Rows, Selections int
	// Dropped lists the personal selections that only repeated the project's.
	Dropped []string
}

// Write replaces the model file with a JSON or YAML document.
func (e ProjectEditor) Write(document []byte) (Edit, error) {
	rel, err := e.Rel(e.File)
	if err != nil {
		return Edit{}, err
	}
	project, err := ParseProject("input", document, e.Registry)
	if err != nil {
		return Edit{}, err
	}
	edit := Edit{Path: filepath.ToSlash(rel), Rows: len(project.Rows), Selections: len(project.Selections)}
	err = e.replace(&edit, func(old []byte) ([]byte, error) { return yamlfile.Render(ProjectDocument(project), old) })
	return edit, err
}

// ProjectDocument returns a project in the shape of its file, for encoding as JSON.
func ProjectDocument(p *completion.Project) any {
	return struct {
		Version    int                             `json:"version"`
		Catalog    []completion.Row                `json:"catalog"`
		Selections map[string]completion.Selection `json:"selections"`
	}{1, append([]completion.Row{}, p.Rows...), p.Selections}
}

// WritePersonal replaces the personal file with a JSON or YAML document.
func (e ProjectEditor) WritePersonal(document []byte) (Edit, error) {
	return e.editPersonal(func([]byte) ([]byte, error) { return document, nil })
}

// Select sets one personal selection, or with nil removes it. The old value need
// not be valid, so that one which the project has outdated can be mended.
func (e ProjectEditor) Select(key string, selection *completion.Selection) (Edit, error) {
	return e.editPersonal(func(old []byte) ([]byte, error) {
		file, err := yamlfile.Parse(PersonalFile(e.File), old)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalidProject, err)
		}
		selections := map[string]any{}
		for name, value := range file.Root.Fields("version", "selections").Get("selections").Object() {
			selections[name] = value
		}
		if err := file.Err(); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalidProject, err)
		}
		if delete(selections, key); selection != nil {
			selections[key] = selection
		}
		return yamlfile.Render(personalDocument{1, selections}, old)
	})
}

type personalDocument struct {
	Version    int `json:"version"`
	Selections any `json:"selections"`
}

func (e ProjectEditor) editPersonal(next func(old []byte) ([]byte, error)) (Edit, error) {
	project, err := e.Project(e.File)
	if err != nil {
		return Edit{}, err
	}
	edit := Edit{Path: PersonalFile(project.Path), Dropped: []string{}}
	err = e.replace(&edit, func(old []byte) ([]byte, error) {
		document, err := next(old)
		if err != nil {
			return nil, err
		}
		selections, err := ParsePersonal(document, project)
		for _, key := range slices.Sorted(maps.Keys(selections)) {
			if selections[key] == project.Selections[key] {
				delete(selections, key)
				edit.Dropped = append(edit.Dropped, key)
			}
		}
		if edit.Selections = len(selections); err != nil || len(selections) == 0 {
			return nil, err
		}
		return yamlfile.Render(personalDocument{1, selections}, old)
	})
	return edit, err
}

// replace gives the file at edit.Path the content that next makes of it. Nil
// stands for no file. The lock is kept outside the project, to leave no litter.
func (e ProjectEditor) replace(edit *Edit, next func(old []byte) ([]byte, error)) error {
	path := filepath.Join(e.Path(), edit.Path)
	change := func() error {
		_, old, err := readUnder(e.Tree, edit.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if e.IfMatch != "" && e.IfMatch != Digest(old) {
			return fmt.Errorf("%s does not have the SHA-256 %s: %w", edit.Path, e.IfMatch, ErrStale)
		}
		data, err := next(old)
		edit.SHA256, edit.Changed, edit.Deleted = Digest(data), Digest(data) != Digest(old), old != nil && data == nil
		switch {
		case err != nil || e.DryRun || !edit.Changed:
			return err
		case edit.Deleted:
			return os.Remove(path)
		}
		return writeShared(path, data, old == nil)
	}
	if e.DryRun {
		return change()
	}
	return locked(e.Env.stateFile("locks", path, ".lock"), change)
}

// writeShared replaces a file atomically. A new one is readable, as tracked files are.
func writeShared(path string, data []byte, isNew bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil || !isNew {
		return err
	}
	return os.Chmod(path, 0o644)
}

// PersonalDigest returns the [Digest] of a project's personal file.
func (r ProjectRoot) PersonalDigest(project *completion.Project) string {
	_, data, _ := readUnder(r.Tree, PersonalFile(project.Path)) // Personal reports why it cannot be read.
	return Digest(data)
}

// Digest returns the SHA-256 of a file's bytes, or "" for nil, which is no file.
func Digest(data []byte) string {
	if data == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
