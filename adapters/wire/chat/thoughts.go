package chat

import (
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
)

// thoughts gathers what must go back with the reasoning. Its JSON is a [replay].
type thoughts struct {
	field  string
	blocks []*block
	open   map[blockKey]*block // Blocks that later pieces may continue.
}

type blockKey struct {
	kind  string
	index wire.Count
}

// block is one of a router's reasoning_details, which a stream sends in pieces.
type block struct {
	raw       json.RawMessage // Set for a block that came whole.
	fields    map[string]json.RawMessage
	textField string
	text      []byte
}

// add takes pieces of blocks, and returns their readable text.
func (t *thoughts) add(r *wire.Reply, pieces []json.RawMessage, whole bool) wire.Text {
	var readable []byte
	for _, raw := range pieces {
		var p struct {
			Type    string     `json:"type"`
			Index   wire.Count `json:"index"`
			Text    wire.Text  `json:"text"`
			Summary wire.Text  `json:"summary"`
		}
		_ = wire.Unmarshal(raw, &p) // It is part of JSON that has been parsed.
		r.Hold(len(raw))
		readable = append(append(readable, p.Text...), p.Summary...)
		switch key := (blockKey{p.Type, p.Index}); {
		case !whole && p.Type == "reasoning.text":
			t.extend(key, "text", p.Text, raw)
		case !whole && p.Type == "reasoning.summary":
			t.extend(key, "summary", p.Summary, raw)
		default:
			t.blocks = append(t.blocks, &block{raw: raw})
		}
	}
	return wire.Text(readable)
}

func (t *thoughts) extend(key blockKey, textField string, text wire.Text, raw json.RawMessage) {
	b := t.open[key]
	// A signature covers the text before it, so more text is another block.
	if b == nil || text != "" && len(b.text) > 0 && wire.Present(b.fields["signature"]) {
		b = &block{fields: map[string]json.RawMessage{}, textField: textField}
		if t.open == nil {
			t.open = map[blockKey]*block{}
		}
		t.open[key], t.blocks = b, append(t.blocks, b)
	}
	b.text = append(b.text, text...)
	var fields map[string]json.RawMessage
	_ = wire.Unmarshal(raw, &fields)
	for name, value := range fields {
		if wire.Present(value) {
			b.fields[name] = value
		}
	}
}

func (t *thoughts) MarshalJSON() ([]byte, error) {
	if len(t.blocks) == 0 {
		return wire.JSON(replay{Field: t.field}), nil
	}
	details := make([]json.RawMessage, len(t.blocks))
	for i, b := range t.blocks {
		if details[i] = b.raw; b.raw == nil {
			b.fields[b.textField] = wire.JSON(string(b.text))
			details[i] = wire.JSON(b.fields)
		}
	}
	return wire.JSON(replay{Details: wire.JSON(details)}), nil
}
