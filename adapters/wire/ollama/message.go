package ollama

import (
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type message struct {
	Role     string     `json:"role"`
	Content  string     `json:"content"`
	Thinking string     `json:"thinking,omitempty"`
	Images   [][]byte   `json:"images,omitempty"`
	Calls    []toolCall `json:"tool_calls,omitempty"`
	Tool     string     `json:"tool_name,omitempty"`
	CallID   string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// replay is the state of reasoning. It is the chat dialect's, so that a stored
// conversation goes on through either API.
type replay struct {
	Field string `json:"field"`
}

// encodeMessage may give several messages, since each tool result is one.
func (c *Codec) encodeMessage(m *llm.Message) []byte {
	var results []message
	own := message{Role: "user", Content: m.Text()}
	if m.Role == llm.RoleAssistant {
		own.Role = "assistant"
	}
	for _, p := range m.Parts {
		switch {
		case p.Kind == llm.PartToolResult:
			results = append(results, message{Role: "tool", Content: wire.ResultText(p.Result), Tool: p.Result.Name, CallID: wire.CallID(p.Result.CallID)})
		case p.Kind == llm.PartToolCall:
			own.Calls = append(own.Calls, toolCall{wire.CallID(p.Call.ID), function{p.Call.Name, wire.Arguments(p.Call)}})
		case p.Kind == llm.PartImage:
			own.Images = append(own.Images, p.Image.Data)
		case p.Kind == llm.PartReasoning && c.origin.State(p, new(replay)):
			own.Thinking += p.Text
		}
	}
	if len(results) > 0 && own.Content == "" && own.Images == nil {
		return wire.JSON(results...)
	}
	return wire.JSON(append(results, own)...)
}
