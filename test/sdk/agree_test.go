// Package sdk checks our requests against those of the makers' own Go SDKs.
//
// Both sides hold the same conversation with the same server: a question with an
// image, tools, a schema and an effort, and then the reply sent back with its
// results. Each side reads and replays the reply with its own code.
package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	key         = "dummy-key-1234"
	system      = "Be brief."
	question    = "What is <this>, \"café\"?\n"
	image       = "\x89PNG\r\n\x1a\n\xff\xfe"
	tool        = "weather"
	description = "Looks up the weather."
	parameters  = `{"type":"object","properties":{"location":{"type":"string"}},"required":["location"]}`
	schema      = `{"type":"object","properties":{"sky":{"type":"string"}},"required":["sky"],"additionalProperties":false}`
	result      = "Sunny."
	maxTokens   = 2000
	user        = "team-a"
)

type object = map[string]any

func parse[T any](t *testing.T, text string) (v T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &v))
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// maker is one SDK's side of the conversation.
type maker struct {
	kind, model, version string
	// recording is a real reply, with reasoning if the dialect has any.
	recording string
	// converse sends two requests to the server at root.
	converse func(t *testing.T, root string, stream bool)
	// temperature is nil for an SDK that cannot send one.
	temperature *float64
	// headers are the SDK's and then ours, where they differ on purpose.
	headers [2]string
	// plain rewrites, in any object of a request, what has two spellings.
	plain func(object)
}

func (m maker) agrees(t *testing.T) {
	scripted := modelserver.Reply{Reasoning: "I should look.", Text: "Looking.", Calls: []modelserver.Call{
		{Name: tool, Arguments: `{"location":"Oslo"}`}, {Name: tool, Arguments: `{"location":"Lima"}`},
	}}
	if m.kind == "openai" {
		scripted.Reasoning = "" // OpenAI's own chat replies have none.
	}
	t.Run("streamed", func(t *testing.T) { m.compare(t, scripted, true) })
	t.Run("in one piece", func(t *testing.T) { m.compare(t, scripted, false) })
	t.Run("recorded", func(t *testing.T) {
		body, err := os.ReadFile(testenv.Shared(t, "data/provider-replies/"+m.recording))
		check(t, err)
		m.compare(t, modelserver.Reply{Status: 200, Body: string(body), Header: http.Header{"Content-Type": {"text/event-stream"}}}, true)
	})
}

func (m maker) compare(t *testing.T, reply modelserver.Reply, stream bool) {
	ours, theirs := m.capture(t, reply, stream, m.ours), m.capture(t, reply, stream, m.converse)
	for i := range theirs {
		theirs[i] = strings.Replace(theirs[i], m.headers[0], m.headers[1], 1)
	}
	if !slices.Equal(ours, theirs) || len(ours) != 2 || !strings.Contains(ours[1], result) {
		t.Errorf("we sent:\n%s\n\nthe SDK sent:\n%s", strings.Join(ours, "\n"), strings.Join(theirs, "\n"))
	}
}

// capture returns each request of a conversation: its target, the headers that matter and its body.
func (m maker) capture(t *testing.T, reply modelserver.Reply, stream bool, converse func(*testing.T, string, bool)) (sent []string) {
	var targets sync.Map
	handler := &modelserver.Handler{Script: modelserver.Sequence(reply)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		targets.Store(handler.Count(), r.URL.String())
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	converse(t, server.URL, stream)
	for i, r := range handler.Requests() {
		target, _ := targets.Load(i)
		var headers []string
		for _, name := range []string{"Content-Type", "Authorization", "X-Api-Key", "X-Goog-Api-Key", "Anthropic-Version"} {
			headers = append(headers, r.Header.Get(name))
		}
		body := parse[any](t, string(r.Body))
		walk(body, m.plain)
		sorted, err := json.Marshal(body)
		check(t, err)
		// Our ids are our own, so each is named by the place of its result.
		for n, res := range r.Results {
			sorted = bytes.ReplaceAll(sorted, fmt.Appendf(nil, "%q", res.CallID), fmt.Appendf(nil, `"call %d"`, n))
		}
		sent = append(sent, fmt.Sprintf("%s %q %s", target, headers, sorted))
	}
	return sent
}

func walk(v any, visit func(object)) {
	switch v := v.(type) {
	case object:
		visit(v)
		for _, child := range v {
			walk(child, visit)
		}
	case []any:
		for _, child := range v {
			walk(child, visit)
		}
	}
}

// plainArguments drops the spacing of arguments that travel as a string.
func plainArguments(o object) {
	var compact bytes.Buffer
	if text, ok := o["arguments"].(string); ok && json.Compact(&compact, []byte(text)) == nil {
		o["arguments"] = compact.String()
	}
}

func (m maker) ours(t *testing.T, root string, stream bool) {
	provider, _ := llm.LookupProvider(m.kind)
	provider.BaseURL = root + m.version
	service, err := kit.NewService(llm.Endpoint{Provider: provider, Model: m.model, Key: key})
	check(t, err)
	req := llm.Request{
		System: system, MaxTokens: maxTokens, Temperature: m.temperature, Effort: "low", User: user, NoStream: !stream,
		Schema: []byte(schema), Tools: []*llm.Tool{{Name: tool, Description: description, Parameters: []byte(parameters)}},
		ToolChoice: llm.RequireTool,
		Messages: []*llm.Message{{Role: llm.RoleUser, Parts: []llm.Part{
			{Kind: llm.PartText, Text: question}, {Kind: llm.PartImage, Image: &llm.Image{MediaType: "image/png", Data: []byte(image)}},
		}}},
	}
	for range 2 {
		resp, err := llm.Drain(service.Stream(t.Context(), req))
		check(t, err)
		stored, err := json.Marshal(resp.Message)
		check(t, err)
		req.Messages = append(req.Messages, parse[*llm.Message](t, string(stored)))
		for _, c := range resp.Message.Calls() {
			part := llm.Part{Kind: llm.PartToolResult, Result: &llm.ToolResult{CallID: c.ID, Name: c.Name, Content: result}}
			req.Messages = append(req.Messages, &llm.Message{Role: llm.RoleTool, Parts: []llm.Part{part}})
		}
	}
}
