package codex_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/codex"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func TestConformance(t *testing.T) {
	harnesstest.Runner(t, harnesstest.CLI{
		New:      func(l process.Launcher, env []string) harness.Runner { return codex.New(l, env) },
		Variable: "LLM_KIT_CODEX_EXECUTABLE", Model: "gpt-6-luna",
		Answer: func(text string) string {
			return `{"type":"item.completed","item":{"type":"agent_message","text":"` + text + `"}}
{"type":"turn.completed"}
`
		},
	})
}
