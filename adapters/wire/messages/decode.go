package messages

import (
	"cmp"
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type event struct {
	Type    string          `json:"type"`
	Index   wire.Count      `json:"index"`
	Message reply           `json:"message"`
	Block   piece           `json:"content_block"`
	Delta   piece           `json:"delta"`
	Usage   *usage          `json:"usage"`
	Error   json.RawMessage `json:"error"`
}

type reply struct {
	Model   string          `json:"model"`
	Content []piece         `json:"content"`
	Stop    wire.Text       `json:"stop_reason"`
	Usage   *usage          `json:"usage"`
	Error   json.RawMessage `json:"error"`
}

// piece is a block, or a delta to a block or to the reply.
type piece struct {
	Type      string    `json:"type"`
	Text      wire.Text `json:"text"`
	Thinking  wire.Text `json:"thinking"`
	Signature string    `json:"signature"`
	Data      string    `json:"data"`
	Name      string    `json:"name"`
	Input     wire.Text `json:"input"`
	JSON      wire.Text `json:"partial_json"`
	Stop      wire.Text `json:"stop_reason"`
}

type usage struct {
	Input         wire.Count `json:"input_tokens"`
	CacheRead     wire.Count `json:"cache_read_input_tokens"`
	CacheWrite    wire.Count `json:"cache_creation_input_tokens"`
	Output        wire.Count `json:"output_tokens"`
	OutputDetails struct {
		Thinking wire.Count `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	wire.Bill
}

// draft is a block being assembled. One of a type that we have no use for, such
// as a call that the provider runs itself, has no Draft.
type draft struct {
	*wire.Draft
	signature []byte
	preset    bool // The call's input came with its start, and any deltas replace it.
}

// MarshalJSON gives the state of a thinking block.
func (b *draft) MarshalJSON() ([]byte, error) {
	return wire.JSON(replay{Signature: string(b.signature)}), nil
}

type decoder struct {
	reply   wire.Reply
	byIndex map[wire.Count]*draft
	latest  *draft
}

// NewDecoder implements [wire.Codec].
func (c *Codec) NewDecoder() wire.Decoder {
	return &decoder{reply: wire.Reply{Origin: c.origin}, byIndex: map[wire.Count]*draft{}}
}

func (d *decoder) Reply() *wire.Reply { return &d.reply }

func (d *decoder) Whole(body []byte) error {
	var r reply
	if err := wire.Unmarshal(body, &r); err != nil {
		return err
	}
	if err := d.take(r); !wire.Present(r.Error) {
		return err
	}
	return wire.Failure(body)
}

func (d *decoder) Event(data []byte) error {
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.Failure(data)
	}
	switch e.Type {
	case "message_start":
		e.Message.Stop = "" // Some servers fill it in before they know.
		return d.take(e.Message)
	case "content_block_start":
		d.byIndex[e.Index] = d.open(e.Block)
	case "content_block_delta":
		d.extend(cmp.Or(d.byIndex[e.Index], d.latest), e.Delta)
	case "message_delta":
		return d.take(reply{Stop: e.Delta.Stop, Usage: e.Usage})
	case "message_stop":
		d.reply.End()
	}
	return nil
}

func (d *decoder) take(r reply) error {
	d.reply.Model = cmp.Or(r.Model, d.reply.Model)
	for _, p := range r.Content {
		d.open(p)
	}
	if u := r.Usage; u != nil {
		d.reply.Count(wire.Counts{
			Fresh: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
			Output: u.Output, Reasoning: u.OutputDetails.Thinking, Cost: u.USD(),
		})
	}
	return d.reply.Finish(r.Stop)
}

func (d *decoder) open(p piece) *draft {
	b := &draft{}
	d.latest = b
	d.reply.Hold(len(p.Name) + len(p.Data))
	switch p.Type {
	case "text":
		b.Draft = d.reply.Open(llm.PartText)
	case "thinking":
		b.Draft = d.reply.Open(llm.PartReasoning)
	case "redacted_thinking":
		d.reply.Open(llm.PartReasoning).State = replay{Data: p.Data}
	case "tool_use":
		b.Draft = d.reply.Open(llm.PartToolCall)
		b.Name = p.Name
		// An empty object only holds the place, and must not hide that a call was cut.
		if b.preset = p.Input != "{}"; b.preset {
			d.reply.Write(b.Draft, p.Input)
		}
	}
	d.extend(b, p)
	return b
}

func (d *decoder) extend(b *draft, p piece) {
	if p.Type == "text_delta" && (b == nil || b.Draft == nil || b.Kind != llm.PartText) {
		if b = d.latest; b == nil || b.Draft == nil || b.Kind != llm.PartText {
			b = d.open(piece{Type: "text"}) // Text is kept even if its block was not announced.
		}
	}
	switch {
	case b == nil || b.Draft == nil:
	case b.Kind == llm.PartText:
		d.reply.Write(b.Draft, p.Text)
	case b.Kind == llm.PartReasoning:
		d.reply.Write(b.Draft, p.Thinking)
		if p.Signature != "" {
			b.signature, b.State = append(b.signature, p.Signature...), b
			d.reply.Hold(len(p.Signature))
		}
	case b.preset && p.JSON != "":
		b.preset = false
		d.reply.Settle(b.Draft, p.JSON)
	default:
		d.reply.Write(b.Draft, p.JSON)
	}
}
