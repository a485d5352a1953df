package wire_test

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Tests named TestFaultNN cover faults that users of similar software have reported.

func eachDialect(t *testing.T, test func(*testing.T, wiretest.Dialect)) {
	t.Helper()
	for _, d := range wiretest.All() {
		t.Run(d.Kind, func(t *testing.T) { test(t, d) })
	}
}

// outcome is all that a decoder yielded.
type outcome struct {
	text, reasoning string
	resp            *llm.Response
	err             *llm.Error
}

func decodeFrom(t testing.TB, ep llm.Endpoint, body io.Reader) (out outcome) {
	t.Helper()
	var text, reasoning strings.Builder
	for ev, err := range wire.Decode(body, wiretest.Codec(ep).NewDecoder()) {
		if out.resp != nil || out.err != nil {
			t.Fatal("an event came after the last one")
		}
		if err != nil && !errors.As(err, &out.err) {
			t.Fatalf("the error %v is not an *llm.Error", err)
		}
		text.WriteString(ev.Text)
		reasoning.WriteString(ev.Reasoning)
		out.resp = ev.Response
	}
	if out.resp == nil && out.err == nil {
		t.Fatal("the stream ended with neither a response nor an error")
	}
	out.text, out.reasoning = text.String(), reasoning.String()
	return out
}

func decode(t testing.TB, kind, body string) outcome {
	t.Helper()
	return decodeFrom(t, wiretest.Endpoint(kind), strings.NewReader(body))
}

func answer(t testing.TB, kind, body string) *llm.Response {
	t.Helper()
	out := decode(t, kind, body)
	if out.err != nil {
		t.Fatalf("decoding failed: %v\n%.2000s", out.err, body)
	}
	return out.resp
}

func failure(t testing.TB, kind, body string, want llm.ErrorKind, says string) llm.Error {
	t.Helper()
	out := decode(t, kind, body)
	if out.err == nil || out.err.Kind != want || !strings.Contains(out.err.Message, says) {
		t.Fatalf("error = %v, want %s with %q\n%.2000s", out.err, want, says, body)
	}
	return *out.err
}

// sent is the body of a request.
type sent []byte

func encodeFor(t testing.TB, ep llm.Endpoint, req llm.Request) sent {
	t.Helper()
	if req.Messages == nil {
		req.Messages = []*llm.Message{llm.UserText("hi")}
	}
	body, err := wiretest.Codec(ep).Append(nil, req)
	if err != nil || !json.Valid(body) {
		t.Fatalf("Append() = %s, %v", body, err)
	}
	return body
}

func encode(t testing.TB, kind string, req llm.Request) sent {
	t.Helper()
	return encodeFor(t, wiretest.Endpoint(kind), req)
}

// at returns the value at a path such as "messages.1.content", or nil.
func (s sent) at(path string) (v any) {
	_ = json.Unmarshal(s, &v)
	for step := range strings.SplitSeq(path, ".") {
		object, _ := v.(map[string]any)
		list, _ := v.([]any)
		v = object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			v = list[i]
		}
	}
	return v
}

// has checks the JSON at a path. Absence is "null".
func (s sent) has(t testing.TB, path, want string) {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(want), &value); err != nil {
		t.Fatal(err)
	}
	if got := s.at(path); !reflect.DeepEqual(got, value) {
		t.Errorf("%s = %s\nwant %s", path, wire.JSON(got), want)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %.2000s\nwant %.2000s", what, wire.JSON(got), wire.JSON(want))
	}
}

// nextTurn is the request that follows a reply, once the reply has been stored
// and read back. Its calls are c1, c2 and so on, and each has the result "ok".
func nextTurn(t testing.TB, resp *llm.Response) llm.Request {
	t.Helper()
	var stored llm.Message
	if err := json.Unmarshal(wire.JSON(resp.Message), &stored); err != nil {
		t.Fatal(err)
	}
	history := []*llm.Message{llm.UserText("hi"), &stored}
	for i, call := range stored.Calls() {
		call.ID = "c" + strconv.Itoa(i+1)
		history = append(history, results(llm.ToolResult{CallID: call.ID, Name: call.Name, Content: "ok"}))
	}
	return llm.Request{Messages: history}
}

func results(r llm.ToolResult) *llm.Message {
	return &llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Kind: llm.PartToolResult, Result: &r}}}
}

func calls(resp *llm.Response) (list []string) {
	for _, c := range resp.Message.Calls() {
		list = append(list, c.Name+string(c.Arguments)+c.Broken)
	}
	return list
}
