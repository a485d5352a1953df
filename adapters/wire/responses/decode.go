package responses

import (
	"cmp"
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type event struct {
	Type         string          `json:"type"`
	Index        wire.Count      `json:"output_index"`
	ItemID       wire.Text       `json:"item_id"`
	SummaryIndex wire.Count      `json:"summary_index"`
	Delta        wire.Text       `json:"delta"`
	Arguments    wire.Text       `json:"arguments"`
	Item         json.RawMessage `json:"item"`
	Response     response        `json:"response"`
	Error        json.RawMessage `json:"error"`
}

type response struct {
	Model      string            `json:"model"`
	Status     wire.Text         `json:"status"`
	Output     []json.RawMessage `json:"output"`
	Usage      *usage            `json:"usage"`
	Error      json.RawMessage   `json:"error"`
	Incomplete struct {
		Reason wire.Text `json:"reason"`
	} `json:"incomplete_details"`
}

type usage struct {
	Input        wire.Count `json:"input_tokens"`
	Output       wire.Count `json:"output_tokens"`
	Total        wire.Count `json:"total_tokens"`
	InputDetails struct {
		Cached  wire.Count `json:"cached_tokens"`
		Written wire.Count `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning wire.Count `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	wire.Bill
}

type decoder struct {
	reply wire.Reply
	items items
}

// NewDecoder implements [wire.Codec].
func (c *Codec) NewDecoder() wire.Decoder {
	d := &decoder{reply: wire.Reply{Origin: c.origin}}
	d.items = newItems(&d.reply)
	return d
}

func (d *decoder) Reply() *wire.Reply { return &d.reply }

func (d *decoder) Whole(body []byte) error {
	var r response
	if err := wire.Unmarshal(body, &r); err != nil {
		return err
	}
	return d.finish(r, r.Status)
}

func (d *decoder) Event(data []byte) error {
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.Failure(data)
	}
	d.reply.Model = cmp.Or(e.Response.Model, d.reply.Model)
	part := func(kind llm.PartKind) *wire.Draft { return d.items.find(kind, e.Index, e.ItemID) }
	switch e.Type {
	case "response.output_item.added":
		d.items.start(e.Item, e.Index)
	case "response.output_item.done":
		d.items.settle(e.Item, e.Index)
	case "response.refusal.delta":
		d.reply.Refuse()
		fallthrough
	case "response.output_text.delta":
		d.reply.Write(part(llm.PartText), e.Delta)
	case "response.reasoning_summary_part.added":
		if e.SummaryIndex.N > 0 {
			d.reply.Write(part(llm.PartReasoning), betweenSummaries)
		}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.reply.Write(part(llm.PartReasoning), e.Delta)
	case "response.function_call_arguments.delta":
		d.reply.Write(part(llm.PartToolCall), e.Delta)
	case "response.function_call_arguments.done":
		if e.Arguments != "" {
			d.reply.Settle(part(llm.PartToolCall), e.Arguments)
		}
	case "response.completed", "response.incomplete", "response.failed":
		d.reply.End()
		// Where the event and the status disagree, the worse one is believed.
		if e.Type == "response.completed" {
			return d.finish(e.Response, cmp.Or(e.Response.Status, "completed"))
		}
		return d.finish(e.Response, wire.Text(e.Type[len("response."):]))
	}
	return nil
}

func (d *decoder) finish(r response, status wire.Text) error {
	d.reply.Model = cmp.Or(r.Model, d.reply.Model)
	d.items.settleAll(r.Output)
	if u := r.Usage; u != nil {
		d.reply.Count(wire.Counts{
			Prompt: u.Input, CacheRead: u.InputDetails.Cached, CacheWrite: u.InputDetails.Written,
			Output: u.Output, Reasoning: u.OutputDetails.Reasoning, Total: u.Total, Cost: u.USD(),
		})
	}
	switch {
	case wire.Present(r.Error):
		return wire.Failure(r.Error)
	case status == "queued" || status == "in_progress":
		return wire.Errorf(llm.Truncated, "the reply came before it was finished, with the status %q", status)
	case status == "incomplete" && wire.Meaning(r.Incomplete.Reason) == llm.FinishRefusal:
		return d.reply.Finish(r.Incomplete.Reason)
	case status == "incomplete":
		d.reply.FinishAs(llm.FinishLength, cmp.Or(r.Incomplete.Reason, status))
	case status == "completed" || status == "failed" || status == "cancelled":
		return d.reply.Finish(status)
	}
	return nil // Any other status may belong to a body that is no reply at all.
}
