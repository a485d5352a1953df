package responses

import (
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// input is a message, a call or a result.
type input struct {
	Type      string  `json:"type,omitempty"`
	ID        string  `json:"id,omitempty"`
	Role      string  `json:"role,omitempty"`
	Status    string  `json:"status,omitempty"`
	Phase     string  `json:"phase,omitempty"`
	Content   any     `json:"content,omitempty"` // A string, or parts.
	CallID    string  `json:"call_id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Output    *string `json:"output,omitempty"`
}

type part struct {
	Type        string     `json:"type"`
	Text        string     `json:"text,omitempty"`
	Annotations []struct{} `json:"annotations,omitzero"`
	ImageURL    string     `json:"image_url,omitempty"`
	Detail      string     `json:"detail,omitempty"`
}

// replay is the state of a part.
type replay struct {
	// Item is a whole reasoning item.
	Item json.RawMessage `json:"item,omitempty"`
	// ID names the item of a text or a call.
	ID string `json:"id,omitempty"`
	// Phase tells a remark on the way from the final answer.
	Phase string `json:"phase,omitempty"`
}

// encodeMessage may give several items, since each call and result is one.
func (c *Codec) encodeMessage(m *llm.Message) []byte {
	if m.Role == llm.RoleAssistant {
		return wire.JSON(c.assistant(m)...)
	}
	var (
		items []input
		parts []part
	)
	for _, p := range m.Parts {
		switch {
		case p.Kind == llm.PartToolResult:
			items = append(items, input{Type: "function_call_output", CallID: wire.CallID(p.Result.CallID), Output: new(wire.ResultText(p.Result))})
		case p.Kind == llm.PartImage:
			parts = append(parts, part{Type: "input_image", ImageURL: wire.DataURL(p.Image), Detail: "auto"})
		case p.Kind == llm.PartText && p.Text != "":
			parts = append(parts, part{Type: "input_text", Text: p.Text})
		}
	}
	switch {
	case len(parts) > 1 || len(parts) == 1 && parts[0].ImageURL != "":
		items = append(items, input{Role: "user", Content: parts})
	case len(parts) == 1 || len(items) == 0:
		items = append(items, input{Role: "user", Content: m.Text()})
	}
	return wire.JSON(items...)
}

func (c *Codec) assistant(m *llm.Message) (items []any) {
	// The server pairs reasoning with what follows it by id, and refuses either half alone.
	reasoned := false
	for _, p := range wire.Answered(m) {
		var state replay
		if c.origin.State(p, &state); !reasoned {
			state.ID = ""
		}
		switch {
		case p.Kind == llm.PartReasoning:
			if reasoned = len(state.Item) > 0; reasoned {
				items = append(items, state.Item)
			}
		case p.Kind == llm.PartToolCall:
			items = append(items, input{
				Type: "function_call", ID: state.ID, CallID: wire.CallID(p.Call.ID), Name: p.Call.Name, Arguments: string(wire.Arguments(p.Call)),
			})
		case p.Text == "":
		case state.ID == "":
			items = append(items, input{Type: "message", Role: "assistant", Phase: state.Phase, Content: p.Text})
		default:
			items = append(items, input{
				Type: "message", ID: state.ID, Role: "assistant", Status: "completed", Phase: state.Phase,
				Content: []part{{Type: "output_text", Text: p.Text, Annotations: []struct{}{}}},
			})
		}
	}
	return items
}
