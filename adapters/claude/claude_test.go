package claude_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/claude"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func TestConformance(t *testing.T) {
	harnesstest.Runner(t, harnesstest.CLI{
		New:      func(l process.Launcher, env []string) harness.Runner { return claude.New(l, env) },
		Variable: "LLM_KIT_CLAUDE_EXECUTABLE", Model: "sonnet",
		Answer: func(text string) string {
			return `{"type":"assistant","message":{"id":"1","model":"m","content":[{"text":"` + text + `"}]}}
{"type":"result","subtype":"success","result":"` + text + `"}
`
		},
	})
}
