package modelserver

import "maps"

func (a *answer) response() object {
	output := []object{}
	if a.Reasoning != "" {
		output = append(output, a.reasoningItem(summaryText(a.Reasoning)))
	}
	if a.Text != "" {
		output = append(output, a.messageItem("completed", outputText(a.Text)))
	}
	for _, call := range a.Calls {
		output = append(output, callItem(call, "completed", call.Arguments))
	}
	response := a.responseEnvelope("completed", output)
	if reason := a.finish("", "", "max_output_tokens", "content_filter"); reason != "" {
		response["status"] = "incomplete"
		response["incomplete_details"] = object{"reason": reason}
	}
	u := a.Usage
	return a.withUsage(response, object{
		"input_tokens":          u.prompt(),
		"output_tokens":         u.Output,
		"total_tokens":          u.prompt() + u.Output,
		"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
	})
}

func (a *answer) streamResponse() {
	s := responseStream{answer: a}
	s.send("created", object{"response": a.responseEnvelope("in_progress", []object{})})
	if a.Reasoning != "" {
		s.reasoning()
	}
	if a.Text != "" {
		s.text()
	}
	for _, call := range a.Calls {
		s.call(call)
	}
	response := a.response()
	status, _ := response["status"].(string)
	s.send(status, object{"response": response})
}

// responseStream numbers the events and the items of a streamed response.
type responseStream struct {
	*answer
	sequence, index int
}

func (s *responseStream) send(kind string, fields ...object) {
	event := object{"type": "response." + kind, "sequence_number": s.sequence}
	for _, f := range fields {
		maps.Copy(event, f)
	}
	s.sequence++
	s.event(event)
}

// open starts an item, and returns the fields by which later events point at it.
func (s *responseStream) open(item object) object {
	s.send("output_item.added", object{"output_index": s.index, "item": item})
	return object{"output_index": s.index, "item_id": item["id"]}
}

func (s *responseStream) close(item object) {
	s.send("output_item.done", object{"output_index": s.index, "item": item})
	s.index++
}

func (s *responseStream) reasoning() {
	at := s.open(s.reasoningItem())
	at["summary_index"] = 0
	s.send("reasoning_summary_part.added", at, object{"part": summaryText("")})
	s.deltas(s.Reasoning, 0, func(d string) { s.send("reasoning_summary_text.delta", at, object{"delta": d}) })
	s.send("reasoning_summary_text.done", at, object{"text": s.Reasoning})
	s.send("reasoning_summary_part.done", at, object{"part": summaryText(s.Reasoning)})
	s.close(s.reasoningItem(summaryText(s.Reasoning)))
}

func (s *responseStream) text() {
	at := s.open(s.messageItem("in_progress"))
	at["content_index"] = 0
	s.send("content_part.added", at, object{"part": outputText("")})
	s.deltas(s.Text, s.Pieces, func(d string) { s.send("output_text.delta", at, object{"delta": d}) })
	s.send("output_text.done", at, object{"text": s.Text})
	s.send("content_part.done", at, object{"part": outputText(s.Text)})
	s.close(s.messageItem("completed", outputText(s.Text)))
}

func (s *responseStream) call(call Call) {
	kind, field := callNames(call)
	at := s.open(callItem(call, "in_progress", ""))
	s.deltas(call.Arguments, 0, func(d string) { s.send(kind+"_"+field+".delta", at, object{"delta": d}) })
	s.send(kind+"_"+field+".done", at, object{field: call.Arguments})
	s.close(callItem(call, "completed", call.Arguments))
}

func (a *answer) responseEnvelope(status string, output []object) object {
	return object{
		"id": a.id("resp_"), "object": "response", "created_at": created, "model": a.Model,
		"status": status, "output": output,
	}
}

func (a *answer) reasoningItem(summary ...object) object {
	return object{"id": a.id("rs_"), "type": "reasoning", "summary": append([]object{}, summary...), "encrypted_content": signature}
}

func (a *answer) messageItem(status string, content ...object) object {
	return object{"id": a.id("msg_"), "type": "message", "role": "assistant", "status": status, "content": append([]object{}, content...)}
}

func callItem(call Call, status, arguments string) object {
	kind, field := callNames(call)
	item := object{"id": "fc_" + call.ID, "type": kind, "status": status, "call_id": call.ID, "name": call.Name, field: arguments}
	if call.Namespace != "" {
		item["namespace"] = call.Namespace
	}
	return item
}

// callNames returns the type of a call's item, and the field that holds its arguments.
func callNames(call Call) (kind, field string) {
	if call.Custom {
		return "custom_tool_call", "input"
	}
	return "function_call", "arguments"
}

func summaryText(text string) object { return object{"type": "summary_text", "text": text} }

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}
