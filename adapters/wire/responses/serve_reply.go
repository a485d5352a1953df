package responses

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type writer struct {
	id, model string
	created   int64
	tools     map[string]toolName

	sequence int
	// output holds the items that have ended.
	output []wire.Object
	// open is the sort of item being streamed, if any, itemID its id and text its text so far.
	open   *prose
	itemID string
	text   []byte
}

// prose is a sort of item whose text is streamed: the words of its events and fields.
type prose struct {
	prefix, partEvent, textEvent, index string
	part                                func(text string) wire.Object
	item                                func(id string, parts []wire.Object) wire.Object
}

var (
	answer = prose{
		"msg_", "response.content_part", "response.output_text", "content_index",
		func(text string) wire.Object {
			return wire.Object{"type": "output_text", "text": text, "annotations": []any{}}
		},
		func(id string, parts []wire.Object) wire.Object {
			return wire.Object{"type": "message", "id": id, "role": "assistant", "status": "completed", "content": parts}
		},
	}
	thought = prose{
		"rs_", "response.reasoning_summary_part", "response.reasoning_summary_text", "summary_index",
		func(text string) wire.Object { return wire.Object{"type": "summary_text", "text": text} },
		func(id string, parts []wire.Object) wire.Object {
			return wire.Object{"type": "reasoning", "id": id, "summary": parts, "encrypted_content": wire.SealPrefix}
		},
	}
)

func (w *writer) response(status string) wire.Object {
	return wire.Object{
		"id": w.id, "object": "response", "created_at": w.created, "model": w.model, "status": status, "output": w.output,
		"error": nil, "incomplete_details": nil, "parallel_tool_calls": true, "tool_choice": "auto", "tools": []any{},
	}
}

func (w *writer) ended(resp *llm.Response) (status string, reply wire.Object) {
	reason := map[llm.Finish]string{llm.FinishLength: "max_output_tokens", llm.FinishRefusal: "content_filter"}[wire.Ending(resp)]
	if status = "completed"; reason != "" {
		status = "incomplete"
	}
	if reply = w.response(status); reason != "" {
		reply["incomplete_details"] = wire.Object{"reason": reason}
	}
	if u := resp.Usage; u != nil {
		reply["usage"] = wire.Object{
			"input_tokens": u.Prompt(), "output_tokens": u.Output, "total_tokens": u.Total(),
			"input_tokens_details":  wire.Object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			"output_tokens_details": wire.Object{"reasoning_tokens": u.Reasoning},
		}
	}
	return status, reply
}

func (w *writer) Whole(dst []byte, resp *llm.Response) []byte {
	add := func(p *prose, text string) {
		if text != "" {
			w.output = append(w.output, p.item(wire.NewID(p.prefix), []wire.Object{p.part(text)}))
		}
	}
	add(&thought, resp.Message.Reasoning())
	add(&answer, resp.Message.Text())
	w.output = append(w.output, w.callItems(resp.Message)...)
	_, reply := w.ended(resp)
	return append(dst, wire.JSON(reply)...)
}

func (w *writer) Event(dst []byte, ev llm.Event) []byte {
	if w.sequence == 0 {
		dst = w.emit(dst, "response.created", wire.Object{"response": w.response("in_progress")})
	}
	switch {
	case ev.Text != "":
		return w.extend(dst, &answer, ev.Text)
	case ev.Response == nil:
		return w.extend(dst, &thought, ev.Reasoning)
	}
	dst = w.end(dst)
	for _, item := range w.callItems(ev.Response.Message) {
		dst = w.whole(dst, item)
	}
	status, reply := w.ended(ev.Response)
	return w.emit(dst, "response."+status, wire.Object{"response": reply})
}

func (w *writer) emit(dst []byte, name string, fields wire.Object) []byte {
	fields["sequence_number"] = w.sequence
	w.sequence++
	return wire.TypedEvent(dst, name, fields)
}

// about writes an event about the open item's one part.
func (w *writer) about(dst []byte, name, field string, value any) []byte {
	return w.emit(dst, name, wire.Object{"item_id": w.itemID, "output_index": len(w.output), w.open.index: 0, field: value})
}

func (w *writer) extend(dst []byte, p *prose, text string) []byte {
	if w.open != p {
		dst = w.end(dst)
		w.open, w.itemID, w.text = p, wire.NewID(p.prefix), w.text[:0]
		dst = w.about(w.added(dst, p.item(w.itemID, []wire.Object{})), p.partEvent+".added", "part", p.part(""))
	}
	w.text = append(w.text, text...)
	dst = fmt.Appendf(dst, "event: %s.delta\n"+`data: {"type":"%[1]s.delta","sequence_number":%d,"item_id":"%s","output_index":%d,"%s":0,"delta":`,
		p.textEvent, w.sequence, w.itemID, len(w.output), p.index)
	w.sequence++
	return append(jsonscan.Quote(dst, text), "}\n\n"...)
}

func (w *writer) end(dst []byte) []byte {
	p, text := w.open, string(w.text)
	if p == nil {
		return dst
	}
	dst = w.about(w.about(dst, p.textEvent+".done", "text", text), p.partEvent+".done", "part", p.part(text))
	w.open = nil
	return w.done(dst, p.item(w.itemID, []wire.Object{p.part(text)}))
}

func (w *writer) added(dst []byte, item wire.Object) []byte {
	if item["status"] != nil {
		item["status"] = "in_progress"
	}
	return w.emit(dst, "response.output_item.added", wire.Object{"output_index": len(w.output), "item": item})
}

func (w *writer) done(dst []byte, item wire.Object) []byte {
	w.output = append(w.output, item)
	return w.emit(dst, "response.output_item.done", wire.Object{"output_index": len(w.output) - 1, "item": item})
}

// whole streams an item that is already complete. Clients gather a function's
// arguments from its deltas, so they are sent as one.
func (w *writer) whole(dst []byte, item wire.Object) []byte {
	start := maps.Clone(item)
	arguments, isFunction := item["arguments"]
	if !isFunction {
		return w.done(w.added(dst, start), item)
	}
	start["arguments"] = ""
	dst = w.added(dst, start)
	dst = w.emit(dst, "response.function_call_arguments.delta", wire.Object{"item_id": item["id"], "output_index": len(w.output), "delta": arguments})
	dst = w.emit(dst, "response.function_call_arguments.done",
		wire.Object{"item_id": item["id"], "output_index": len(w.output), "name": item["name"], "arguments": arguments})
	return w.done(dst, item)
}

// callItems returns a message's calls, after the seal that goes back with them.
func (w *writer) callItems(m *llm.Message) (items []wire.Object) {
	if seal := wire.Seal(m); seal != "" {
		item := thought.item(wire.NewID(thought.prefix), []wire.Object{})
		item["encrypted_content"] = seal
		items = append(items, item)
	}
	for _, c := range m.Calls() {
		tool := w.tools[c.Name]
		item := wire.Object{"call_id": c.ID, "name": cmp.Or(tool.name, c.Name), "status": "completed"}
		if tool.namespace != "" {
			item["namespace"] = tool.namespace
		}
		var free struct {
			Input *string `json:"input"`
		}
		// A broken call to a custom tool stays a function call, so that its text is never run.
		if tool.custom && json.Unmarshal(c.Arguments, &free) == nil && free.Input != nil {
			item["type"], item["id"], item["input"] = "custom_tool_call", wire.NewID("ctc_"), *free.Input
		} else {
			item["type"], item["id"], item["arguments"] = "function_call", wire.NewID("fc_"), wire.WrittenArguments(c)
		}
		items = append(items, item)
	}
	return items
}
