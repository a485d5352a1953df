// Package quickstart holds the example that "llm-kit init --quickstart" writes.
package quickstart

import "embed"

// Files are the job file, its check and its recorded answers.
//
//go:embed jobs.yaml answers.jsonl check/main.go
var Files embed.FS
