package messages

import (
	"encoding/json"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type block struct {
	Type string `json:"type"`

	Text   string  `json:"text,omitempty"`
	Source *source `json:"source,omitempty"`

	Thinking *string `json:"thinking,omitempty"` // Sent even when empty.
	replay

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID  string  `json:"tool_use_id,omitempty"`
	Content []block `json:"content,omitempty"`
	IsError bool    `json:"is_error,omitempty"`

	Cache *wire.CacheMarker `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// replay is the state of a reasoning part. One field is set.
type replay struct {
	// Signature covers the part's text.
	Signature string `json:"signature,omitempty"`
	// Data is thinking that the provider has encrypted.
	Data string `json:"data,omitempty"`
}

func openTurn(role llm.Role) string {
	if role == llm.RoleAssistant {
		return `{"role":"assistant","content":[`
	}
	return `{"role":"user","content":[`
}

// textBlocks gives none for blank text, which the service refuses.
func textBlocks(text string) []block {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []block{{Type: "text", Text: text}}
}

func (c *Codec) encodeBlocks(m *llm.Message) []byte {
	if m.Role == llm.RoleAssistant {
		return wire.JSON(c.assistant(m)...)
	}
	var results, rest []block // Results must come first.
	for _, p := range m.Parts {
		switch p.Kind {
		case llm.PartToolResult:
			result := block{Type: "tool_result", CallID: wire.CallID(p.Result.CallID), Content: textBlocks(p.Result.Content), IsError: p.Result.IsError}
			if result.IsError && result.Content == nil { // Only a success may be empty.
				result.Content = textBlocks(wire.Blank)
			}
			results = append(results, result)
		case llm.PartImage:
			rest = append(rest, block{Type: "image", Source: &source{"base64", p.Image.MediaType, p.Image.Data}})
		case llm.PartText:
			rest = append(rest, textBlocks(p.Text)...)
		}
	}
	if len(results)+len(rest) == 0 {
		rest = textBlocks(wire.Blank)
	}
	return wire.JSON(append(results, rest...)...)
}

func (c *Codec) assistant(m *llm.Message) (blocks []block) {
	for _, p := range wire.Answered(m) {
		var state replay
		switch {
		case p.Kind == llm.PartText:
			blocks = append(blocks, textBlocks(p.Text)...)
		case p.Kind == llm.PartToolCall:
			blocks = append(blocks, block{Type: "tool_use", ID: wire.CallID(p.Call.ID), Name: p.Call.Name, Input: wire.Arguments(p.Call)})
		case !c.origin.State(p, &state):
		case state.Data != "":
			blocks = append(blocks, block{Type: "redacted_thinking", replay: state})
		case state.Signature != "":
			blocks = append(blocks, block{Type: "thinking", Thinking: &p.Text, replay: state})
		}
	}
	return blocks
}
