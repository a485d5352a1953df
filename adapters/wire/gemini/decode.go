package gemini

import (
	"cmp"
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// chunk is a whole reply or one event of a stream: the two share a shape.
type chunk struct {
	Model      string `json:"modelVersion"`
	Candidates []struct {
		Index   wire.Count `json:"index"`
		Content struct {
			Parts []piece `json:"parts"`
		} `json:"content"`
		Finish wire.Text `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		Blocked wire.Text `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage *usage          `json:"usageMetadata"`
	Error json.RawMessage `json:"error"`
}

type piece struct {
	Text    wire.Text `json:"text"`
	Thought bool      `json:"thought"`
	Call    *struct {
		Name      string    `json:"name"`
		Arguments wire.Text `json:"args"`
	} `json:"functionCall"`
	Signature string `json:"thoughtSignature"`
}

type usage struct {
	Prompt     wire.Count `json:"promptTokenCount"`
	ToolPrompt wire.Count `json:"toolUsePromptTokenCount"`
	Cached     wire.Count `json:"cachedContentTokenCount"`
	Answer     wire.Count `json:"candidatesTokenCount"`
	Thoughts   wire.Count `json:"thoughtsTokenCount"`
	Total      wire.Count `json:"totalTokenCount"`
}

func (u *usage) counts() wire.Counts {
	c := wire.Counts{Prompt: u.Prompt, CacheRead: u.Cached, Output: u.Answer, Reasoning: u.Thoughts, Total: u.Total}
	c.Prompt.N += u.ToolPrompt.N
	if !u.Total.Known {
		c.Output.N += u.Thoughts.N // With no total to show otherwise, thoughts lie outside the answer.
	}
	return c
}

type decoder struct {
	reply wire.Reply
	open  *wire.Draft // The text or reasoning that the next piece may continue.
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
	var finish wire.Text
	for _, candidate := range c.Candidates {
		if candidate.Index.N != 0 {
			continue
		}
		for _, p := range candidate.Content.Parts {
			d.take(p)
		}
		finish = candidate.Finish
	}
	if c.Usage != nil {
		d.reply.Count(c.Usage.counts())
	}
	switch {
	case wire.Present(c.Error):
		return wire.Failure(data)
	case c.Feedback.Blocked != "":
		d.reply.FinishAs(llm.FinishRefusal, c.Feedback.Blocked)
	case finish != "FINISH_REASON_UNSPECIFIED":
		return d.reply.Finish(finish)
	}
	return nil
}

// take keeps a signed piece as a part of its own, since a signature must go back
// on just the part that it came with.
func (d *decoder) take(p piece) {
	kind, text := llm.PartText, p.Text
	switch {
	case p.Call != nil:
		kind, text = llm.PartToolCall, cmp.Or(p.Call.Arguments, "{}") // A call always comes whole.
	case p.Text == "" && p.Signature == "":
		return
	case p.Thought:
		kind = llm.PartReasoning
	}
	if p.Call == nil && p.Signature == "" {
		if d.open == nil || d.open.Kind != kind {
			d.open = d.reply.Open(kind)
		}
		d.reply.Write(d.open, text)
		return
	}
	whole := d.reply.Open(kind)
	if p.Call != nil {
		whole.Name = p.Call.Name
	}
	whole.State, d.open = replay{p.Signature}, nil
	d.reply.Hold(len(p.Signature) + len(whole.Name))
	d.reply.Write(whole, text)
}
