package ollama_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/ollama"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const done = `{"message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":4}` + "\n"

// serving returns a model whose server gives one reply, and the requests that it got.
func serving(t *testing.T, reply string) (*ollama.Model, <-chan string) {
	t.Helper()
	sent := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- r.URL.Path + " " + r.Header.Get("Authorization") + " " + string(body)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	ep := wiretest.Endpoint("ollama")
	ep.BaseURL, ep.ContextWindow = server.URL+"/v1", 8192
	return ollama.New(ep), sent
}

func TestARoundOfToolCalls(t *testing.T) {
	model, sent := serving(t, `{"message":{"thinking":"Hm"}}`+"\n"+`{"message":{"thinking":"m."}}`+"\n"+
		`{"message":{"tool_calls":[{"function":{"name":"ls","arguments":{"dir":"a"}}}]}}`+"\n"+done)
	req := llm.Request{
		System: "Be brief.", Messages: []*llm.Message{llm.UserText("hi")}, Tools: []*llm.Tool{{Name: "ls"}}, MaxTokens: 7, Effort: "none",
		Extras: map[string]json.RawMessage{
			"stop": []byte(`"x"`), "seed": []byte("1"), "keep_alive": []byte(`"1h"`), "options": []byte(`{"num_gpu":0}`),
			"response_format": []byte(`{"type":"json_object"}`),
		},
	}
	resp, err := llm.Drain(model.Stream(t.Context(), req))
	if err != nil || resp.Finish != llm.FinishToolCalls || *resp.Usage != (llm.Usage{Input: 9, Output: 4}) {
		t.Fatalf("%+v, %v", resp, err)
	}
	<-sent
	id := resp.Message.Calls()[0].ID
	req.Messages = append(req.Messages, resp.Message, &llm.Message{Role: llm.RoleTool, Parts: []llm.Part{
		{Kind: llm.PartToolResult, Result: &llm.ToolResult{CallID: id, Name: "ls", Content: "b"}},
		{Kind: llm.PartImage, Image: &llm.Image{MediaType: "image/png", Data: []byte("png")}},
	}})
	if _, err := llm.Drain(model.Stream(t.Context(), req)); err != nil {
		t.Fatal(err)
	}
	got := strings.ReplaceAll(<-sent, id, "ID")
	for _, want := range []string{
		`/api/chat Bearer dummy-key-1234 {"model":"m","format":{"type":"object"},"messages":[{"role":"system","content":"Be brief."},`,
		`{"role":"assistant","content":"","thinking":"Hmm.","tool_calls":[{"id":"ID","function":{"name":"ls","arguments":{"dir":"a"}}}]}`,
		`{"role":"tool","content":"b","tool_name":"ls","tool_call_id":"ID"},{"role":"user","content":"","images":["cG5n"]}]`,
		`"options":{"num_ctx":8192,"num_predict":7,"seed":1,"stop":["x"],"num_gpu":0}`,
		`"think":false,"truncate":false,"shift":false,"stream":true,"keep_alive":"1h"}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("sent %s\nwant %s", got, want)
		}
	}
}

func TestAReplyThatIsNotWholeFails(t *testing.T) {
	for ending, want := range map[string]llm.ErrorKind{
		"":                                  llm.Truncated,
		done[:40]:                           llm.Truncated,
		`{"done":true}`:                     llm.Truncated,
		`{"error":"the runner stopped"}`:    llm.Server,
		`{"done":true,"done_reason":"new"}`: llm.Malformed,
	} {
		model, _ := serving(t, `{"message":{"content":"Half an"}}`+"\n"+ending)
		_, err := llm.Drain(model.Stream(t.Context(), llm.Request{Messages: []*llm.Message{llm.UserText("hi")}}))
		if e, ok := errors.AsType[*llm.Error](err); !ok || e.Kind != want || e.Response.Message.Text() != "Half an" {
			t.Errorf("%q gave %v, want %s", ending, err, want)
		}
	}
}

func TestAProxyThatPassesOnlyTheCompatibleRoutes(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusForbidden, http.StatusNotImplemented} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/llm/v1/chat/completions" {
				http.Error(w, http.StatusText(status), status)
				return
			}
			_, _ = io.WriteString(w, wiretest.Chat().Text("Hello")+wiretest.Chat().Done())
		}))
		t.Cleanup(server.Close)
		ep := wiretest.Endpoint("ollama")
		ep.BaseURL = server.URL + "/llm/v1/"
		resp, err := llm.Drain(ollama.New(ep).Stream(t.Context(), llm.Request{Messages: []*llm.Message{llm.UserText("hi")}}))
		if err != nil || resp.Message.Text() != "Hello" {
			t.Errorf("after %d: %+v, %v", status, resp, err)
		}
	}
}
