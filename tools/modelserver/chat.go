package modelserver

import "io"

func (a *answer) chat() object {
	message := object{"role": "assistant", "content": a.Text}
	if a.Reasoning != "" {
		message["reasoning_content"] = a.Reasoning
	}
	var calls []object
	for _, call := range a.Calls {
		calls = append(calls, chatCall(call, call.Arguments))
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	choice := object{"index": 0, "message": message, "finish_reason": a.chatFinish()}
	return a.withUsage(a.chatEnvelope("chat.completion", choice), a.chatUsage())
}

func (a *answer) streamChat() {
	chunk := func(delta object, finish any) {
		a.event(a.chatEnvelope("chat.completion.chunk", object{"index": 0, "delta": delta, "finish_reason": finish}))
	}
	chunk(object{"role": "assistant", "content": ""}, nil)
	a.deltas(a.Reasoning, 0, func(s string) { chunk(object{"reasoning_content": s}, nil) })
	a.deltas(a.Text, a.Pieces, func(s string) { chunk(object{"content": s}, nil) })
	for i, call := range a.Calls {
		start := chatCall(call, "")
		start["index"] = i
		chunk(object{"tool_calls": []object{start}}, nil)
		a.deltas(call.Arguments, 0, func(s string) {
			chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": s}}}}, nil)
		})
	}
	chunk(object{}, a.chatFinish())
	if a.req.wantsUsage && !a.NoUsage {
		a.event(a.withUsage(a.chatEnvelope("chat.completion.chunk"), a.chatUsage()))
	}
	_, _ = io.WriteString(a.w, "data: [DONE]\n\n")
}

func (a *answer) chatEnvelope(kind string, choices ...object) object {
	return object{
		"id": a.id("chatcmpl-"), "object": kind, "created": created, "model": a.Model,
		"choices": append([]object{}, choices...),
	}
}

func chatCall(call Call, arguments string) object {
	return object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": arguments}}
}

func (a *answer) chatFinish() string {
	return a.finish("stop", "tool_calls", "length", "content_filter")
}

func (a *answer) chatUsage() object {
	u := a.Usage
	return object{
		"prompt_tokens":             u.prompt(),
		"completion_tokens":         u.Output,
		"total_tokens":              u.prompt() + u.Output,
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
}
