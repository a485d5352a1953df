package harness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/claude"
	"github.com/llm-kit-go/llm-kit/adapters/codex"
	"github.com/llm-kit-go/llm-kit/adapters/opencode"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// decoded is what a recording must come to: a failure, or an answer.
type decoded struct {
	failure llm.ErrorKind
	text    string
	usage   llm.Usage
	// microDollars is the CLI's estimate of the cost.
	microDollars money.USD
}

func TestRecordings(t *testing.T) {
	const hello = "Hello from the mock."
	claudeTwice := decoded{text: "Done.", usage: llm.Usage{Input: 200, CacheRead: 80, CacheWrite: 20, Output: 40}, microDollars: 1716}
	once, twice := llm.Usage{Input: 60, CacheRead: 40, Output: 20, Reasoning: 5}, llm.Usage{Input: 120, CacheRead: 80, Output: 40, Reasoning: 10}
	wants := map[string]decoded{
		"claude-success":             {text: hello, usage: llm.Usage{Input: 100, CacheRead: 40, CacheWrite: 10, Output: 20}, microDollars: 858},
		"claude-tool-use":            claudeTwice,
		"claude-tool-denied":         claudeTwice,
		"claude-auth-failure":        {failure: llm.Auth},
		"claude-not-logged-in":       {failure: llm.Auth},
		"claude-rate-limit":          {failure: llm.RateLimited},
		"claude-server-error":        {failure: llm.Server},
		"claude-timeout":             {failure: llm.Timeout},
		"codex-success":              {text: hello, usage: once},
		"codex-success-with-warning": {text: hello, usage: once},
		"codex-tool-use":             {text: "Done.", usage: twice},
		"codex-auth-failure":         {failure: llm.Auth},
		"codex-rate-limit":           {failure: llm.RateLimited},
		"codex-server-error":         {failure: llm.Server},
		"codex-timeout":              {failure: llm.Timeout},
		"opencode-success":           {text: hello, usage: once, microDollars: 100},
		"opencode-tool-use":          {text: "Done.", usage: twice, microDollars: 200},
		"opencode-tool-denied":       {failure: llm.Empty},
		"opencode-auth-failure":      {failure: llm.Auth},
		"opencode-rate-limit":        {failure: llm.Backpressure}, // It has a Retry-After.
		"opencode-server-error":      {failure: llm.Server},
		"opencode-timeout":           {failure: llm.Timeout},
	}
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "data/harness-streams"), "*.jsonl"))
	if err != nil || len(paths) != len(wants) {
		t.Fatalf("found %d recordings, want %d: %v", len(paths), len(wants), err)
	}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		t.Run(name, func(t *testing.T) {
			want := wants[name]
			result, err := playBack(t, path)
			if want.failure != "" {
				if e := harnesstest.Failure(t, err, want.failure); strings.Contains(e.Message, "127.0.0.1") {
					t.Errorf("the error shows the host: %v", e)
				}
				return
			}
			must(t, err)
			got := decoded{text: result.Response.Message.Text(), usage: *result.Response.Usage}
			if cost := got.usage.Cost; cost != nil {
				got.usage.Cost, got.microDollars = nil, *cost/(money.Dollar/1e6)
			}
			if got != want {
				t.Errorf("decoded %+v, want %+v", got, want)
			}
		})
	}
}

func playBack(t *testing.T, path string) (*harness.Result, error) {
	t.Helper()
	output, err := os.ReadFile(path)
	must(t, err)
	l := &harnesstest.Launcher{Stdout: string(output)}
	if strings.HasSuffix(path, ".exit1.jsonl") {
		l.ExitCode = 1
	}
	program, _, _ := strings.Cut(filepath.Base(path), "-")
	runner := map[string]harness.Runner{"claude": claude.New(l, nil), "codex": codex.New(l, nil), "opencode": opencode.New(l, nil)}[program]
	return runner.Run(t.Context(), harness.Request{Model: "acme/small", Prompt: prompt, Dir: t.TempDir()})
}
