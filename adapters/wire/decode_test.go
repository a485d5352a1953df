package wire_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func TestFault01BlocksWithoutData(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		for _, noise := range []string{": busy\n\n", "retry: 500\n\n", "id: 7\n\n", "event: error\n\n", "\n\n", "data:\n\n", "event: ping\ndata: 1\n\n"} {
			stream := noise + strings.ReplaceAll(d.Say("Hel", "lo"), "\n\n", "\n\n"+noise)
			equal(t, "text around "+noise, answer(t, d.Kind, stream).Message.Text(), "Hello")
		}
	})
}

func TestFault02LineEnds(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		// Data over two lines breaks if CR LF is taken for two line ends.
		stream := "\ufeff" + strings.ReplaceAll(d.Say("Hé", "llo"), "data: {", "data: {\ndata: ")
		for _, end := range []string{"\n", "\r\n", "\r"} {
			body := strings.ReplaceAll(stream, "\n", end)
			equal(t, "text with the last line end missing", answer(t, d.Kind, strings.TrimSuffix(body, end)).Message.Text(), "Héllo")
			for i := range len(body) {
				out := decodeFrom(t, wiretest.Endpoint(d.Kind), io.MultiReader(strings.NewReader(body[:i]), strings.NewReader(body[i:])))
				if out.err != nil || out.text != "Héllo" {
					t.Fatalf("line end %q, split at %d: %q, %v", end, i, out.text, out.err)
				}
			}
		}
	})
}

func TestFault03LongLines(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		equal(t, "length", len(answer(t, d.Kind, d.Say(long)).Message.Text()), len(long))
	})
}

type repeated string

func (s repeated) Read(p []byte) (int, error) {
	n := 0
	for len(p)-n >= len(s) {
		n += copy(p[n:], s)
	}
	return n, nil
}

func TestFault03LimitsFailByName(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 200 MiB")
	}
	event := strings.NewReader(wiretest.Chat().Text(strings.Repeat("x", wire.MaxReplyBytes/2+1)))
	for name, body := range map[string]io.Reader{
		"one line":   io.MultiReader(strings.NewReader("data: "), repeated("x")),
		"one body":   io.MultiReader(strings.NewReader(`{"a":"`), repeated("x")),
		"two events": io.MultiReader(io.NewSectionReader(event, 0, event.Size()), event),
	} {
		out := decodeFrom(t, wiretest.Endpoint("openai"), body)
		if out.err == nil || out.err.Kind != llm.Malformed || !strings.Contains(out.err.Message, "64 MiB") {
			t.Errorf("%s: error = %v, want the limit named", name, out.err)
		}
	}
}

func TestCountlessValuesFailBeforeTheyAreDecoded(t *testing.T) {
	filler := strings.Repeat("{},", 2_000_000)
	for _, body := range []string{`{"choices":[` + filler + `{}]}`, `data: {"choices":[` + filler + "{}]}\n\n"} {
		if out := decode(t, "openai", body); out.err == nil || !strings.Contains(out.err.Message, "2000000 JSON values") {
			t.Errorf("error = %.200v, want the limit named", out.err)
		}
	}
	if out := decode(t, "openai", wiretest.Chat().Text(filler)+wiretest.Chat().Done()); out.err != nil || out.text != filler {
		t.Errorf("as the text of an answer: %v", out.err)
	}
}

func TestFault05ErrorsUnderSuccess(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		for object, kind := range map[string]llm.ErrorKind{
			`{"code":502,"message":"boom"}`:                               llm.Server,
			`{"type":"overloaded_error","message":"boom"}`:                llm.Server,
			`{"code":"rate_limit_exceeded","message":"boom"}`:             llm.RateLimited,
			`{"code":429,"status":"RESOURCE_EXHAUSTED","message":"boom"}`: llm.RateLimited,
			`{"code":"insufficient_quota","message":"boom"}`:              llm.NoCredit,
			`{"code":"context_length_exceeded","message":"boom"}`:         llm.ContextLength,
			`{"type":"invalid_request_error","message":"boom"}`:           llm.BadRequest,
			`"boom"`: llm.Server,
		} {
			failure(t, d.Kind, `{"error":`+object+`}`, kind, "boom")
			failure(t, d.Kind, d.Error(object), kind, "boom")
			begun := d.Start + d.OpenText + d.Text("Hel")
			failure(t, d.Kind, begun+`{"error":`+object+"}\n", kind, "boom")
			e := failure(t, d.Kind, begun+d.Error(object)+d.Done(), kind, "boom")
			equal(t, "text so far", e.Response.Message.Text(), "Hel")
			equal(t, "unbilled", e.Unbilled, false)
			if d.Kind != "openai-responses" { // Its finish is also its end.
				failure(t, d.Kind, begun+d.Finish(d.Stop, "null")+d.Error(object)+d.End, kind, "boom")
			}
		}
		failure(t, d.Kind, `{"status":404,"message":"no route"}`, llm.BadRequest, "no route")
		failure(t, d.Kind, `{"status":"ok"}`, llm.Malformed, "no answer")
		failure(t, d.Kind, "<html><title>Sign in</title></html>", llm.Malformed, "Sign in")
	})
	failure(t, "openai-responses", wiretest.Typed("error", `"code":"server_error","message":"boom"`), llm.Server, "boom")
	failure(t, "openai-responses", wiretest.Typed("response.failed", `"response":{}`), llm.Server, "failed")
	failure(t, "openai-responses", `{"status":"in_progress","output":[]}`, llm.Truncated, "in_progress")
	failure(t, "openrouter", wiretest.Data(`{"choices":[{"finish_reason":"error","error":{"code":502,"message":"boom"}}]}`), llm.Server, "boom")
	failure(t, "deepseek", wiretest.Chat().Finish("insufficient_system_resource", "null"), llm.Server, "insufficient_system_resource")
	for _, word := range []string{"MALFORMED_FUNCTION_CALL", "OTHER"} {
		failure(t, "gemini", wiretest.Gemini().Text("Hel")+wiretest.Gemini().Finish(word, "null"), llm.Server, word)
	}
}

func TestFault06CleanCloseIsNoEnd(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		begun := d.Start + d.OpenText + d.Text("The ans")
		equal(t, "text so far", failure(t, d.Kind, begun, llm.Truncated, "").Response.Message.Text(), "The ans")
		failure(t, d.Kind, "", llm.Truncated, "")
		failure(t, d.Kind, begun+`data: {"cand`, llm.Truncated, "")
		failure(t, d.Kind, `{"choices":[{"mess`, llm.Truncated, "")
		failure(t, d.Kind, d.Start+d.Call(0, "a", "ls", "{}"), llm.Truncated, "")
		failure(t, d.Kind, d.Start+d.End, llm.Truncated, "")

		equal(t, "finish alone", answer(t, d.Kind, begun+d.Finish(d.Stop, "null")).Finish, llm.FinishStop)
		equal(t, "unclosed last event", answer(t, d.Kind, strings.TrimSpace(begun+d.Done())).Finish, llm.FinishStop)
		if d.End != "" {
			equal(t, "end marker alone", answer(t, d.Kind, begun+d.End).Finish, llm.FinishStop)
		}
		broken := io.MultiReader(strings.NewReader(begun), iotest.ErrReader(io.ErrUnexpectedEOF))
		if out := decodeFrom(t, wiretest.Endpoint(d.Kind), broken); out.err == nil || out.err.Kind != llm.Truncated {
			t.Errorf("a broken read gave %v", out.err)
		}
	})
}

func TestFault07ReasoningUsesTheCap(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		resp := answer(t, d.Kind, d.Start+d.OpenThought+d.Thought("Hmm")+d.Finish(d.Length, d.Usage(10, 0, 64))+d.End)
		equal(t, "finish", resp.Finish, llm.FinishLength)
		equal(t, "usage", resp.Usage, &llm.Usage{Input: 10, Output: 64})
		equal(t, "text and reasoning", []string{resp.Message.Text(), resp.Message.Reasoning()}, []string{"", "Hmm"})
		equal(t, "finish with no parts", answer(t, d.Kind, d.Finish(d.Length, "null")+d.Done()).Finish, llm.FinishLength)
	})
}

func TestCutsAndRefusalsAreNeverAStop(t *testing.T) {
	chat, responses, messages, gemini := wiretest.Chat(), wiretest.Responses(), wiretest.Messages(), wiretest.Gemini()
	for _, c := range []struct {
		kind, body string
		want       llm.Finish
	}{
		{"openai", chat.Finish(chat.Refusal, "null"), llm.FinishRefusal},
		{"openai", wiretest.Delta(`"refusal":"No."`) + chat.Done(), llm.FinishRefusal},
		{"glm", chat.Finish("sensitive", "null"), llm.FinishRefusal},
		{"openai-responses", responses.Finish(responses.Refusal, "null"), llm.FinishRefusal},
		{"openai-responses", responses.Finish("a_new_reason", "null"), llm.FinishLength},
		{"openai-responses", wiretest.Typed("response.refusal.delta", `"delta":"No."`) + responses.Done(), llm.FinishRefusal},
		{"openai-responses", `{"status":"completed","output":[{"type":"message","content":[{"refusal":"No."}]}]}`, llm.FinishRefusal},
		{"anthropic", messages.Finish("refusal", "null"), llm.FinishRefusal},
		{"anthropic", messages.Finish("pause_turn", "null"), llm.FinishLength},
		{"anthropic", messages.Finish("model_context_window_exceeded", "null"), llm.FinishLength},
		{"gemini", gemini.Finish("RECITATION", "null"), llm.FinishRefusal},
		{"gemini", gemini.Finish("ESCALATION", "null"), llm.FinishRefusal},
		{"gemini", gemini.Finish("CONTINUATION", "null"), llm.FinishLength},
		{"gemini", `{"promptFeedback":{"blockReason":"OTHER"}}`, llm.FinishRefusal},
	} {
		equal(t, c.body, answer(t, c.kind, c.body).Finish, c.want)
	}
}

func TestFault08BentTypes(t *testing.T) {
	for _, c := range []struct{ kind, body, rawFinish string }{
		{"openai", `{"id":7,"created":"now","model":3,"error":null,"choices":[{"index":"0","message":{"content":"Hello","tool_calls":{}},"finish_reason":"eos"}]}`, "eos"},
		{"openai", `{"choices":[{"message":{"content":[{"type":"text","text":"Hel"},{"type":"text","text":"lo"}]},"finish_reason":"null"}],"usage":[]}`, ""},
		{"openai", "\n\n " + `{"choices":[{"message":{"content":"Hello"}}]}`, ""},
		{"openai", wiretest.Data(`{"choices":[{"delta":{"content":"Hello"},"finish_reason":"eos"}]}`), "eos"},
		{"openai", wiretest.Chat().Text("Hello") + wiretest.Data(`{"choices":[{"message":{"content":"Hello"},"finish_reason":"stop"}]}`), "stop"},
		{"openai-responses", `{"model":3,"status":"completed","output":[7,{"type":"novel"},{"type":"message","id":4,"content":[{"text":"Hello"}]}],"usage":""}`, "completed"},
		{"openai-responses", wiretest.Typed("response.output_text.delta", `"delta":"Hel","item_id":"a"`) +
			wiretest.Typed("response.output_text.delta", `"delta":"l","item_id":"b"`) +
			wiretest.Typed("response.completed", `"response":{"output":[{"type":"message","id":"c","content":[{"text":"Hello"}]}]}`), "completed"},
		{"anthropic", `{"id":7,"content":[{"type":"novel","text":7},{"type":"text","text":"Hello"}],"stop_reason":"eos","usage":0}`, "eos"},
		{"anthropic", wiretest.Messages().Text("Hel") + wiretest.Typed("novel", `"delta":7`) + wiretest.Messages().Text("lo") + wiretest.Messages().Done(), "end_turn"},
		{"gemini", `{"modelVersion":2,"candidates":[{"index":"0","content":{"parts":[{"novel":{}},{"text":"Hello","thought":"no"}]},"finishReason":"stop"}]}`, "stop"},
		{"gemini", `[{"candidates":[{"content":{"parts":[{"text":"Hel"}]},"finishReason":"FINISH_REASON_UNSPECIFIED"}]},` +
			`{"candidates":[{"content":{"parts":[{"text":"lo"}]},"finishReason":"STOP"},{"index":1,"content":{"parts":[{"text":"!"}]}}]}]`, "STOP"},
	} {
		resp := answer(t, c.kind, c.body)
		equal(t, c.body, []string{resp.Message.Text(), string(resp.Finish), resp.RawFinish}, []string{"Hello", "stop", c.rawFinish})
	}
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		for _, code := range []string{`404`, `"404"`} {
			equal(t, "status", failure(t, d.Kind, d.Error(`{"code":`+code+`,"message":"boom"}`), llm.BadRequest, "boom").Status, 404)
		}
	})
}

func TestNothingIsYieldedBeforeOutput(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		body := strings.NewReader(d.Start + d.OpenText + d.Text("") + d.Error(`{"code":502}`))
		for ev, err := range wire.Decode(body, wiretest.Codec(wiretest.Endpoint(d.Kind)).NewDecoder()) {
			if err == nil {
				t.Errorf("the preamble gave the event %+v", ev)
			}
		}
	})
}
