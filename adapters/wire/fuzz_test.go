package wire_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func FuzzChat(f *testing.F)      { fuzzDecoder(f, wiretest.Chat()) }
func FuzzResponses(f *testing.F) { fuzzDecoder(f, wiretest.Responses()) }
func FuzzMessages(f *testing.F)  { fuzzDecoder(f, wiretest.Messages()) }
func FuzzGemini(f *testing.F)    { fuzzDecoder(f, wiretest.Gemini()) }

// fuzzDecoder checks that any bytes give one verdict however they are split, and
// that any answer can be stored and then sent on in every dialect.
func fuzzDecoder(f *testing.F, d wiretest.Dialect) {
	f.Add(d.Say("Hel", "lo"))
	f.Add(d.Start + d.OpenThought + d.Thought("Hmm") + d.Call(1, "a", "ls", `{"n":1}`) + d.Finish(d.Length, d.Usage(20, 80, 5)) + d.End)
	f.Add(d.Start + d.Text("Hel") + d.Error(`{"code":429,"message":"boom"}`))
	for _, reply := range signed() {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, body string) {
		out := decode(t, d.Kind, body)
		split := decodeFrom(t, wiretest.Endpoint(d.Kind), iotest.OneByteReader(strings.NewReader(body)))
		if (out.err == nil) != (split.err == nil) || out.text != split.text || out.reasoning != split.reasoning {
			t.Fatalf("whole: %+v\nsplit: %+v", out, split)
		}
		if out.err != nil {
			if _, err := json.Marshal(out.err); err != nil {
				t.Fatal(err)
			}
			return
		}
		equal(t, "the sum of the deltas", len(out.text), len(out.resp.Message.Text()))
		equal(t, "whether the finish is tool_calls", out.resp.Finish == llm.FinishToolCalls, len(out.resp.Message.Calls()) > 0)
		if u := out.resp.Usage; u != nil && (min(u.Input, u.CacheRead, u.CacheWrite, u.Reasoning) < 0 || u.Reasoning > u.Output) {
			t.Fatalf("usage = %+v", u)
		}
		for _, to := range wiretest.All() {
			encode(t, to.Kind, nextTurn(t, out.resp))
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(label)
	f.Add(`{"$schema":"x","type":"object","properties":{"a":{"anyOf":[{"$ref":"#/$defs/b"},{"type":"integer","minimum":1}]}},"$defs":{"b":{"const":1}}}`)
	f.Add(`{"type":"object","properties":{"a":{"type":"array","items":{"anyOf":7}}},"$defs":[]}`)
	f.Fuzz(func(t *testing.T, schema string) {
		req := llm.Request{Messages: []*llm.Message{llm.UserText("hi")}, Schema: []byte(schema), Tools: []*llm.Tool{{Name: "ls", Parameters: []byte(schema)}}}
		for _, d := range wiretest.All() {
			if body, err := wiretest.Codec(wiretest.Endpoint(d.Kind)).Append(nil, req); err == nil && !json.Valid(body) {
				t.Fatalf("%s: %s", d.Kind, body)
			}
		}
	})
}

func FuzzRejection(f *testing.F) {
	f.Add(`{"error":{"message":"bad key dummy-key-1234","code":401,"details":[{"retryDelay":"7s"}]}}`)
	f.Add("dum\xaemy-key-1234")
	f.Add("<title>dummy-key-1234</title>")
	ep := wiretest.Endpoint("openai")
	f.Fuzz(func(t *testing.T, body string) {
		e := wire.Rejection(429, nil, []byte(body))
		if message := wire.Scrub(e.Message, ep); strings.Contains(message, ep.Key) || len(message) > wire.MaxMessageBytes || e.RetryAfter < 0 {
			t.Fatalf("%q, wait %v", message, e.RetryAfter)
		}
	})
}
