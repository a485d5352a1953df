package modelserver_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const (
	chat      = "/v1/chat/completions"
	messages  = "/v1/messages"
	responses = "/v1/responses"
)

type reply struct {
	status int
	header http.Header
	body   string
}

func post(ctx context.Context, url, body string) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = res.Body.Close() }()
	data, err := io.ReadAll(res.Body)
	return reply{res.StatusCode, res.Header, string(data)}, err
}

func TestEveryDialectReadsAlike(t *testing.T) {
	for path, body := range map[string]string{
		chat: `{"model":"m","max_completion_tokens":9,"tools":[{"type":"function","function":{"name":"add"}}],"messages":[
			{"role":"system","content":"be brief"},{"role":"user","content":"old"},{"role":"user","content":[{"type":"text","text":"sum"}]},
			{"role":"assistant","content":null},{"role":"tool","tool_call_id":"c","content":"3"}]}`,
		messages: `{"model":"m","max_tokens":9,"system":[{"type":"text","text":"be brief"}],"tools":[{"name":"add"}],"messages":[
			{"role":"user","content":"sum"},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"3"}]}]}`,
		responses: `{"model":"m","max_output_tokens":9,"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"custom","name":"add"}]},
			{"role":"developer","content":"be brief"},{"role":"user","content":[{"type":"input_text","text":"sum"}]},
			{"type":"function_call_output","call_id":"c","output":"3"}]}`,
	} {
		s := modelserver.Start(t, modelserver.Say("ok"))
		if _, err := post(t.Context(), s.URL+path, body); err != nil {
			t.Fatal(err)
		}
		r := s.Requests()[0]
		got := []any{r.Model, r.MaxTokens, r.System, r.Prompt, r.Tools, r.Results}
		want := []any{"m", 9, "be brief", "sum", []string{"add"}, []modelserver.ToolResult{{CallID: "c", Text: "3"}}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: read %v, want %v", path, got, want)
		}
	}
}

func TestReplies(t *testing.T) {
	s := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{
		Text: "héllo", Reasoning: "hm", Finish: modelserver.Length,
		Calls: []modelserver.Call{{Name: "add", Arguments: `{"a":1}`}},
		Usage: &modelserver.Usage{Input: 10, CacheRead: 5, Output: 7},
	}))
	for _, c := range []struct {
		path   string
		stream bool
		want   []string
	}{
		{chat, false, []string{`"content":"héllo"`, `"finish_reason":"length"`, `"prompt_tokens":15`, `"arguments":"{\"a\":1}"`}},
		{chat, true, []string{`"content":"hé"`, `"content":"llo"`, `"prompt_tokens":15`, "data: [DONE]"}},
		{messages, false, []string{`"thinking":"hm"`, `"stop_reason":"max_tokens"`, `"input_tokens":10`, `"input":{"a":1}`}},
		{messages, true, []string{`"text":"hé"`, `"output_tokens":7`, "signature_delta", "event: message_stop"}},
		{responses, false, []string{`"text":"héllo"`, `"reason":"max_output_tokens"`, `"input_tokens":15`}},
		{responses, true, []string{`"delta":"hé"`, "event: response.function_call_arguments.done", "event: response.incomplete"}},
	} {
		got, err := post(t.Context(), s.URL+c.path, fmt.Sprintf(`{"stream":%t,"stream_options":{"include_usage":true}}`, c.stream))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range c.want {
			if !strings.Contains(got.body, want) {
				t.Errorf("%s (stream %t) lacks %s:\n%s", c.path, c.stream, want, got.body)
			}
		}
	}
}

func TestStatus(t *testing.T) {
	s := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 429, Text: "slow down", Header: http.Header{"retry-after": {"3"}}}))
	got, err := post(t.Context(), s.URL+messages, `{}`)
	if err != nil || got.status != 429 || got.header.Get("Retry-After") != "3" || !strings.Contains(got.body, "slow down") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBreak(t *testing.T) {
	s := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "onetwo", Break: true}))
	for _, path := range []string{chat, messages, responses} {
		got, err := post(t.Context(), s.URL+path, `{"stream":true}`)
		if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.Contains(got.body, `"one"`) || strings.Contains(got.body, "two") {
			t.Errorf("%s: got %q, %v", path, got.body, err)
		}
		if _, err := post(t.Context(), s.URL+path, `{}`); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s, not streamed: error = %v", path, err)
		}
	}
}

func TestHangLastsUntilTheClientLeaves(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	s := modelserver.Start(t, func(modelserver.Request) modelserver.Reply {
		leave()
		return modelserver.Reply{Hang: true}
	})
	if _, err := post(ctx, s.URL+chat, `{}`); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v", err)
	}
	<-s.Requests()[0].Context.Done()
}

func BenchmarkChat(b *testing.B) {
	h := &modelserver.Handler{Script: modelserver.Say("Hello there."), NoLog: true}
	for b.Loop() {
		body := strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Say hello."}]}`)
		h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(b.Context(), http.MethodPost, chat, body))
	}
}
