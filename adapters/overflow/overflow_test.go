package overflow_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/overflow"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func TestLMStudiosCountsShowACut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/models" || r.Header.Get("Authorization") == "" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"models":[{"key":"m","max_context_length":9000,"loaded_instances":[`+
			`{"id":"m:2","config":{"context_length":300}},{"id":"m","config":{"context_length":1000}}]}]}`)
	}))
	t.Cleanup(server.Close)
	req := llm.Request{Messages: []*llm.Message{llm.UserText(strings.Repeat("word ", 600))}}
	for name, c := range map[string]struct {
		path  string
		usage *llm.Usage
		want  string
	}{
		"whole":                  {usage: &llm.Usage{Input: 610, Output: 20}},
		"mostly cached":          {usage: &llm.Usage{Input: 10, CacheRead: 600, Output: 20}},
		"to the last token":      {usage: &llm.Usage{Input: 610, Output: 391}},
		"no usage":               {},
		"an uncounted prompt":    {usage: &llm.Usage{Output: 20}},
		"no list of windows":     {path: "/proxy", usage: &llm.Usage{Input: 610, Output: 2000}},
		"cut":                    {usage: &llm.Usage{Input: 400, Output: 20}, want: "at least 540 tokens to 400"},
		"cut, and no list":       {path: "/proxy", usage: &llm.Usage{Input: 400, Output: 20}, want: "at least 540 tokens to 400"},
		"cut to fill the window": {usage: &llm.Usage{Input: 1000, Output: 1}, want: "window of 1000"},
		"cut during the answer":  {usage: &llm.Usage{Input: 610, Output: 392}, want: "window of 1000"},
	} {
		ep := wiretest.Endpoint("lm-studio")
		ep.BaseURL = server.URL + c.path + "/v1"
		reply := &llm.Response{Message: llm.AssistantText("Yes."), Finish: llm.FinishStop, Usage: c.usage}
		_, err := llm.Drain(overflow.New(ep).Watch(t.Context(), req, func(yield func(llm.Event, error) bool) { yield(llm.Event{Response: reply}, nil) }))
		e, failed := errors.AsType[*llm.Error](err)
		if failed != (c.want != "") || failed && (e.Kind != llm.ContextLength || e.Response != reply || !strings.Contains(e.Message, c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAnEntryOfNoKindIsKnownByItsPort(t *testing.T) {
	for address, guarded := range map[string]bool{"http://desk:11434/v1": true, "http://desk:1234/v1/": true, "http://desk:12345/v1": false} {
		ep := wiretest.Endpoint("openai-compatible")
		if ep.BaseURL = address; (overflow.New(ep) != nil) != guarded {
			t.Errorf("%s: want guarded %t", address, guarded)
		}
	}
}

func TestWhatATemplateMayLeaveOutIsNotCounted(t *testing.T) {
	long := strings.Repeat("word ", 500)
	calling := llm.AssistantText(long)
	calling.Parts = append(calling.Parts, llm.Part{Kind: llm.PartToolCall, Call: &llm.ToolCall{Name: "ls"}})
	req := llm.Request{
		ToolChoice: llm.NoTools, Tools: []*llm.Tool{{Name: "ls", Description: long}},
		Messages: []*llm.Message{
			calling, llm.AssistantText("<think>" + long + "</think>"),
			{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.PartReasoning, Text: long}}},
			{Role: llm.RoleTool, Parts: []llm.Part{{Kind: llm.PartToolResult, Result: &llm.ToolResult{Content: "a.go, b.go"}}}},
		},
	}
	if got := overflow.LeastTokens(req); got != 6 {
		t.Errorf("got %d tokens, want 5 for the result and 1 for the closing tag", got)
	}
}
