package codex_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/codex"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func FuzzOutput(f *testing.F) {
	runner := func(l process.Launcher, env []string) harness.Runner { return codex.New(l, env) }
	harnesstest.Fuzz(f, harnesstest.CLI{New: runner, Model: "gpt-6-luna"},
		`{"type":"item.completed","item":{"type":"agent_message","text":"hi"}}
{"type":"turn.completed","usage":{"input_tokens":10,"cached_input_tokens":1,"output_tokens":10}}`,
		`{"type":"turn.failed","error":{"message":"usage limit, try again at Jan 6th, 2027 2:38 PM"}}`,
		`{"type":"turn.failed","error":{"message":"unexpected status 429 {}"}}`,
	)
}
