package providers

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// TestARealServer runs the three dialects that llama.cpp speaks against a real model.
func TestARealServer(t *testing.T) {
	const key = "dummy-key-1234"
	base := testenv.Llama(t, "--ctx-size", "512", "--parallel", "1", "--threads", "1", "--api-key", key)
	ask := func(t *testing.T, ep llm.Endpoint, req llm.Request) *llm.Response {
		t.Helper()
		req.Temperature = new(0.0)
		resp, err := llm.Drain(service(t, ep).Stream(t.Context(), req))
		if err != nil {
			t.Fatal(err)
		}
		return resp
	}
	count := []*llm.Message{llm.UserText("Count to fifty."), llm.AssistantText("In words?"), llm.UserText("Yes, in words.")}
	responses := at("llama.cpp", base)
	responses.Dialect = llm.DialectResponses
	for _, ep := range []llm.Endpoint{at("llama.cpp", base), responses, at("anthropic", base)} {
		t.Run(string(ep.Dialect), func(t *testing.T) {
			ep.Model = testenv.LlamaModel
			for _, whole := range []bool{false, true} {
				resp := ask(t, ep, llm.Request{System: "Be exact.", Messages: count, MaxTokens: 4, NoStream: whole})
				if u := resp.Usage; resp.Message.Text() == "" || u == nil || u.Partial || u.Output != 4 || u.Prompt() < 20 {
					t.Errorf("whole %t: %q, usage %+v", whole, resp.Message.Text(), u)
				}
				if resp.Finish != llm.FinishLength {
					t.Errorf("whole %t: the finish is %s (%s), want length", whole, resp.Finish, resp.RawFinish)
				}
			}
			if names, err := service(t, ep).Models(t.Context()); err != nil || !slices.Contains(names, testenv.LlamaModel) {
				t.Errorf("Models() = %q, %v", names, err)
			}
			long := llm.Request{Messages: []*llm.Message{llm.UserText(strings.Repeat("one two ", 600))}, MaxTokens: 1}
			if _, err := llm.Drain(service(t, ep).Stream(t.Context(), long)); err == nil || !strings.HasPrefix(err.Error(), string(llm.ContextLength)) {
				t.Errorf("a long prompt gave %v", err)
			}
			ep.Key = "dummy-wrong-key"
			failure(t, ep, llm.Auth)
		})
	}
	schema := json.RawMessage(`{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}`)
	text := ask(t, at("llama.cpp", base), llm.Request{Messages: count[:1], Schema: schema, MaxTokens: 40}).Message.Text()
	var verdict struct{ OK *bool }
	if err := json.Unmarshal([]byte(text), &verdict); err != nil || verdict.OK == nil {
		t.Errorf("under a schema it said %q", text)
	}
}
