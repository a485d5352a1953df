// Package chat is the codec of the Chat Completions dialect, which OpenAI
// defined and most other services speak.
package chat

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Codec implements [wire.Codec].
type Codec struct {
	provider llm.Provider
	model    []byte
	origin   wire.Origin
	key      string // Names all that shapes the encoding of a message.

	system, format llm.Memo // The latest of each, since they seldom change.
}

// New returns the codec for an endpoint.
func New(ep llm.Endpoint) *Codec {
	origin := wire.OriginOf(ep)
	return &Codec{
		provider: ep.Provider, model: wire.JSON(ep.Model), origin: origin,
		key: fmt.Sprint("chat ", origin, ep.NeedsReasoning),
	}
}

// Path implements [wire.Codec].
func (*Codec) Path(bool) string { return "chat/completions" }

// Append implements [wire.Codec].
func (c *Codec) Append(dst []byte, req llm.Request) ([]byte, error) {
	b, err := wire.NewBody(dst, req)
	if err != nil {
		return nil, err
	}
	if n, ok := req.Extras["n"]; ok && string(n) != "1" {
		return nil, wire.Unsendable(`the extra "n" must be 1: further answers would be paid for and dropped`)
	}
	tools, err := wire.Offered(c.provider, req)
	if err != nil {
		return nil, err
	}
	b.Raw("model", c.model)
	system := c.writeSchema(b, req)
	c.writeMessages(b, system, req)
	if len(tools) > 0 {
		b.List("tools", func() { b.Tools(tools, "chat", EncodeTool) })
		if req.ToolChoice != "" {
			b.Set("tool_choice", req.ToolChoice)
		}
	}
	if req.MaxTokens > 0 {
		b.Reserve("max_tokens", "max_completion_tokens")
		b.Set(cmp.Or(c.provider.CapField, "max_tokens"), req.MaxTokens)
	}
	if req.Temperature != nil {
		b.Set("temperature", *req.Temperature)
	}
	for _, field := range effortFields(c.provider, req) {
		b.Raw(field.Name, field.Value)
	}
	if req.User != "" {
		b.Set("user", req.User)
	}
	b.Reserve("stream")
	if !req.NoStream {
		b.Raw("stream", []byte("true"))
		b.Raw("stream_options", []byte(`{"include_usage":true}`))
	}
	return b.Close()
}

// effortFields returns the fields in which a provider takes the effort of req.
func effortFields(p llm.Provider, req llm.Request) []jsonscan.Edit {
	effort := wire.Effort(p, req)
	if effort == "" {
		return nil
	}
	level := jsonscan.Edit{Name: "reasoning_effort", Value: jsonscan.Quote(nil, effort)}
	switch {
	case p.Effort == llm.EffortTemplate:
		return []jsonscan.Edit{{Name: "chat_template_kwargs", Value: wire.JSON(map[string]string{level.Name: effort})}}
	case p.Effort == llm.EffortThinking && effort == "none":
		return []jsonscan.Edit{{Name: "thinking", Value: []byte(`{"type":"disabled"}`)}}
	case p.Effort == llm.EffortThinking:
		return []jsonscan.Edit{{Name: "thinking", Value: []byte(`{"type":"enabled"}`)}, level}
	}
	return []jsonscan.Edit{level}
}

// writeSchema returns the system prompt, which holds the schema if the provider cannot take it.
func (c *Codec) writeSchema(b *wire.Body, req llm.Request) string {
	if len(req.Schema) == 0 {
		return req.System
	}
	format := c.format.Get(string(req.Schema), func() []byte {
		switch {
		case wire.TakesSchema(c.provider, req.Schema):
			return fmt.Appendf(nil, `{"type":"json_schema","json_schema":{"name":"output","strict":%t,"schema":%s}}`,
				wire.Strict(req.Schema), wire.JSON(req.Schema))
		case c.provider.JSONMode && wire.DescribesObject(req.Schema):
			return []byte(jsonMode)
		}
		return nil
	})
	if format != nil {
		b.Raw("response_format", format)
	}
	if format == nil || string(format) == jsonMode {
		return wire.SchemaPrompt(req.System, req.Schema)
	}
	return req.System
}

const jsonMode = `{"type":"json_object"}`

func (c *Codec) writeMessages(b *wire.Body, system string, req llm.Request) {
	b.List("messages", func() {
		if system != "" {
			b.Item(c.system.Get(system, func() []byte {
				return wire.JSON(message{Role: "system", Content: contentOf([]part{textPart(system)}, c.provider.CacheMarkers)})
			}))
		}
		plain := func(m *llm.Message) []byte { return c.encodeMessage(m, false) }
		marked := func(m *llm.Message) []byte { return c.encodeMessage(m, true) }
		end := wire.CacheEnd(req)
		for i, m := range req.Messages {
			if i == end && c.provider.CacheMarkers {
				b.Item(b.Message(i, m, c.key+" marked", marked))
			} else {
				b.Item(b.Message(i, m, c.key, plain))
			}
		}
	})
}

// EncodeTool returns a tool in this dialect's form, which others have borrowed.
func EncodeTool(t *llm.Tool) []byte {
	type function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters"`
	}
	return fmt.Appendf(nil, `{"type":"function","function":%s}`, wire.JSON(function{t.Name, t.Description, wire.Parameters(t)}))
}
