package chat

import (
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type writer struct {
	id, model  string
	created    int64
	wantsUsage bool
	// head is the JSON of every chunk, up to its choices. It is nil before the first.
	head []byte
}

func newWriter(in *wire.Inbound) *writer {
	return &writer{id: wire.NewID("chatcmpl-"), model: in.Model, created: time.Now().Unix(), wantsUsage: WantsUsage(in)}
}

func (w *writer) envelope(object string) wire.Object {
	return wire.Object{"id": w.id, "object": object, "created": w.created, "model": w.model}
}

func (w *writer) Whole(dst []byte, resp *llm.Response) []byte {
	message := callFields(resp.Message, false)
	message["role"], message["content"] = "assistant", nil
	if text := resp.Message.Text(); text != "" || resp.Finish != llm.FinishToolCalls {
		message["content"] = text
	}
	if reasoning := resp.Message.Reasoning(); reasoning != "" {
		message["reasoning_content"] = reasoning
	}
	reply := w.envelope("chat.completion")
	reply["choices"] = []wire.Object{{"index": 0, "message": message, "finish_reason": finishWord(resp)}}
	if resp.Usage != nil {
		reply["usage"] = usageOf(resp.Usage)
	}
	return append(dst, wire.JSON(reply)...)
}

func (w *writer) Event(dst []byte, ev llm.Event) []byte {
	if w.head == nil {
		w.head = wire.JSON(w.envelope("chat.completion.chunk"))
		w.head = append(w.head[:len(w.head)-1], `,"choices":`...)
		dst = w.chunk(dst, []byte(`{"role":"assistant","content":""}`), "null")
	}
	switch {
	case ev.Text != "":
		return w.chunk(dst, append(jsonscan.Quote([]byte(`{"content":`), ev.Text), '}'), "null")
	case ev.Response == nil:
		return w.chunk(dst, append(jsonscan.Quote([]byte(`{"reasoning_content":`), ev.Reasoning), '}'), "null")
	}
	if calls := callFields(ev.Response.Message, true); len(calls) > 0 {
		dst = w.chunk(dst, wire.JSON(calls), "null")
	}
	dst = w.chunk(dst, []byte("{}"), `"`+finishWord(ev.Response)+`"`)
	if w.wantsUsage && ev.Response.Usage != nil {
		last := w.envelope("chat.completion.chunk")
		last["choices"], last["usage"] = []any{}, usageOf(ev.Response.Usage)
		dst = sse.Append(dst, "", wire.JSON(last))
	}
	return sse.Append(dst, "", []byte("[DONE]"))
}

func (w *writer) chunk(dst, delta []byte, finish string) []byte {
	dst = append(append(append(dst, "data: "...), w.head...), `[{"index":0,"delta":`...)
	return append(append(append(append(dst, delta...), `,"finish_reason":`...), finish...), "}]}\n\n"...)
}

// callFields returns a message's calls, and the seal that goes back with them.
func callFields(m *llm.Message, indexed bool) wire.Object {
	fields := wire.Object{}
	var calls []wire.Object
	for i, c := range m.Calls() {
		call := wire.Object{"id": c.ID, "type": "function", "function": wire.Object{"name": c.Name, "arguments": wire.WrittenArguments(c)}}
		if indexed {
			call["index"] = i
		}
		calls = append(calls, call)
		fields["tool_calls"] = calls
	}
	if seal := wire.Seal(m); seal != "" {
		fields["reasoning_details"] = []wire.Object{{"type": "reasoning.encrypted", "index": 0, "data": seal}}
	}
	return fields
}

func finishWord(resp *llm.Response) string {
	if ending := wire.Ending(resp); ending != llm.FinishRefusal {
		return string(ending)
	}
	return "content_filter"
}

func usageOf(u *llm.Usage) wire.Object {
	return wire.Object{
		"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Total(),
		"prompt_tokens_details":     wire.Object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": wire.Object{"reasoning_tokens": u.Reasoning},
	}
}
