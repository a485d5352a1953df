package wire_test

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const (
	reasoningItem = `{"type":"reasoning","id":"rs_1","summary":[{"text":"Hmm"},{"text":"Yes"}],"encrypted_content":"SEAL1","novel":1}`
	callItem      = `{"type":"function_call","id":"fc_1","call_id":"a","name":"ls","arguments":"{}"}`
)

// signed returns, by kind, a reply that thinks "Hmm", seals that with SEAL1 and calls ls.
func signed() map[string]string {
	chat, messages, gemini := wiretest.Chat(), wiretest.Messages(), wiretest.Gemini()
	return map[string]string{
		"openrouter": wiretest.Delta(`"reasoning_details":[{"type":"reasoning.text","text":"Hmm","signature":"SEAL1"}]`) +
			chat.Call(0, "a", "ls", "{}") + chat.Done(),
		"openai-compatible": chat.Thought("Hmm") +
			wiretest.Delta(`"tool_calls":[{"function":{"name":"ls"},"extra_content":{"google":{"thought_signature":"SEAL1"}}}]`) + chat.Done(),
		"openai-responses": `{"status":"completed","output":[` + reasoningItem + "," + callItem + "]}",
		"anthropic": messages.OpenThought + messages.Thought("Hmm") + wiretest.BlockDelta(0, "signature_delta", "signature", "SEAL1") +
			messages.Call(1, "a", "ls", "{}") + messages.Done(),
		"gemini": gemini.Thought("Hmm") + wiretest.Parts(`{"functionCall":{"name":"ls"},"thoughtSignature":"SEAL1"}`) + gemini.Done(),
	}
}

func TestFault14AnthropicBlocks(t *testing.T) {
	d := wiretest.Messages()
	const blocks = `[
		{"type":"thinking","thinking":"Hm, <b>","signature":"QQ=="},{"type":"redacted_thinking","data":"Qg=="},
		{"type":"text","text":"Looking."},{"type":"thinking","thinking":"","signature":"Qw=="},
		{"type":"tool_use","id":"c1","name":"ls","input":{}}]`
	stream := d.Start + d.OpenThought + d.Thought("Hm, ") + d.Thought("<b>") +
		wiretest.BlockDelta(0, "signature_delta", "signature", "QQ") + wiretest.BlockDelta(0, "signature_delta", "signature", "==") +
		wiretest.BlockStart(1, `{"type":"redacted_thinking","data":"Qg=="}`) +
		wiretest.BlockStart(2, `{"type":"text","text":""}`) + wiretest.BlockDelta(2, "text_delta", "text", "Looking.") +
		wiretest.BlockStart(3, `{"type":"thinking","thinking":""}`) + wiretest.BlockDelta(3, "signature_delta", "signature", "Qw==") +
		d.Call(4, "a", "ls", "") + d.Done()
	for _, body := range []string{stream, `{"stop_reason":"tool_use","content":` + blocks + "}"} {
		encode(t, d.Kind, nextTurn(t, answer(t, d.Kind, body))).has(t, "messages.1.content", blocks)
	}
}

func TestFault15GeminiSignatures(t *testing.T) {
	d := wiretest.Gemini()
	stream := d.Thought("Hmm") + d.Text("Look") + d.Text("ing.") + wiretest.Parts(`{"text":"","thoughtSignature":"Qg=="}`) +
		wiretest.Parts(`{"functionCall":{"name":"ls","args":{}},"thoughtSignature":"QQ=="},{"functionCall":{"name":"cat"}}`) + d.Done()
	encode(t, d.Kind, nextTurn(t, answer(t, d.Kind, stream))).has(t, "contents.1", `{"role":"model","parts":[
		{"text":"Looking."},{"text":"","thoughtSignature":"Qg=="},
		{"functionCall":{"id":"c1","name":"ls","args":{}},"thoughtSignature":"QQ=="},
		{"functionCall":{"id":"c2","name":"cat","args":{}}}]}`)
}

func TestFault16ReasoningContent(t *testing.T) {
	d := wiretest.Chat()
	for _, kind := range []string{"deepseek", "kimi"} {
		req := nextTurn(t, answer(t, kind, d.Thought("Hmm")+d.Call(0, "a", "ls", "")+d.Done()))
		req.Messages = append(req.Messages, llm.AssistantText("Done."), llm.UserText("Again."))
		body := encode(t, kind, req)
		body.has(t, "messages.1.reasoning_content", `"Hmm"`)
		body.has(t, "messages.3.reasoning_content", `" "`)
		encode(t, "openai", req).has(t, "messages.3", `{"role":"assistant","content":"Done."}`)
	}
	req := nextTurn(t, answer(t, "vllm", wiretest.Delta(`"reasoning":"Hmm"`)+d.Say("Hi")))
	encode(t, "vllm", req).has(t, "messages.1", `{"role":"assistant","content":"Hi","reasoning":"Hmm"}`)
}

func TestFault17ReasoningDetails(t *testing.T) {
	var stream strings.Builder
	for _, piece := range []string{
		`{"type":"reasoning.text","index":0,"text":"Hm","format":"f","signature":""}`,
		`{"type":"reasoning.text","index":0,"text":"m"}`,
		`{"type":"reasoning.text","index":0,"signature":"QQ=="}`,
		`{"type":"reasoning.encrypted","index":0,"data":"Qg=="}`,
		`{"type":"reasoning.encrypted","index":0,"data":"Qw=="}`,
		`{"type":"reasoning.summary","index":0,"summary":", y"}`,
		`{"type":"reasoning.summary","index":0,"summary":"es"}`,
	} {
		stream.WriteString(wiretest.Delta(`"reasoning_details":[%s]`, piece))
	}
	resp := answer(t, "openrouter", stream.String()+wiretest.Chat().Say("Hi"))
	equal(t, "reasoning", resp.Message.Reasoning(), "Hmm, yes")
	encode(t, "openrouter", nextTurn(t, resp)).has(t, "messages.1.reasoning_details", `[
		{"type":"reasoning.text","index":0,"text":"Hmm","format":"f","signature":"QQ=="},
		{"type":"reasoning.encrypted","index":0,"data":"Qg=="},{"type":"reasoning.encrypted","index":0,"data":"Qw=="},
		{"type":"reasoning.summary","index":0,"summary":", yes"}]`)
}

func TestFault18ResponsesItems(t *testing.T) {
	d := wiretest.Responses()
	const remark = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary",` +
		`"content":[{"type":"output_text","text":"Looking.","annotations":[]}]}`
	stream := wiretest.Typed("response.output_item.added", `"output_index":0,"item":{"type":"reasoning","id":"rs_1","encrypted_content":"EARLY"}`) +
		d.Thought("Hmm") + wiretest.Typed("response.reasoning_summary_part.added", `"output_index":0,"summary_index":1`) + d.Thought("Yes")
	done := func(i int, item string) string {
		return wiretest.Typed("response.output_item.done", `"output_index":%d,"item":%s`, i, item)
	}
	resp := answer(t, d.Kind, stream+done(0, reasoningItem)+done(1, remark)+done(2, callItem)+d.Done())
	equal(t, "reasoning", resp.Message.Reasoning(), "Hmm\n\nYes")
	body := encode(t, d.Kind, nextTurn(t, resp))
	body.has(t, "store", "false")
	body.has(t, "include", `["reasoning.encrypted_content"]`)
	body.has(t, "input.1", reasoningItem)
	body.has(t, "input.2", remark)
	body.has(t, "input.3", strings.Replace(callItem, `"a"`, `"c1"`, 1))

	bare := `{"status":"completed","output":[{"type":"reasoning","id":"rs_1","summary":[{"text":"Hmm"}]},` + remark + "," + callItem + "]}"
	body = encode(t, d.Kind, nextTurn(t, answer(t, d.Kind, bare)))
	body.has(t, "input.1", `{"type":"message","role":"assistant","phase":"commentary","content":"Looking."}`)
	body.has(t, "input.2", `{"type":"function_call","call_id":"c1","name":"ls","arguments":"{}"}`)
}

func TestFault19ForeignState(t *testing.T) {
	for from, reply := range signed() {
		home := wiretest.Endpoint(from)
		req := nextTurn(t, answer(t, from, reply))
		stored := string(wire.JSON(req))
		if strings.Contains(stored, home.Key) || strings.Contains(stored, "https") {
			t.Errorf("%s: the stored history holds the key or the address: %s", from, stored)
		}
		account, model := home, home
		account.Key, model.Model = "another-key", "another-model"
		others := []llm.Endpoint{account, model}
		for _, p := range llm.Providers {
			if p.Kind != from {
				others = append(others, wiretest.Endpoint(p.Kind))
			}
		}
		for _, other := range others {
			if body := encodeFor(t, home, req); !strings.Contains(string(body), "SEAL1") {
				t.Fatalf("%s did not get its own state back: %s", from, body)
			}
			body := encodeFor(t, other, req)
			if s := string(body); strings.Contains(s, "SEAL1") || strings.Contains(s, "Hmm") || strings.Contains(s, "fc_1") || !strings.Contains(s, `"ls"`) {
				t.Errorf("from %s to %s: %s", from, other.Kind, body)
			}
			if other.Dialect == llm.DialectGemini {
				body.has(t, "contents.1.parts.0.thoughtSignature", `"skip_thought_signature_validator"`)
			}
		}
		equal(t, "the history afterwards", string(wire.JSON(req)), stored)
	}
}

func TestReasoningThatLedToNothingIsNotReplayed(t *testing.T) {
	for kind, c := range map[string]struct{ reply, path, want string }{
		"openai-responses": {
			`{"status":"incomplete","output":[` + reasoningItem + `]}`,
			"input", `[{"role":"user","content":"hi"},{"role":"user","content":"Go on."}]`,
		},
		"anthropic": {
			`{"stop_reason":"max_tokens","content":[{"type":"thinking","thinking":"Hmm","signature":"QQ=="},{"type":"text","text":"\n"}]}`,
			"messages", `[{"role":"user","content":[{"type":"text","text":"hi"}]},{"role":"user","content":[{"type":"text","text":"Go on."}]}]`,
		},
	} {
		req := nextTurn(t, answer(t, kind, c.reply))
		req.Messages = append(req.Messages, llm.UserText("Go on."))
		encode(t, kind, req).has(t, c.path, c.want)
	}
}
