package modelserver

import "encoding/json"

// signature stands for the provider's seal on its reasoning.
const signature = "c2NyaXB0ZWQ="

func (a *answer) message() object {
	content := []object{}
	if a.Reasoning != "" {
		content = append(content, object{"type": "thinking", "thinking": a.Reasoning, "signature": signature})
	}
	if a.Text != "" {
		content = append(content, object{"type": "text", "text": a.Text})
	}
	for _, call := range a.Calls {
		var input any = json.RawMessage(call.Arguments)
		if !json.Valid([]byte(call.Arguments)) {
			input = call.Arguments
		}
		content = append(content, toolUse(call, input))
	}
	return a.messageEnvelope(content, a.stopReason(), a.Usage.Output)
}

func (a *answer) streamMessage() {
	index := -1
	delta := func(kind, field string) func(string) {
		return func(s string) {
			a.event(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: s}})
		}
	}
	block := func(start object, fill func()) {
		index++
		a.event(object{"type": "content_block_start", "index": index, "content_block": start})
		fill()
		a.event(object{"type": "content_block_stop", "index": index})
	}

	a.event(object{"type": "message_start", "message": a.messageEnvelope([]object{}, nil, min(a.Usage.Output, 1))})
	if a.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, func() {
			a.deltas(a.Reasoning, 0, delta("thinking_delta", "thinking"))
			delta("signature_delta", "signature")(signature)
		})
	}
	if a.Text != "" {
		block(object{"type": "text", "text": ""}, func() { a.deltas(a.Text, a.Pieces, delta("text_delta", "text")) })
	}
	for _, call := range a.Calls {
		block(toolUse(call, object{}), func() { a.deltas(call.Arguments, 0, delta("input_json_delta", "partial_json")) })
	}
	end := object{"type": "message_delta", "delta": object{"stop_reason": a.stopReason(), "stop_sequence": nil}}
	a.event(a.withUsage(end, object{"output_tokens": a.Usage.Output}))
	a.event(object{"type": "message_stop"})
}

func (a *answer) messageEnvelope(content []object, stopReason any, output int) object {
	return a.withUsage(object{
		"id": a.id("msg_"), "type": "message", "role": "assistant", "model": a.Model,
		"content": content, "stop_reason": stopReason, "stop_sequence": nil,
	}, object{
		"input_tokens":                a.Usage.Input,
		"cache_read_input_tokens":     a.Usage.CacheRead,
		"cache_creation_input_tokens": a.Usage.CacheWrite,
		"output_tokens":               output,
	})
}

func toolUse(call Call, input any) object {
	return object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input}
}

func (a *answer) stopReason() string {
	return a.finish("end_turn", "tool_use", "max_tokens", "refusal")
}
