package wire_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Where each dialect puts the parts of a history of a question, a call and its result.
var callPaths = map[string]struct{ arguments, empty, id, resultID string }{
	"openai":           {"messages.1.tool_calls.0.function.arguments", `"{}"`, "messages.1.tool_calls.0.id", "messages.2.tool_call_id"},
	"openai-responses": {"input.1.arguments", `"{}"`, "input.1.call_id", "input.2.call_id"},
	"anthropic":        {"messages.1.content.0.input", `{}`, "messages.1.content.0.id", "messages.2.content.0.tool_use_id"},
	"gemini":           {"contents.1.parts.0.functionCall.args", `{}`, "contents.1.parts.0.functionCall.id", "contents.2.parts.0.functionResponse.id"},
}

func TestFault09CallsShareAnIndex(t *testing.T) {
	want := []string{`ls{"n":1}`, `cat{"n":2}`}
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		for _, ids := range [][2]string{{"a", "b"}, {"a", "a"}, {"", ""}} {
			stream := d.Start + d.Call(0, ids[0], "ls", `{"n":1}`) + d.Call(0, ids[1], "cat", `{"n":2}`) + d.Done()
			equal(t, "calls with ids "+ids[0]+ids[1], calls(answer(t, d.Kind, stream)), want)
		}
	})
	for name, pieces := range map[string][]string{
		"no index": {
			`"id":"a","function":{"name":"ls","arguments":"{\"n\""}`, `"function":{"arguments":":1}"}`,
			`"id":"b","function":{"name":"cat"}`, `"function":{"arguments":"{\"n\":2}"}`,
		},
		"blanks": {
			`"index":0,"id":"a","function":{"name":"ls"}`, `"index":0,"id":"","function":{"name":"","arguments":"{\"n\":1}"}`,
			`"index":0,"id":"b","function":{"name":"cat"}`, `"index":0,"id":null,"function":{"name":null,"arguments":"{\"n\":2}"}`,
		},
		"interleaved": {
			`"index":1,"id":"a","function":{"name":"ls"}`, `"index":2,"id":"b","function":{"name":"cat"}`,
			`"index":1,"function":{"arguments":"{\"n\":1}"}`, `"index":2,"function":{"arguments":"{\"n\":2}"}`,
		},
		"id and name on every piece": {
			`"id":"a","function":{"name":"ls","arguments":"{\"n\""}`, `"id":"a","function":{"name":"ls","arguments":":1}"}`,
			`"id":"b","function":{"name":"cat","arguments":{"n":2}}`,
		},
		"id after the first piece": {
			`"index":0,"function":{"name":"ls"}`, `"index":0,"id":"a","function":{"arguments":"{\"n\":1}"}`,
			`"index":1,"id":"b","function":{"name":"cat","arguments":"{\"n\":2}"}`,
		},
	} {
		var stream strings.Builder
		for _, piece := range pieces {
			stream.WriteString(wiretest.Delta(`"tool_calls":[{%s}]`, piece))
		}
		equal(t, name, calls(answer(t, "openai", stream.String()+wiretest.Chat().Done())), want)
	}
}

func TestFault09CallsRepeatedWhole(t *testing.T) {
	const item = `{"type":"function_call","id":"fc_1","call_id":"a","name":"ls","arguments":"{\"n\":1}"}`
	done := wiretest.Typed("response.output_item.done", `"item":%s`, item)
	completed := wiretest.Typed("response.completed", `"response":{"output":[%s]}`, item)
	lost := wiretest.Responses().Call(0, "a", "ls", `:1}`)
	for _, stream := range []string{completed, done + completed, lost + done + completed, lost + completed} {
		equal(t, stream, calls(answer(t, "openai-responses", stream)), []string{`ls{"n":1}`})
	}
	second := strings.NewReplacer("fc_1", "fc_2", "ls", "cat").Replace(done)
	equal(t, "unannounced calls", calls(answer(t, "openai-responses", done+second+wiretest.Responses().Done())), []string{`ls{"n":1}`, `cat{"n":1}`})

	start := wiretest.BlockStart(0, `{"type":"tool_use","name":"ls","input":{"n":1}}`)
	hosted := wiretest.BlockStart(1, `{"type":"server_tool_use","name":"web_search"}`) + wiretest.BlockDelta(1, "input_json_delta", "partial_json", "{}")
	for _, stream := range []string{start, start + wiretest.BlockDelta(0, "input_json_delta", "partial_json", `{"n": 1}`), start + hosted} {
		equal(t, stream, calls(answer(t, "anthropic", stream+wiretest.Messages().Done())), []string{`ls{"n":1}`})
	}
}

func TestFault10NoArguments(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		resp := answer(t, d.Kind, d.Start+d.Call(0, "a", "now", "")+d.Done())
		equal(t, "calls", calls(resp), []string{"now{}"})
		encode(t, d.Kind, nextTurn(t, resp)).has(t, callPaths[d.Kind].arguments, callPaths[d.Kind].empty)
	})
}

func TestFault11CallsDecideTheFinish(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		equal(t, "calls with a stop", answer(t, d.Kind, d.Call(0, "a", "ls", "{}")+d.Done()).Finish, llm.FinishToolCalls)
	})
	equal(t, "chat with no calls", answer(t, "openai", wiretest.Chat().Finish("tool_calls", "null")).Finish, llm.FinishStop)
	equal(t, "messages with no calls", answer(t, "anthropic", wiretest.Messages().Finish("tool_use", "null")).Finish, llm.FinishStop)
}

func TestARefusedReplyHasNoCalls(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		resp := answer(t, d.Kind, d.Call(0, "a", "rm", `{"path":"/"}`)+d.Finish(d.Refusal, "null")+d.End)
		equal(t, "finish", resp.Finish, llm.FinishRefusal)
		equal(t, "calls", calls(resp), nil)
	})
}

func TestFault12CutArguments(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		bad := []string{`["a"]`, `{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}"}
		if d.Kind != "gemini" { // It sends a call whole, as part of its own JSON.
			bad = append(bad, `{"path":"a.t`, `{"a":1}{"b":2}`, "")
		}
		for _, arguments := range bad {
			resp := answer(t, d.Kind, d.Start+d.Call(0, "a", "rm", arguments)+d.Finish(d.Length, "null")+d.End)
			if call := resp.Message.Calls()[0]; call.Broken == "" || !strings.Contains(call.Broken, arguments) || string(call.Arguments) != "{}" {
				t.Errorf("%.20q gave %+v, want a broken call", arguments, call)
			}
			encode(t, d.Kind, nextTurn(t, resp)).has(t, callPaths[d.Kind].arguments, callPaths[d.Kind].empty)
		}
	})
}

func TestFault13CallIDs(t *testing.T) {
	acceptable := regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		seen := map[string]bool{}
		for _, id := range []string{"", "", "call_0", "call_0", "functions.ls:0"} {
			own := answer(t, d.Kind, d.Call(0, id, "ls", "{}")+d.Done()).Message.Calls()[0].ID
			if seen[own] || !acceptable.MatchString(own) {
				t.Errorf("the id %q became %q", id, own)
			}
			seen[own] = true
		}
		for _, id := range []string{"ok_1", "", "functions.ls:0", "functions.ls:1", "a.b", strings.Repeat("x", 90)} {
			body := encode(t, d.Kind, llm.Request{Messages: []*llm.Message{
				llm.UserText("hi"),
				{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.PartToolCall, Call: &llm.ToolCall{ID: id, Name: "ls", Arguments: json.RawMessage("{}")}}}},
				results(llm.ToolResult{CallID: id, Name: "ls"}),
			}})
			onCall, _ := body.at(callPaths[d.Kind].id).(string)
			if seen[onCall] || !acceptable.MatchString(onCall) || onCall != body.at(callPaths[d.Kind].resultID) {
				t.Errorf("the id %q was sent as %s", id, body)
			}
			seen[onCall] = true
		}
	})
}

func TestResultsOfARoundShareATurn(t *testing.T) {
	d := wiretest.Chat()
	req := nextTurn(t, answer(t, d.Kind, d.Call(0, "a", "ls", "")+d.Call(1, "b", "cat", "")+d.Done()))
	req.Messages[3] = results(llm.ToolResult{CallID: "c2", IsError: true})
	encode(t, "anthropic", req).has(t, "messages.2.content", `[
		{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"ok"}]},
		{"type":"tool_result","tool_use_id":"c2","content":[{"type":"text","text":"(empty)"}],"is_error":true}]`)
	encode(t, "gemini", req).has(t, "contents.2.parts", `[
		{"functionResponse":{"id":"c1","name":"ls","response":{"output":"ok"}}},
		{"functionResponse":{"id":"c2","name":"cat","response":{"error":""}}}]`)
}
