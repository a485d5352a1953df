package messages

import (
	"fmt"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type writer struct {
	id, model string
	started   bool
	// blocks counts those that have ended, and open is the type of the next, if it has begun.
	blocks int
	open   string
}

func (w *writer) message(content []wire.Object, stop any, u llm.Usage) wire.Object {
	return wire.Object{
		"id": w.id, "type": "message", "role": "assistant", "model": w.model, "content": content,
		"stop_reason": stop, "stop_sequence": nil, "usage": usageOf(u),
	}
}

func (w *writer) Whole(dst []byte, resp *llm.Response) []byte {
	content := []wire.Object{}
	if reasoning := resp.Message.Reasoning(); reasoning != "" {
		content = append(content, wire.Object{"type": "thinking", "thinking": reasoning, "signature": wire.SealPrefix})
	}
	if text := resp.Message.Text(); text != "" {
		content = append(content, wire.Object{"type": "text", "text": text})
	}
	content = append(content, callBlocks(resp.Message)...)
	return append(dst, wire.JSON(w.message(content, stopWord(resp), wire.Counted(resp)))...)
}

func (w *writer) Event(dst []byte, ev llm.Event) []byte {
	if !w.started {
		w.started = true
		dst = wire.TypedEvent(dst, "message_start", wire.Object{"message": w.message([]wire.Object{}, nil, llm.Usage{})})
	}
	switch {
	case ev.Text != "":
		return w.extend(dst, "text", ev.Text)
	case ev.Response == nil:
		return w.extend(dst, "thinking", ev.Reasoning)
	}
	for _, block := range callBlocks(ev.Response.Message) {
		input, isCall := block["input"]
		if isCall {
			block["input"] = wire.Object{}
		}
		if dst = w.begin(dst, block); isCall {
			dst = w.delta(dst, "input_json", "partial_json", string(wire.JSON(input)))
		}
	}
	dst = wire.TypedEvent(w.end(dst), "message_delta", wire.Object{
		"delta": wire.Object{"stop_reason": stopWord(ev.Response), "stop_sequence": nil}, "usage": usageOf(wire.Counted(ev.Response)),
	})
	return wire.TypedEvent(dst, "message_stop", wire.Object{})
}

func (w *writer) extend(dst []byte, kind, text string) []byte {
	if w.open != kind {
		block := wire.Object{"type": kind, kind: ""}
		if kind == "thinking" {
			block["signature"] = ""
		}
		dst = w.begin(dst, block)
	}
	return w.delta(dst, kind, kind, text)
}

func (w *writer) begin(dst []byte, block wire.Object) []byte {
	dst = w.end(dst)
	w.open, _ = block["type"].(string)
	return wire.TypedEvent(dst, "content_block_start", wire.Object{"index": w.blocks, "content_block": block})
}

func (w *writer) delta(dst []byte, kind, field, text string) []byte {
	dst = fmt.Appendf(dst, "event: content_block_delta\n"+`data: {"type":"content_block_delta","index":%d,"delta":{"type":"%s_delta","%s":`, w.blocks, kind, field)
	return append(jsonscan.Quote(dst, text), "}}\n\n"...)
}

func (w *writer) end(dst []byte) []byte {
	if w.open == "" {
		return dst
	}
	if w.open == "thinking" {
		dst = w.delta(dst, "signature", "signature", wire.SealPrefix)
	}
	dst = wire.TypedEvent(dst, "content_block_stop", wire.Object{"index": w.blocks})
	w.blocks, w.open = w.blocks+1, ""
	return dst
}

// callBlocks returns a message's calls, after the seal that goes back with them. An input
// must be an object, so a broken one is wrapped, which fails the tool's own check.
func callBlocks(m *llm.Message) (blocks []wire.Object) {
	if seal := wire.Seal(m); seal != "" {
		blocks = append(blocks, wire.Object{"type": "redacted_thinking", "data": seal})
	}
	for _, c := range m.Calls() {
		var input any = wire.Arguments(c)
		if c.Broken != "" {
			input = wire.Object{"INVALID_JSON": c.Broken}
		}
		blocks = append(blocks, wire.Object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": input})
	}
	return blocks
}

func stopWord(resp *llm.Response) string {
	return map[llm.Finish]string{
		llm.FinishStop: "end_turn", llm.FinishToolCalls: "tool_use", llm.FinishLength: "max_tokens", llm.FinishRefusal: "refusal",
	}[wire.Ending(resp)]
}

func usageOf(u llm.Usage) wire.Object {
	return wire.Object{
		"input_tokens": u.Input, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite, "output_tokens": u.Output,
	}
}
