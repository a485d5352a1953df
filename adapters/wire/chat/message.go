package chat

import (
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type message struct {
	Role             string          `json:"role"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	Content          any             `json:"content,omitempty"` // A string, or parts.
	ReasoningContent string          `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []toolCall      `json:"tool_calls,omitempty"`
}

type part struct {
	Type     string            `json:"type"`
	Text     string            `json:"text,omitempty"`
	ImageURL map[string]string `json:"image_url,omitempty"`
	Cache    *wire.CacheMarker `json:"cache_control,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

func textPart(text string) part { return part{Type: "text", Text: text} }

// contentOf prefers a plain string, which every server takes.
func contentOf(parts []part, marked bool) any {
	switch last := &parts[len(parts)-1]; {
	case marked && last.Text != "":
		last.Cache = wire.Ephemeral()
	case len(parts) == 1 && last.Type == "text":
		return last.Text
	}
	return parts
}

// encodeMessage may give several messages, since each tool result is one.
func (c *Codec) encodeMessage(m *llm.Message, marked bool) []byte {
	if m.Role == llm.RoleAssistant {
		return wire.JSON(c.assistant(m))
	}
	var (
		out   []message
		parts []part
	)
	for i, p := range m.Parts {
		switch {
		case p.Kind == llm.PartToolResult:
			content := contentOf([]part{textPart(wire.ResultText(p.Result))}, marked && i == len(m.Parts)-1)
			out = append(out, message{Role: "tool", ToolCallID: wire.CallID(p.Result.CallID), Content: content})
		case p.Kind == llm.PartImage:
			parts = append(parts, part{Type: "image_url", ImageURL: map[string]string{"url": wire.DataURL(p.Image)}})
		case p.Kind == llm.PartText && p.Text != "":
			parts = append(parts, textPart(p.Text))
		}
	}
	switch {
	case len(parts) > 0:
		out = append(out, message{Role: "user", Content: contentOf(parts, marked)})
	case len(out) == 0:
		out = append(out, message{Role: "user", Content: ""})
	}
	return wire.JSON(out...)
}

func (c *Codec) assistant(m *llm.Message) message {
	out := message{Role: "assistant"}
	for _, p := range m.Parts {
		var state replay
		own := c.origin.State(p, &state)
		switch {
		case p.Kind == llm.PartToolCall:
			call := toolCall{ID: wire.CallID(p.Call.ID), Type: "function", Extra: state.Extra}
			call.Function.Name, call.Function.Arguments = p.Call.Name, string(wire.Arguments(p.Call))
			out.ToolCalls = append(out.ToolCalls, call)
		case p.Kind != llm.PartReasoning || !own:
		case len(state.Details) > 0:
			out.ReasoningDetails = state.Details
		case state.Field == "reasoning" && !c.provider.NeedsReasoning:
			out.Reasoning += p.Text
		case state.Field != "":
			out.ReasoningContent += p.Text
		}
	}
	if text := m.Text(); text != "" || len(out.ToolCalls) == 0 {
		out.Content = text
	}
	if c.provider.NeedsReasoning && out.ReasoningContent == "" {
		out.ReasoningContent = " " // An empty string counts as missing.
	}
	return out
}

// replay is the state of a part.
type replay struct {
	// Field is where the reasoning's text came, and so where it goes back.
	Field string `json:"field,omitempty"`
	// Details are a router's reasoning blocks, which go back instead of the text.
	Details json.RawMessage `json:"details,omitempty"`
	// Extra is what a server attached to a tool call, such as a signature.
	Extra json.RawMessage `json:"extra,omitempty"`
}
