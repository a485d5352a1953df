package wire_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type extras = map[string]json.RawMessage

func TestFault20OutputCapField(t *testing.T) {
	want := map[string]string{
		"openai": "max_completion_tokens", "openrouter": "max_completion_tokens", "kimi": "max_completion_tokens", "vllm": "max_completion_tokens",
		"anthropic": "max_tokens", "xai": "max_tokens", "deepseek": "max_tokens", "glm": "max_tokens", "ollama": "max_tokens",
		"lm-studio": "max_tokens", "llama.cpp": "max_tokens", "openai-compatible": "max_tokens",
		"openai-responses": "max_output_tokens", "gemini": "generationConfig.maxOutputTokens",
	}
	for _, p := range llm.Providers {
		body := encode(t, p.Kind, llm.Request{MaxTokens: 10})
		body.has(t, want[p.Kind], "10")
		equal(t, p.Kind+": caps sent", strings.Count(string(body), `"max`), 1)
	}
	ep := wiretest.Endpoint("openai")
	ep.CapField = "max_tokens"
	encodeFor(t, ep, llm.Request{MaxTokens: 10}).has(t, "max_tokens", "10")

	encode(t, "anthropic", llm.Request{}).has(t, "max_tokens", "32000")
	encode(t, "anthropic", llm.Request{Extras: extras{"max_tokens": []byte("7")}}).has(t, "max_tokens", "7")
}

func TestFault21Temperature(t *testing.T) {
	for _, p := range llm.Providers {
		path := "temperature"
		if p.Dialect == llm.DialectGemini {
			path = "generationConfig.temperature"
		}
		encode(t, p.Kind, llm.Request{Temperature: new(0.0)}).has(t, path, "0")
		plain := strings.ToLower(string(encode(t, p.Kind, llm.Request{})))
		for _, word := range []string{"temperature", "top", "penalty", "seed", "effort", "thinking"} {
			if strings.Contains(plain, word) {
				t.Errorf("%s sends %s unasked: %s", p.Kind, word, plain)
			}
		}
	}
}

func TestFault22GeminiToolSchema(t *testing.T) {
	const rest = `"type":"object","properties":{"z":{"$ref":"#/$defs/z"},"$schema":{"type":"string"}},"additionalProperties":false,"$defs":{"z":{"type":"integer"}}}`
	const original = `{"$schema":"https://json-schema.org/draft/2020-12/schema",` + rest
	tool := &llm.Tool{Name: "ls", Parameters: []byte(original)}
	body := encode(t, "gemini", llm.Request{Tools: []*llm.Tool{tool}})
	if want := `"tools":[{"functionDeclarations":[{"name":"ls","parametersJsonSchema":{` + rest; !strings.Contains(string(body), want) {
		t.Errorf("sent %s\nwant %s", body, want)
	}
	equal(t, "the tool's own schema", string(tool.Parameters), original)
}

func TestEffort(t *testing.T) {
	const thinking = "generationConfig.thinkingConfig"
	for _, c := range []struct {
		kind, model, effort string
		limit               int
		want                map[string]string
	}{
		{"openai", "m", "none", 0, map[string]string{"reasoning_effort": `"none"`, "thinking": "null"}},
		{"openai-responses", "m", "high", 0, map[string]string{"reasoning": `{"effort":"high"}`}},
		{"openai-responses", "gpt-4o", "", 0, map[string]string{"include": "null", "store": "false"}},
		{"openai-compatible", "m", "high", 0, map[string]string{"reasoning_effort": "null"}},
		{"deepseek", "m", "max", 0, map[string]string{"reasoning_effort": `"max"`, "thinking.type": `"enabled"`}},
		{"glm", "m", "none", 0, map[string]string{"reasoning_effort": "null", "thinking.type": `"disabled"`}},
		{"anthropic", "claude-opus-4-6", "high", 0, map[string]string{"output_config.effort": `"high"`, "thinking.type": `"adaptive"`}},
		{"anthropic", "claude-sonnet-5-5", "minimal", 0, map[string]string{"output_config.effort": `"low"`}},
		{"anthropic", "claude-opus-4-6", "none", 0, map[string]string{"output_config": "null", "thinking.type": `"disabled"`}},
		{"anthropic", "claude-haiku-4-5", "medium", 0, map[string]string{"output_config": "null", "thinking": `{"type":"enabled","budget_tokens":8192}`}},
		{"anthropic", "claude-sonnet-4-20250514", "high", 4096, map[string]string{"thinking.budget_tokens": "2048", "max_tokens": "4096"}},
		{"gemini", "gemini-3-pro", "low", 0, map[string]string{thinking: `{"includeThoughts":true,"thinkingLevel":"LOW"}`}},
		{"gemini", "gemini-3-pro", "max", 0, map[string]string{thinking + ".thinkingLevel": `"HIGH"`}},
		{"gemini", "gemini-3-flash", "none", 0, map[string]string{thinking: `{"thinkingLevel":"MINIMAL"}`}},
		{"gemini", "gemini-3.7-flash", "none", 0, map[string]string{thinking: `{"thinkingLevel":"LOW"}`}},
		{"gemini", "gemini-3.1-pro-preview", "minimal", 0, map[string]string{thinking + ".thinkingLevel": `"LOW"`}},
		{"gemini", "gemini-2.5-pro", "none", 0, map[string]string{thinking: `{"thinkingBudget":1024}`}},
		{"gemini", "models/gemini-2.5-flash", "none", 0, map[string]string{thinking: `{"thinkingBudget":0}`}},
	} {
		t.Run(c.kind+" "+c.model+" "+c.effort, func(t *testing.T) {
			ep := wiretest.Endpoint(c.kind)
			ep.Model = c.model
			body := encodeFor(t, ep, llm.Request{Effort: c.effort, MaxTokens: c.limit})
			for path, want := range c.want {
				body.has(t, path, want)
			}
		})
	}
	ep := wiretest.Endpoint("openai-compatible")
	ep.Effort = llm.EffortNinfer
	encodeFor(t, ep, llm.Request{Effort: "high"}).has(t, "reasoning_effort", `"xhigh"`)
	ep.Effort = llm.EffortTemplate
	encodeFor(t, ep, llm.Request{Effort: "low", Extras: extras{"chat_template_kwargs": []byte(`{"a":1}`)}}).
		has(t, "chat_template_kwargs", `{"reasoning_effort":"low","a":1}`)
}

func TestCacheMarkers(t *testing.T) {
	const marker = `{"type":"ephemeral"}`
	lone := llm.Request{System: "Be brief.", Messages: []*llm.Message{llm.UserText("a")}}
	longer := lone
	longer.Messages = append(longer.Messages, llm.AssistantText("b"), llm.UserText("c"))
	longest := longer
	longest.Messages = append(longest.Messages, llm.AssistantText("d"), llm.UserText("e"))

	encode(t, "anthropic", lone).has(t, "system.0.cache_control", marker)
	encode(t, "anthropic", lone).has(t, "cache_control", "null")
	encode(t, "anthropic", longer).has(t, "cache_control", marker)
	encode(t, "openrouter", longer).has(t, "messages.3.content.0.cache_control", marker)
	equal(t, "markers once the end has moved", strings.Count(string(encode(t, "openrouter", longest)), marker), 2)
	equal(t, "markers for a service that needs none", strings.Count(string(encode(t, "openai", longest)), marker), 0)
}

func TestToolChoice(t *testing.T) {
	tools := []*llm.Tool{{Name: "now"}}
	for kind, c := range map[string]struct{ path, none, required string }{
		"openai":           {"tool_choice", `"none"`, `"required"`},
		"openai-responses": {"tool_choice", `"none"`, `"required"`},
		"anthropic":        {"tool_choice.type", `"none"`, `"any"`},
		"gemini":           {"toolConfig.functionCallingConfig.mode", `"NONE"`, `"ANY"`},
	} {
		encode(t, kind, llm.Request{Tools: tools}).has(t, c.path, "null")
		encode(t, kind, llm.Request{Tools: tools, ToolChoice: llm.NoTools}).has(t, c.path, c.none)
		encode(t, kind, llm.Request{Tools: tools, ToolChoice: llm.RequireTool}).has(t, c.path, c.required)
	}
	encode(t, "ollama", llm.Request{Tools: tools, ToolChoice: llm.NoTools}).has(t, "tools", "null")
}

func TestAnEmptyQuestionIsStillATurn(t *testing.T) {
	req := llm.Request{Messages: []*llm.Message{llm.UserText("a"), llm.AssistantText("b"), llm.UserText("")}}
	encode(t, "openai", req).has(t, "messages.2", `{"role":"user","content":""}`)
	encode(t, "openai-responses", req).has(t, "input.2", `{"role":"user","content":""}`)
	encode(t, "anthropic", req).has(t, "messages.2.content.0.text", `"(empty)"`)
	encode(t, "gemini", req).has(t, "contents.2.parts.0.text", `"(empty)"`)
}

func TestAModelsNameStaysInItsPlaceInThePath(t *testing.T) {
	ep := wiretest.Endpoint("gemini")
	ep.Model = "../files?x#y"
	equal(t, "path", wiretest.Codec(ep).Path(false), "models/..%2Ffiles%3Fx%23y:generateContent")
}

func TestMessagesAndToolsAreEncodedOnce(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		req := llm.Request{Messages: []*llm.Message{llm.UserText("first")}, Tools: []*llm.Tool{{Name: "first"}}}
		before := encode(t, d.Kind, req)
		// Callers must not do this. It shows whether the values are read again.
		req.Messages[0].Parts[0].Text, req.Tools[0].Name = "second", "second"
		equal(t, "the second request", string(encode(t, d.Kind, req)), string(before))

		appended, _ := wiretest.Codec(wiretest.Endpoint(d.Kind)).Append([]byte("prefix"), req)
		equal(t, "a request after other bytes", string(appended), "prefix"+string(before))
	})
}

func refused(t *testing.T, ep llm.Endpoint, req llm.Request, says string) {
	t.Helper()
	if req.Messages == nil {
		req.Messages = []*llm.Message{llm.UserText("hi")}
	}
	_, err := wiretest.Codec(ep).Append(nil, req)
	if e, ok := errors.AsType[*llm.Error](err); !ok || e.Kind != llm.BadRequest || !e.Unbilled || !strings.Contains(e.Message, says) {
		t.Errorf("error = %v, want an unbilled bad request with %q", err, says)
	}
}

func TestBadRequestsNameTheirPlace(t *testing.T) {
	second := func(role llm.Role, p llm.Part) llm.Request {
		return llm.Request{Messages: []*llm.Message{llm.UserText("hi"), {Role: role, Parts: []llm.Part{p}}}}
	}
	deep := []byte(strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300))
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		for says, req := range map[string]llm.Request{
			"no messages":                  {Messages: []*llm.Message{}},
			"message 1 is nil":             {Messages: []*llm.Message{nil}},
			"tool 1 is nil":                {Tools: []*llm.Tool{nil}},
			"tool 1: it has no name":       {Tools: []*llm.Tool{{}}},
			"the schema of ls":             {Tools: []*llm.Tool{{Name: "ls", Parameters: []byte("{")}}},
			"negative":                     {MaxTokens: -1},
			"finite":                       {Temperature: new(math.NaN())},
			"offers no tools":              {ToolChoice: llm.RequireTool},
			`"maybe"`:                      {ToolChoice: "maybe"},
			"256 levels":                   {Schema: deep},
			`the extra "x"`:                {Extras: extras{"x": []byte("nope")}},
			`message 2: the role "system"`: second("system", llm.Part{Kind: llm.PartText}),
			`part 1: the kind "video"`:     second(llm.RoleUser, llm.Part{Kind: "video"}),
			"part 1: an image":             second(llm.RoleUser, llm.Part{Kind: llm.PartImage}),
			"part 1: a tool result":        second(llm.RoleTool, llm.Part{Kind: llm.PartToolResult}),
			"part 1: the call's input":     second(llm.RoleAssistant, llm.Part{Kind: llm.PartToolCall, Call: &llm.ToolCall{Name: "ls", Arguments: []byte(`{"a`)}}),
		} {
			refused(t, wiretest.Endpoint(d.Kind), req, says)
		}
	})
	refused(t, wiretest.Endpoint("ollama"), llm.Request{Tools: []*llm.Tool{{Name: "ls"}}, ToolChoice: llm.RequireTool}, "cannot require")
	old := wiretest.Endpoint("anthropic")
	old.Model = "claude-haiku-4-5"
	refused(t, old, llm.Request{Effort: "low", MaxTokens: 1024}, "raise the cap")
	refused(t, old, llm.Request{Effort: "hgih"}, `"hgih" is unknown`)
}

func TestExtrasAddFieldsAndOverrideNone(t *testing.T) {
	for kind, clashes := range map[string][]string{
		"openai":           {`"model":"x"`, `"messages":[]`, `"max_tokens":99`, `"max_completion_tokens":99`, `"n":2`, `"stream":false`},
		"openai-responses": {`"input":"x"`, `"max_output_tokens":99`, `"store":true`, `"background":true`},
		"anthropic":        {`"max_tokens":99`, `"cache_control":{"ttl":"1h"}`},
		"gemini":           {`"contents":[]`, `"generationConfig":{"maxOutputTokens":99}`, `"generation_config":{}`},
	} {
		encode(t, kind, llm.Request{Extras: extras{`odd"name`: []byte("1")}}).has(t, `odd"name`, "1")
		for _, clash := range clashes {
			req := llm.Request{MaxTokens: 10}
			if err := json.Unmarshal([]byte("{"+clash+"}"), &req.Extras); err != nil {
				t.Fatal(err)
			}
			refused(t, wiretest.Endpoint(kind), req, "the extra")
		}
	}
	encode(t, "gemini", llm.Request{MaxTokens: 10, Extras: extras{"generationConfig": []byte(`{"topK":3}`)}}).
		has(t, "generationConfig", `{"maxOutputTokens":10,"topK":3}`)
}

// BenchmarkTurn is the codecs' share of one turn of a tool loop that has had 200.
func BenchmarkTurn(b *testing.B) {
	for _, d := range wiretest.All() {
		b.Run(d.Kind, func(b *testing.B) {
			codec := wiretest.Codec(wiretest.Endpoint(d.Kind))
			reply := d.Start + d.Call(0, "a", "ls", `{"path":"."}`) + d.Finish(d.Stop, d.Usage(10, 0, 5)) + d.End
			req := llm.Request{Messages: []*llm.Message{llm.UserText("hi")}, MaxTokens: 100}
			for i := range 10 {
				req.Tools = append(req.Tools, &llm.Tool{Name: fmt.Sprint("tool", i)})
			}
			var buf []byte
			content := strings.Repeat("x", 1024)
			turn := func() {
				buf, _ = codec.Append(buf[:0], req)
				resp, err := llm.Drain(wire.Decode(strings.NewReader(reply), codec.NewDecoder()))
				if err != nil {
					b.Fatal(err)
				}
				result := results(llm.ToolResult{CallID: resp.Message.Calls()[0].ID, Name: "ls", Content: content})
				req.Messages = append(req.Messages[:min(len(req.Messages), 401)], resp.Message, result)
			}
			for range 200 {
				turn()
			}
			b.ReportAllocs()
			for b.Loop() {
				turn()
			}
		})
	}
}
