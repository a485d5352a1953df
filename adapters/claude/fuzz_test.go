package claude_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/claude"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func FuzzOutput(f *testing.F) {
	runner := func(l process.Launcher, env []string) harness.Runner { return claude.New(l, env) }
	harnesstest.Fuzz(f, harnesstest.CLI{New: runner, Model: "sonnet"},
		`{"type":"assistant","message":{"id":"a","model":"m","content":[{"text":"hi"}],"usage":{"input_tokens":10,"output_tokens":1}}}
{"type":"result","subtype":"success","result":"hi","total_cost_usd":0.5,"modelUsage":{"m":{"inputTokens":10},"n":{"inputTokens":10}}}`,
		`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1}}
{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"limit"}`,
	)
}
