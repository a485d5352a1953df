package wire_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/adapters/wire/responses"
	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// servers are by the kind that speaks their dialect.
func servers() map[string]wire.Server {
	return map[string]wire.Server{
		wiretest.Chat().Kind: chat.Server{}, wiretest.Responses().Kind: responses.Server{}, wiretest.Messages().Kind: messages.Server{},
	}
}

func inspect(body []byte) (*wire.Inbound, error) {
	in := new(wire.Inbound)
	return in, in.Inspect(body, func(string) bool { return false })
}

func exchange(system, prompt, answer, result string) llm.Request {
	call := llm.Part{Kind: llm.PartToolCall, Call: &llm.ToolCall{ID: "c1", Name: "ls", Arguments: wire.JSON(wire.Object{"path": answer})}}
	reply := llm.AssistantText(answer)
	reply.Parts = append(reply.Parts, call)
	return llm.Request{
		System: system, MaxTokens: 50, Tools: []*llm.Tool{{Name: "ls", Description: system, Parameters: []byte(`{"type":"object"}`)}},
		Messages: []*llm.Message{llm.UserText(prompt), reply, results(llm.ToolResult{CallID: "c1", Name: "ls", Content: result})},
	}
}

// What a codec writes, its server reads as the same conversation, and the other way about.
func FuzzBothWays(f *testing.F) {
	f.Add("Be brief.", "Hi \"é\" <b>\u2028", "One\r\n\ndata: [DONE]\n\n", "{\"error\":1}\x00")
	f.Fuzz(func(t *testing.T, system, prompt, answer, result string) {
		for _, text := range []string{system, prompt, answer, result} {
			if strings.TrimSpace(text) == "" || !utf8.ValidString(text) {
				t.Skip("some dialects cannot carry it")
			}
		}
		want := exchange(system, prompt, answer, result)
		for kind, server := range servers() {
			in, err := inspect(encode(t, kind, want))
			if err != nil {
				t.Fatal(kind, err)
			}
			got, _, err := server.Translate(in)
			if err != nil {
				t.Fatal(kind, err)
			}
			equal(t, kind+" system", got.System, system)
			equal(t, kind+" messages", string(wire.JSON(got.Messages)), string(wire.JSON(want.Messages)))

			sent := &llm.Response{Message: want.Messages[1], Finish: llm.FinishToolCalls, Usage: &llm.Usage{Input: 3, Output: 5}}
			_, whole, _ := server.Translate(in)
			_, streamed, _ := server.Translate(in)
			for _, body := range [][]byte{whole.Whole(nil, sent), streamed.Event(streamed.Event(nil, llm.Event{Text: answer}), llm.Event{Response: sent})} {
				out := decode(t, kind, string(body))
				if out.err != nil {
					t.Fatalf("%s: %v\n%s", kind, out.err, body)
				}
				equal(t, kind+" text", out.text, answer)
				equal(t, kind+" calls", calls(out.resp), calls(sent))
			}
		}
	})
}

// Any request is refused with a reason, or becomes JSON in each dialect. One that is
// forwarded has the cap that it was given.
func FuzzInbound(f *testing.F) {
	for kind := range servers() {
		f.Add([]byte(encode(f, kind, exchange("Be brief.", "Hi", "One", "ok"))))
	}
	f.Add([]byte(`{"model":"m","max_tokens":5,"max_output_tokens":9,"messages":[]}`))
	f.Add([]byte(`{"model":"m","messages":[null,{"role":"user","content":[null,{"type":"image_url"},{"type":"image"}]}],"input":[null],"tools":[null],"tool_choice":{}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		refused := func(err error) bool {
			if _, ok := errors.AsType[*llm.Error](err); err != nil && !ok {
				t.Fatalf("the error %v is not an *llm.Error", err)
			}
			return err != nil
		}
		in, err := inspect(body)
		if refused(err) {
			return
		}
		for kind, server := range servers() {
			wantCap(t, kind, server, in)
			call, _, err := server.Translate(in)
			if refused(err) {
				continue
			}
			for _, to := range wiretest.All() {
				ep := wiretest.Endpoint(to.Kind)
				if req, err := call.For(ep.Dialect); !refused(err) {
					if out, err := wiretest.Codec(ep).Append(nil, req); !refused(err) && !json.Valid(out) {
						t.Fatalf("%s to %s: %s", kind, to.Kind, out)
					}
				}
			}
		}
	})
}

// A relay decodes only some events. A bill that it takes for whole is the one that decoding them all gives.
func FuzzRelay(f *testing.F) {
	for i, d := range wiretest.All()[:3] {
		f.Add(uint8(i), d.Start+d.OpenText+d.Text("a")+d.Text("b")+d.Finish(d.Stop, d.Usage(20, 80, 5))+d.End)
	}
	f.Fuzz(func(t *testing.T, dialect uint8, body string) {
		kind := wiretest.All()[dialect%3].Kind
		want := decode(t, kind, body)
		if want.err != nil || !strings.HasPrefix(body, "data:") && !strings.HasPrefix(body, "event:") {
			return
		}
		usage, err := wire.Relay(strings.NewReader(body), wiretest.Codec(wiretest.Endpoint(kind)).NewDecoder(), func(sse.Event, bool, bool) {})
		if err == nil && usage != nil && !usage.Partial {
			equal(t, "usage", usage, want.resp.Usage)
		}
	})
}

// wantCap checks that a request is forwarded with the cap that it is given.
func wantCap(t *testing.T, kind string, server wire.Server, in *wire.Inbound) {
	t.Helper()
	edits := server.Forward(nil, in, wire.Fitting{Provider: wiretest.Endpoint(kind).Provider, MaxTokens: 7})
	for _, name := range wire.CapFields { // As the front door does, which leaves only the one that was set.
		edits = append(edits, jsonscan.Edit{Name: name})
	}
	if forwarded, err := inspect(in.Fields.Append(nil, edits)); err != nil || forwarded.MaxTokens != 7 {
		t.Fatalf("%s: forwarded as %s, %v", kind, forwarded.Body, err)
	}
}
