// Package quickstart holds the example that "llm-kit init --quickstart" writes.
package quickstart

import (
	"embed"
	"io/fs"
	"strings"
	"testing/fstest"
)

// Files are the job file, its check and its recorded answers.
//
//go:embed jobs.yaml answers.jsonl check/main.go
var Files embed.FS

// WithoutGo returns [Files] with the check commented out, for a machine that
// could not run it. The schema still checks each answer.
func WithoutGo() fs.FS {
	files := fstest.MapFS{}
	for _, name := range []string{"jobs.yaml", "answers.jsonl", "check/main.go"} {
		content, _ := Files.ReadFile(name) // It is embedded.
		files[name] = &fstest.MapFile{Data: content}
	}
	const check = "  contract:\n    command: go run check/main.go\n    directory: .\n"
	const off = "  # With Go installed, a program can check each answer too:\n  # contract: {command: go run check/main.go, directory: .}\n"
	jobs := files["jobs.yaml"]
	jobs.Data = []byte(strings.Replace(string(jobs.Data), check, off, 1))
	return files
}
