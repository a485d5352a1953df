// Package secretfiles finds the files in a user's own directory that a sandbox should cover.
package secretfiles

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// maxDirs bounds a search, which goes level by level so that only the deepest are missed.
const maxDirs = 20_000

// Under returns the guarded files in root and below it. Some may be symbolic links.
func Under(root string) (paths []string) {
	dirs := []string{root}
	for i := 0; i < len(dirs) && i < maxDirs; i++ {
		files, below := read(dirs[i])
		paths, dirs = append(paths, files...), append(dirs, below...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return isFixture(path[len(root):]) })
}

// In returns the guarded files in dir itself.
func In(dir string) []string {
	files, _ := read(dir)
	return files
}

func read(dir string) (files, below []string) {
	entries, _ := os.ReadDir(dir) // What we cannot list, a command cannot either.
	for _, entry := range entries {
		name := entry.Name()
		switch path, guarded := filepath.Join(dir, name), workspace.Sensitive(filepath.Base(dir)+"/"+name) != ""; {
		case name == ".git" || name == "node_modules" || name == "site-packages":
		case !entry.IsDir():
			if guarded && !harmless(path) {
				files = append(files, path)
			}
		case !slices.Contains(workspace.RecordDirs(), filepath.Base(dir)+"/"+name):
			below = append(below, path)
		}
	}
	return files, below
}

// isFixture reports whether a file is a key that tests need. An environment file
// among tests is more often the real thing.
func isFixture(path string) bool {
	parts := strings.Split(strings.ToLower(filepath.ToSlash(path)), "/")
	return !strings.HasPrefix(parts[len(parts)-1], ".env") && slices.ContainsFunc(parts, func(part string) bool {
		return slices.Contains([]string{"test", "tests", "testdata", "test_data", "test-data", "fixtures", "__fixtures__", "spec", "__tests__"}, part)
	})
}

// harmless reports whether a file of a kind that builds often need holds only
// certificates or settings.
func harmless(path string) bool {
	var marks []string
	switch filepath.Ext(path) {
	case ".pem":
		marks = []string{"PRIVATE KEY"}
	case ".npmrc":
		marks = []string{"_auth", "_password"}
	default:
		return false
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // Opening a pipe would block.
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const most = 1 << 20
	content, err := io.ReadAll(io.LimitReader(file, most))
	for line := range strings.Lines(string(content)) {
		if !namesVariable(line) && slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(line, mark) }) {
			return false
		}
	}
	return err == nil && len(content) < most
}

// namesVariable reports whether a line sets something to a variable alone, as in _authToken=${NPM_TOKEN}.
func namesVariable(line string) bool {
	_, value, _ := strings.Cut(line, "=")
	value = strings.Trim(value, " \t\r\n\"")
	return strings.HasPrefix(value, "${") && strings.IndexByte(value, '}') == len(value)-1
}
