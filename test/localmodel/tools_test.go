// Package localmodel tests the tool loop on a real model, with nothing scripted.
package localmodel

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestModelCallsATool shows that llama.cpp takes our tools and tool results, and
// that we read its streamed calls. The model runs under its own chat template and
// is not forced to call: it picks one of two tools, takes the argument from the
// prompt, and answers with a code that only the tool's result holds. One turn
// says nothing of how well a model uses tools in general.
func TestModelCallsATool(t *testing.T) {
	weights := testenv.Need(t, "LLM_KIT_TEST_TOOL_GGUF", "a model in GGUF format that calls tools")
	url := testenv.Llama(t, "--model", weights, "--ctx-size", "1024", "--parallel", "1", "--threads", "1")
	dir := t.TempDir()
	registry := filepath.Join(dir, "models.yaml")
	entry := "models:\n  local: {kind: llama.cpp, base_url: '" + url + "', model: " + testenv.LlamaModel + "}\n"
	if err := os.WriteFile(registry, []byte(entry), 0o600); err != nil {
		t.Fatal(err)
	}

	type locker struct {
		Number int `json:"number"`
	}
	type city struct {
		City string `json:"city"`
	}
	var asked []any
	a, err := kit.Build(t.Context(), kit.Config{
		Env:    kit.Env{Dir: dir, Vars: testenv.Env(t, "MODEL_ENDPOINTS_REGISTRY="+registry)},
		Models: []string{"local"}, Temperature: new(0.0), MaxTokens: 60, MaxDepth: 2, MaxParallel: 1,
	}, kit.Options{Tools: []agent.Tool{
		agent.NewTool("weather", "Get the weather in a city.", func(_ context.Context, in city) (string, error) {
			asked = append(asked, in)
			return "Sunny.", nil
		}),
		agent.NewTool("locker_code", "Get the code that opens a locker.", func(_ context.Context, in locker) (map[string]string, error) {
			asked = append(asked, in)
			return map[string]string{"code": "7391"}, nil
		}),
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()

	var result *agent.Result
	for e, err := range a.Stream(t.Context(), "What is the code of locker 12?") {
		if err != nil {
			t.Fatalf("%v, after the calls %+v", err, asked)
		}
		if e.Type == agent.TurnEnd {
			result = e.Result
		}
	}
	t.Logf("%q, with %d tokens in and %d out", result.Text, result.Usage.Prompt(), result.Usage.Output)
	if !slices.Equal(asked, []any{locker{12}}) || result.Stop != agent.Answered || !strings.Contains(result.Text, "7391") || result.Usage.Output == 0 {
		t.Errorf("the calls were %+v, and the result %+v", asked, result)
	}
}
