package ollama

import (
	"cmp"
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// line is a whole reply or one piece of a stream: the two share a shape.
type line struct {
	Model   string `json:"model"`
	Message struct {
		Content  wire.Text  `json:"content"`
		Thinking wire.Text  `json:"thinking"`
		Calls    []toolCall `json:"tool_calls"`
	} `json:"message"`
	Done   bool            `json:"done"`
	Reason wire.Text       `json:"done_reason"`
	Prompt wire.Count      `json:"prompt_eval_count"`
	Output wire.Count      `json:"eval_count"`
	Error  json.RawMessage `json:"error"`
}

type decoder struct {
	reply           wire.Reply
	text, reasoning *wire.Draft
}

// NewDecoder implements [wire.Codec].
func (c *Codec) NewDecoder() wire.Decoder { return &decoder{reply: wire.Reply{Origin: c.origin}} }

func (d *decoder) ByLine() {}

func (d *decoder) Reply() *wire.Reply { return &d.reply }

func (d *decoder) Whole(body []byte) error { return d.Event(body) }

func (d *decoder) Event(data []byte) error {
	var l line
	if err := wire.Unmarshal(data, &l); err != nil {
		return err
	}
	if wire.Present(l.Error) {
		return wire.Failure(data)
	}
	d.reply.Model = cmp.Or(l.Model, d.reply.Model)
	if l.Message.Thinking != "" && d.reasoning == nil {
		d.reasoning = d.reply.Open(llm.PartReasoning)
		d.reasoning.State = replay{Field: "reasoning"}
	}
	d.reply.Write(d.reasoning, l.Message.Thinking)
	if l.Message.Content != "" && d.text == nil {
		d.text = d.reply.Open(llm.PartText)
	}
	d.reply.Write(d.text, l.Message.Content)
	for _, call := range l.Message.Calls { // A call always comes whole.
		draft := d.reply.Open(llm.PartToolCall)
		draft.Name = call.Function.Name
		d.reply.Write(draft, cmp.Or(wire.Text(call.Function.Arguments), "{}"))
	}
	if !l.Done {
		return nil
	}
	d.reply.Count(wire.Counts{Prompt: l.Prompt, Output: l.Output})
	if l.Reason == "" { // So it reports that it lost its connection to the model.
		return wire.Errorf(llm.Truncated, "the reply ended with no reason")
	}
	d.reply.End()
	return d.reply.Finish(l.Reason)
}
