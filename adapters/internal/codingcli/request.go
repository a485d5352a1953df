package codingcli

import (
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// JoinPrompt puts the system text ahead of the prompt, for a CLI that takes only one.
func JoinPrompt(req harness.Request) string {
	if req.System == "" {
		return req.Prompt
	}
	return req.System + "\n\n---\n\n" + req.Prompt
}

// TextOnly reports whether a run must offer no tools. Short of that, no CLI can
// promise that nothing writes or runs, since one tool can do another's work.
func TextOnly(c harness.Controls) bool {
	return c.Denies(harness.FilesystemWrite) || c.Denies(harness.ShellExec)
}

// Guarantees lists all that a CLI with a text-only mode can deny.
func Guarantees() []harness.Guarantee {
	return []harness.Guarantee{harness.FilesystemWrite, harness.ShellExec, harness.SubagentSpawn}
}

// OpenAIBase returns the base URL that a client of OpenAI's dialects expects.
func OpenAIBase(u *harness.Upstream) string {
	if u.Whole {
		return u.URL
	}
	return strings.TrimSuffix(u.URL, "/") + "/v1"
}
