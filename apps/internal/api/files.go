package api

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

// The limits of the search for files to start.
const (
	maxDepth = 3
	maxDirs  = 500
	// maxListed is how many entries of a subdirectory are looked at. One with more holds data.
	maxListed = 1000
	maxPeek   = 64 << 10
)

// councilFile is where a project keeps its council.
const councilFile = ".agent-kit/orchestrator.json"

// Files lists what a project can start. It is a guess, by the files' top-level keys.
type Files struct {
	Files []File `json:"files"`
}

// File is a file from which a run can start.
type File struct {
	Path string `json:"path"`
	Kind string `json:"kind" enum:"jobs,pipeline,council"`
}

// locate returns the absolute path of a definition in the project. Neither the name
// nor a link may lead to any other file, whose text an error could then quote.
func locate(project, name string) (string, error) {
	root, err := os.OpenRoot(project)
	if err != nil {
		return "", err
	}
	defer root.Close()
	switch info, err := root.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the project has no file %q", name)
	case err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(name):
		return "", fmt.Errorf("%q is not a file inside the project: give its path from the project's directory", name)
	}
	// Not cleaned, since a .. after a link means another file once it is.
	whole := project + string(filepath.Separator) + filepath.FromSlash(name)
	target, err := filepath.EvalSymlinks(whole)
	if err == nil {
		project, err = filepath.EvalSymlinks(project)
	}
	if err == nil && !isDefinition(strings.ToLower(filepath.ToSlash(strings.TrimPrefix(target, project)))) {
		err = fmt.Errorf("%q cannot be started: name a .yaml, .yml or .json file outside .git, .llm-kit/state and .agent-kit/runtime", name)
	}
	return whole, err
}

// isDefinition leaves out the directories that runs write to, where a file may be a model's work.
func isDefinition(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) &&
		!slices.ContainsFunc([]string{"/.git/", "/.llm-kit/state/", "/.agent-kit/runtime/"}, func(dir string) bool { return strings.Contains(name, dir) })
}

// findFiles goes level by level, so that its limits never cost the files near the top.
func findFiles(project string) (Files, error) {
	found, tree := Files{Files: []File{}}, os.DirFS(project)
	for dirs, i := []string{"."}, 0; i < min(len(dirs), maxDirs); i++ {
		entries, err := list(project, dirs[i])
		if err != nil && i == 0 {
			return found, err
		}
		for _, entry := range entries {
			switch name := path.Join(dirs[i], entry.Name()); {
			case entry.IsDir() && entry.Name()[0] != '.' && entry.Name() != "node_modules" && strings.Count(name, "/") < maxDepth:
				dirs = append(dirs, name)
			case entry.Type().IsRegular() && slices.Contains([]string{".yaml", ".yml"}, path.Ext(name)):
				if kind := guessKind(tree, name); kind != "" {
					found.Files = append(found.Files, File{name, kind})
				}
			}
		}
	}
	if _, err := locate(project, councilFile); err == nil {
		found.Files = append(found.Files, File{councilFile, "council"})
	}
	return found, nil
}

func list(project, name string) ([]fs.DirEntry, error) {
	if name == "." {
		return os.ReadDir(project)
	}
	dir, err := os.Open(filepath.Join(project, filepath.FromSlash(name)))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(maxListed)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func guessKind(tree fs.FS, name string) string {
	file, err := tree.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := textfile.NewReader(io.LimitReader(file, maxPeek), "") // The default encoding is known.
	for lines := bufio.NewScanner(text); lines.Scan(); {
		switch key, _, _ := strings.Cut(lines.Text(), ":"); key {
		case "jobs":
			return "jobs"
		case "input":
			return "pipeline"
		}
	}
	return ""
}
