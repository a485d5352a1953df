package opencode_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/opencode"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func FuzzOutput(f *testing.F) {
	runner := func(l process.Launcher, env []string) harness.Runner { return opencode.New(l, env) }
	harnesstest.Fuzz(f, harnesstest.CLI{New: runner, Model: "acme/small"},
		answer("hi"), `{"type":"step_finish","part":{"reason":"length","cost":0.5,"tokens":{"input":10,"output":10,"reasoning":10}}}`,
		`{"type":"error","error":{"name":"APIError","data":{"statusCode":429,"responseHeaders":{"retry-after":"7"}}}}`,
	)
}
