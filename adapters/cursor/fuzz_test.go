package cursor_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/cursor"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func FuzzOutput(f *testing.F) {
	runner := func(l process.Launcher, env []string) harness.Runner { return cursor.New(l, env) }
	harnesstest.Fuzz(f, harnesstest.CLI{New: runner, Model: "auto"},
		answer("hi"), `{"type":"result","subtype":"error","is_error":true,"usage":{"inputTokens":10,"outputTokens":1}}`,
	)
}
