package wiretest

import (
	"cmp"
	"fmt"
)

// All returns the four dialects.
func All() []Dialect { return []Dialect{Chat(), Responses(), Messages(), Gemini()} }

// Delta returns an event of the chat dialect whose delta has these fields.
func Delta(fields string, args ...any) string {
	return Data(`{"choices":[{"index":0,"delta":{%s}}]}`, fmt.Sprintf(fields, args...))
}

// Chat returns the Chat Completions dialect.
func Chat() Dialect {
	return Dialect{
		Kind: "openai", Start: Delta(`"role":"assistant","content":""`), End: Data("[DONE]"),
		Stop: "stop", Length: "length", Refusal: "content_filter",
		Text:    func(s string) string { return Delta(`"content":%s`, quote(s)) },
		Thought: func(s string) string { return Delta(`"reasoning_content":%s`, quote(s)) },
		Call: func(index int, id, name, arguments string) string {
			return Delta(`"tool_calls":[{"index":%d,"id":%q,"function":{"name":%q}}]`, index, id, name) +
				Delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, index, quote(arguments))
		},
		Finish: func(word, usage string) string {
			return Data(`{"choices":[{"index":0,"delta":{},"finish_reason":%q}]}`, word) + Data(`{"choices":[],"usage":%s}`, usage)
		},
		Usage: func(fresh, cached, output int) string {
			return fmt.Sprintf(`{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,"total_tokens":%d}`,
				fresh+cached, cached, output, fresh+cached+output)
		},
		Error: func(object string) string { return Data(`{"error":%s}`, object) },
	}
}

// Responses returns the Responses dialect.
func Responses() Dialect {
	added := func(index int, item string) string {
		return Typed("response.output_item.added", `"output_index":%d,"item":%s`, index, item)
	}
	delta := func(name string, index int, s string) string {
		return Typed("response."+name+".delta", `"output_index":%d,"delta":%s`, index, quote(s))
	}
	return Dialect{
		Kind: "openai-responses", Start: Typed("response.created", `"response":{"status":"in_progress","error":null,"output":[]}`),
		Stop: "completed", Length: "max_output_tokens", Refusal: "content_filter",
		OpenText: added(0, `{"type":"message","content":[]}`), OpenThought: added(0, `{"type":"reasoning","summary":[]}`),
		Text:    func(s string) string { return delta("output_text", 0, s) },
		Thought: func(s string) string { return delta("reasoning_summary_text", 0, s) },
		Call: func(index int, id, name, arguments string) string {
			return added(index, fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":""}`, id, name)) +
				delta("function_call_arguments", index, arguments)
		},
		Finish: func(word, usage string) string {
			if word == "completed" {
				return Typed("response.completed", `"response":{"status":"completed","usage":%s}`, usage)
			}
			return Typed("response.incomplete", `"response":{"status":"incomplete","incomplete_details":{"reason":%q},"usage":%s}`, word, usage)
		},
		Usage: func(fresh, cached, output int) string {
			return fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}`,
				fresh+cached, cached, output, fresh+cached+output)
		},
		Error: func(object string) string {
			return Typed("response.failed", `"response":{"status":"failed","error":%s}`, object)
		},
	}
}

// BlockStart returns the event of the Messages dialect that opens a block.
func BlockStart(index int, block string) string {
	return Typed("content_block_start", `"index":%d,"content_block":%s`, index, block)
}

// BlockDelta returns the event of the Messages dialect that continues a block.
func BlockDelta(index int, kind, field, text string) string {
	return Typed("content_block_delta", `"index":%d,"delta":{"type":%q,%q:%s}`, index, kind, field, quote(text))
}

// Messages returns Anthropic's dialect.
func Messages() Dialect {
	return Dialect{
		Kind: "anthropic", Start: Typed("message_start", `"message":{"role":"assistant","content":[],"stop_reason":null}`),
		End: "event: message_stop\n" + Data(`{"type":"message_stop"}`), Stop: "end_turn", Length: "max_tokens", Refusal: "refusal",
		OpenText: BlockStart(0, `{"type":"text","text":""}`), OpenThought: BlockStart(0, `{"type":"thinking","thinking":""}`),
		Text:    func(s string) string { return BlockDelta(0, "text_delta", "text", s) },
		Thought: func(s string) string { return BlockDelta(0, "thinking_delta", "thinking", s) },
		Call: func(index int, id, name, arguments string) string {
			return BlockStart(index, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, name)) +
				BlockDelta(index, "input_json_delta", "partial_json", arguments)
		},
		Finish: func(word, usage string) string {
			return Typed("message_delta", `"delta":{"stop_reason":%q},"usage":%s`, word, usage)
		},
		Usage: func(fresh, cached, output int) string {
			return fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}`, fresh, cached, output)
		},
		Error: func(object string) string { return Typed("error", `"error":%s`, object) },
	}
}

// Parts returns an event of the Gemini dialect that has these parts.
func Parts(parts string, args ...any) string {
	return Data(`{"candidates":[{"content":{"role":"model","parts":[%s]}}]}`, fmt.Sprintf(parts, args...))
}

// Gemini returns Google's dialect.
func Gemini() Dialect {
	return Dialect{
		Kind: "gemini", Start: Parts(`{"text":""}`), Stop: "STOP", Length: "MAX_TOKENS", Refusal: "SAFETY",
		Text:    func(s string) string { return Parts(`{"text":%s}`, quote(s)) },
		Thought: func(s string) string { return Parts(`{"text":%s,"thought":true}`, quote(s)) },
		Call: func(_ int, id, name, arguments string) string {
			return Parts(`{"functionCall":{"id":%q,"name":%q,"args":%s}}`, id, name, cmp.Or(arguments, "null"))
		},
		Finish: func(word, usage string) string {
			return Data(`{"candidates":[{"finishReason":%q}],"usageMetadata":%s}`, word, usage)
		},
		Usage: func(fresh, cached, output int) string {
			return fmt.Sprintf(`{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}`,
				fresh+cached, cached, output, fresh+cached+output)
		},
		Error: func(object string) string { return Data(`{"error":%s}`, object) },
	}
}
