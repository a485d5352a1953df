package gemini

import (
	"encoding/json"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// foreignSignature is what the service takes on a call that it did not make.
const foreignSignature = "skip_thought_signature_validator"

type part struct {
	Text      *string `json:"text,omitempty"` // Sent even when empty, to carry a signature.
	Thought   bool    `json:"thought,omitempty"`
	Image     *blob   `json:"inlineData,omitempty"`
	Call      *call   `json:"functionCall,omitempty"`
	Result    *result `json:"functionResponse,omitempty"`
	Signature string  `json:"thoughtSignature,omitempty"`
}

type blob struct {
	MediaType string `json:"mimeType"`
	Data      []byte `json:"data"`
}

type call struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"args"`
}

type result struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Response map[string]string `json:"response"`
}

// replay is the state of a part. Every call has one, signed or not, which tells
// it from a foreign call.
type replay struct {
	Signature string `json:"signature,omitempty"`
}

func openTurn(role llm.Role) string {
	if role == llm.RoleAssistant {
		return `{"role":"model","parts":[`
	}
	return `{"role":"user","parts":[`
}

func (c *Codec) encodeParts(m *llm.Message, history []*llm.Message) []byte {
	var parts []part
	for _, p := range m.Parts {
		var state replay
		own := c.origin.State(p, &state)
		switch {
		case p.Kind == llm.PartImage:
			parts = append(parts, part{Image: &blob{p.Image.MediaType, p.Image.Data}})
		case p.Kind == llm.PartToolResult:
			parts = append(parts, part{Result: resultOf(p.Result, history)})
		case p.Kind == llm.PartToolCall:
			if !own {
				state.Signature = foreignSignature
			}
			parts = append(parts, part{Call: &call{wire.CallID(p.Call.ID), p.Call.Name, wire.Arguments(p.Call)}, Signature: state.Signature})
		case state.Signature != "" || p.Kind == llm.PartText && p.Text != "":
			parts = append(parts, part{Text: &p.Text, Thought: p.Kind == llm.PartReasoning, Signature: state.Signature})
		}
	}
	if len(parts) == 0 && m.Role != llm.RoleAssistant {
		parts = []part{{Text: new(wire.Blank)}}
	}
	return wire.JSON(parts...)
}

func resultOf(r *llm.ToolResult, history []*llm.Message) *result {
	out := &result{ID: wire.CallID(r.CallID), Name: r.Name, Response: map[string]string{"output": r.Content}}
	if r.IsError {
		out.Response = map[string]string{"error": r.Content}
	}
	// Only this dialect needs the tool's name, so a caller may have left it out.
	for _, m := range slices.Backward(history) {
		if out.Name != "" {
			break
		}
		for _, p := range m.Parts {
			if p.Call != nil && p.Call.ID == r.CallID {
				out.Name = p.Call.Name
			}
		}
	}
	return out
}
