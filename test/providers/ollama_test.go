package providers

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestARealOllamaNeverCutsAPrompt(t *testing.T) {
	ep := at("ollama", testenv.Ollama(t, "OLLAMA_CONTEXT_LENGTH=64"))
	ep.Model = testenv.LlamaModel
	ask := func(req llm.Request, prompt string) (*llm.Response, error) {
		req.Messages, req.Temperature = append(req.Messages, llm.UserText(prompt)), new(0.0)
		return llm.Drain(service(t, ep).Stream(t.Context(), req))
	}
	for _, whole := range []bool{false, true} {
		resp, err := ask(llm.Request{MaxTokens: 3, NoStream: whole}, "Count to fifty.")
		if err != nil || resp.Message.Text() == "" || resp.Finish != llm.FinishLength || resp.Usage.Output != 3 || resp.Usage.Partial {
			t.Fatalf("whole %t: %+v, %v", whole, resp, err)
		}
	}
	resp, err := ask(llm.Request{MaxTokens: 12, Schema: json.RawMessage(`{"enum":["yes","no"]}`)}, "Is snow white?")
	if err != nil || resp.Finish != llm.FinishStop || !json.Valid([]byte(resp.Message.Text())) {
		t.Errorf("under a schema: %+v, %v", resp, err)
	}

	long := strings.Repeat("one two ", 40)
	for name, earlier := range map[string][]*llm.Message{"prompt": nil, "history": {llm.UserText(long), llm.AssistantText("Yes.")}} {
		prompt := "Go on."
		if earlier == nil {
			prompt = long
		}
		_, err := ask(llm.Request{MaxTokens: 1, Messages: earlier}, prompt)
		if e, ok := errors.AsType[*llm.Error](err); !ok || e.Kind != llm.ContextLength || !e.Unbilled || !strings.Contains(e.Message, "context_window") {
			t.Errorf("a long %s gave %v", name, err)
		}
	}
	ep.ContextWindow = 128
	if resp, err := ask(llm.Request{MaxTokens: 1}, long); err != nil || resp.Usage.Prompt() < 80 {
		t.Errorf("in a larger window: %+v, %v", resp, err)
	}
	ep.Model = "absent"
	failure(t, ep, llm.BadRequest)
}

func TestARealOllamasCutIsSeenBehindAProxy(t *testing.T) {
	base := testenv.Ollama(t, "OLLAMA_CONTEXT_LENGTH=256")
	server, err := url.Parse(strings.TrimSuffix(base, "/v1"))
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("/v1/", httputil.NewSingleHostReverseProxy(server))
	proxy := httptest.NewServer(routes)
	t.Cleanup(proxy.Close)

	history := func(words int) llm.Request {
		return llm.Request{MaxTokens: 1, Temperature: new(0.0), Messages: []*llm.Message{llm.UserText(strings.Repeat("one ", words)), llm.AssistantText("Yes."), llm.UserText("Go on.")}}
	}
	for _, dialect := range []llm.Dialect{llm.DialectChat, llm.DialectResponses} {
		for address, remedy := range map[string]string{base: "context_window", proxy.URL + "/v1": "OLLAMA_CONTEXT_LENGTH"} {
			ep := at("ollama", address)
			ep.Model, ep.Dialect = testenv.LlamaModel, dialect
			if resp, err := llm.Drain(service(t, ep).Stream(t.Context(), history(20))); err != nil || resp.Usage.Prompt() < 20 {
				t.Errorf("%s at %s, a prompt that fits: %+v, %v", dialect, address, resp, err)
			}
			_, err := llm.Drain(service(t, ep).Stream(t.Context(), history(300)))
			if e, ok := errors.AsType[*llm.Error](err); !ok || e.Kind != llm.ContextLength || !strings.Contains(e.Message, remedy) {
				t.Errorf("%s at %s, a long history: %v", dialect, address, err)
			}
		}
	}
}
