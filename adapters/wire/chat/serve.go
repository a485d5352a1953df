package chat

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Server implements [wire.Server].
type Server struct{}

// Fault implements [wire.Server].
func (Server) Fault(f wire.Fault) ([]byte, string) {
	return wire.JSON(wire.Object{"error": wire.OpenAIError(f)}), ""
}

// Forward implements [wire.Server].
func (Server) Forward(edits []jsonscan.Edit, in *wire.Inbound, to wire.Fitting) []jsonscan.Edit {
	if to.MaxTokens > 0 {
		edits = append(edits, jsonscan.Edit{Name: cmp.Or(to.CapField, "max_tokens"), Value: strconv.AppendInt(nil, int64(to.MaxTokens), 10)})
	}
	if in.Stream {
		edits = append(edits, within(in, "stream_options", jsonscan.Edit{Name: "include_usage", Value: []byte("true")}))
	}
	effort := cmp.Or(string(jsonscan.Text(in.Fields.Get("reasoning_effort"))), to.DefaultEffort)
	if effort == "" {
		return edits
	}
	for _, field := range effortFields(to.Provider, llm.Request{Effort: effort}) {
		if inner, err := jsonscan.Object(nil, field.Value, nil); err == nil {
			field = within(in, field.Name, jsonscan.Edit{Name: string(inner[0].Name), Value: inner[0].Value})
		}
		edits = append(edits, field)
	}
	return append(edits, jsonscan.Edit{Name: "reasoning_effort"})
}

// within edits a field of one of the request's objects, and keeps its others.
func within(in *wire.Inbound, name string, edit jsonscan.Edit) jsonscan.Edit {
	return jsonscan.Edit{Name: name, Value: in.Object(name).Append(nil, []jsonscan.Edit{edit})}
}

// WantsUsage reports whether a client asked for the chunk that ends a stream with its usage.
func WantsUsage(in *wire.Inbound) bool {
	return string(in.Object("stream_options").Get("include_usage")) == "true"
}

type clientRequest struct {
	wire.Sampling
	Messages []clientMessage `json:"messages"`
	Tools    []struct {
		Type     string        `json:"type"`
		Function wire.Function `json:"function"`
	} `json:"tools"`
	ToolChoice  json.RawMessage   `json:"tool_choice"`
	Parallel    *bool             `json:"parallel_tool_calls"`
	Temperature *float64          `json:"temperature"`
	Effort      string            `json:"reasoning_effort"`
	Stop        wire.List[string] `json:"stop"`
	Format      struct {
		Type   string      `json:"type"`
		Schema wire.Format `json:"json_schema"`
	} `json:"response_format"`
}

type clientMessage struct {
	Role       string                `json:"role"`
	Content    wire.List[clientPart] `json:"content"`
	ToolCalls  []toolCall            `json:"tool_calls"`
	ToolCallID string                `json:"tool_call_id"`
	Details    []struct {
		Data string `json:"data"`
	} `json:"reasoning_details"`
}

type clientPart struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
	Image   struct {
		URL string `json:"url"`
	} `json:"image_url"`
}

// Translate implements [wire.Server].
func (Server) Translate(in *wire.Inbound) (*wire.Call, wire.Writer, error) {
	var r clientRequest
	err := in.Read(&r, "messages", "tools", "tool_choice", "parallel_tool_calls", "reasoning_effort", "stop", "response_format")
	if err != nil {
		return nil, nil, err
	}
	c := &wire.Call{Sampling: r.Sampling, OneCall: r.Parallel != nil && !*r.Parallel}
	if c.Temperature, c.Effort, c.Stop = r.Temperature, r.Effort, r.Stop.Items; r.Stop.Text != nil {
		c.Stop = []string{*r.Stop.Text}
	}
	if c.Schema, err = (wire.Format{Type: r.Format.Type, Schema: r.Format.Schema.Schema}).JSONSchema(); err != nil {
		return nil, nil, err
	}
	for i := range r.Messages {
		if err := r.Messages[i].addTo(c); err != nil {
			return nil, nil, wire.At(err, "messages", i)
		}
	}
	c.Close()
	return c, newWriter(in), r.offerTools(c)
}

func (r *clientRequest) offerTools(c *wire.Call) error {
	for _, tool := range r.Tools {
		if tool.Type != "function" {
			return wire.Untranslatable("the tool type", tool.Type)
		}
		c.Offer(tool.Function)
	}
	if !wire.Present(r.ToolChoice) || r.ToolChoice[0] == '"' {
		return c.Restrict(string(jsonscan.Text(r.ToolChoice)))
	}
	var choice toolCall
	if _ = wire.Unmarshal(r.ToolChoice, &choice); choice.Type != "function" {
		return wire.Untranslatable("the tool choice", choice.Type)
	}
	return c.Choose(choice.Function.Name)
}

func (m *clientMessage) addTo(c *wire.Call) error {
	parts, err := m.Content.Parts((*clientPart).read)
	if err != nil {
		return err
	}
	switch m.Role {
	case "system", "developer":
		c.Instruct(parts)
	case "user":
		c.Add(llm.RoleUser, parts...)
	case "tool":
		c.Answer(m.ToolCallID, parts, false)
	case "assistant":
		for _, detail := range m.Details {
			parts = append(parts, wire.SealPart(detail.Data))
		}
		for _, call := range m.ToolCalls {
			parts = append(parts, wire.CallPart(call.ID, call.Function.Name, []byte(call.Function.Arguments)))
		}
		c.Add(llm.RoleAssistant, parts...)
	default:
		return wire.Untranslatable("the role", m.Role)
	}
	return nil
}

func (p *clientPart) read() (llm.Part, error) {
	switch p.Type {
	case "text", "refusal":
		return wire.TextPart(p.Text + p.Refusal), nil
	case "image_url":
		return wire.ImagePart(p.Image.URL)
	}
	return llm.Part{}, wire.Untranslatable("the content type", p.Type)
}
