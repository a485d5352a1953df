package chat

import (
	"cmp"
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// chunk is a whole reply or one event of a stream: the two share a shape.
type chunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Delta   *delta          `json:"delta"`
		Message *delta          `json:"message"`
		Finish  wire.Text       `json:"finish_reason"`
		Usage   *usage          `json:"usage"`
		Error   json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage   *usage `json:"usage"`
	Timings struct {
		Cached wire.Count `json:"cache_n"`
	} `json:"timings"`
	Object string          `json:"object"`
	Error  json.RawMessage `json:"error"`
}

type delta struct {
	Content          content           `json:"content"`
	Refusal          wire.Text         `json:"refusal"`
	ReasoningContent content           `json:"reasoning_content"`
	Reasoning        content           `json:"reasoning"`
	Details          []json.RawMessage `json:"reasoning_details"`
	ToolCalls        []callPiece       `json:"tool_calls"`
}

// content is a string, or the typed parts that some servers send in its place.
type content struct{ text, thinking wire.Text }

func (c *content) UnmarshalJSON(data []byte) error {
	type plain struct {
		Text wire.Text `json:"text"`
	}
	var parts []struct {
		plain
		Thinking json.RawMessage `json:"thinking"`
	}
	switch data[0] {
	case '{':
		data = []byte("[" + string(data) + "]")
	case '[':
	default:
		return c.text.UnmarshalJSON(data)
	}
	err := wire.Unmarshal(data, &parts)
	var text, thinking []byte
	for _, p := range parts {
		text = append(text, p.Text...)
		inner := make([]plain, 1)
		if len(p.Thinking) > 0 && p.Thinking[0] == '[' {
			_ = wire.Unmarshal(p.Thinking, &inner)
		} else if len(p.Thinking) > 0 {
			_ = inner[0].Text.UnmarshalJSON(p.Thinking)
		}
		for _, q := range inner {
			thinking = append(thinking, q.Text...)
		}
	}
	c.text, c.thinking = wire.Text(text), wire.Text(thinking)
	return err
}

type decoder struct {
	reply           wire.Reply
	text, reasoning *wire.Draft
	thoughts        thoughts
	calls           calls
	streamed        bool // A delta has come, so a message would repeat it.
}

// NewDecoder implements [wire.Codec].
func (c *Codec) NewDecoder() wire.Decoder { return &decoder{reply: wire.Reply{Origin: c.origin}} }

func (d *decoder) Reply() *wire.Reply { return &d.reply }

func (d *decoder) Whole(body []byte) error { return d.Event(body) }

func (d *decoder) Event(data []byte) error {
	var c chunk
	if err := wire.Unmarshal(data, &c); err != nil {
		return err
	}
	d.reply.Model = cmp.Or(c.Model, d.reply.Model)
	var failure error
	if len(c.Choices) > 0 {
		choice := c.Choices[0]
		if choice.Message != nil && !d.streamed {
			d.take(choice.Message, true)
		} else if choice.Delta != nil {
			d.streamed = true
			d.take(choice.Delta, false)
		}
		c.Usage = cmp.Or(c.Usage, choice.Usage)
		if failure = d.reply.Finish(choice.Finish); wire.Present(choice.Error) {
			failure = wire.Failure(choice.Error)
		}
	}
	if c.Usage != nil {
		d.reply.Count(c.Usage.counts(c.Timings.Cached))
	}
	if wire.Present(c.Error) || c.Object == "error" {
		return wire.Failure(data)
	}
	return failure
}

func (d *decoder) take(m *delta, whole bool) {
	// Servers that fill several of these fields put the same words in each.
	thought := cmp.Or(m.ReasoningContent.text, m.Reasoning.text, m.Content.thinking)
	if detail := d.thoughts.add(&d.reply, m.Details, whole); thought != "" || len(m.Details) > 0 {
		if d.reasoning == nil {
			d.reasoning = d.reply.Open(llm.PartReasoning)
			d.reasoning.State = &d.thoughts
		}
		d.reply.Write(d.reasoning, cmp.Or(thought, detail))
	}
	if m.ReasoningContent.text != "" {
		d.thoughts.field = "reasoning_content"
	} else if m.Reasoning.text != "" {
		d.thoughts.field = "reasoning"
	}
	if text := m.Content.text + m.Refusal; text != "" {
		if d.text == nil {
			d.text = d.reply.Open(llm.PartText)
		}
		d.reply.Write(d.text, text)
	}
	if m.Refusal != "" {
		d.reply.Refuse()
	}
	for _, piece := range m.ToolCalls {
		d.calls.add(&d.reply, piece, whole)
	}
}
