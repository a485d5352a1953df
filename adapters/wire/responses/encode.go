// Package responses is the codec of OpenAI's Responses dialect. It keeps nothing
// on the server: each request carries the whole conversation.
package responses

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Codec implements [wire.Codec].
type Codec struct {
	provider llm.Provider
	model    []byte
	origin   wire.Origin
	key      string // Names all that shapes the encoding of a message.
	reasons  bool

	system, format llm.Memo // The latest of each, since they seldom change.
}

// New returns the codec for an endpoint.
func New(ep llm.Endpoint) *Codec {
	origin := wire.OriginOf(ep)
	return &Codec{
		provider: ep.Provider, model: wire.JSON(ep.Model), origin: origin, key: "responses " + string(origin),
		// Models from before reasoning may refuse to be asked for it.
		reasons: !strings.HasPrefix(ep.Model, "gpt-4") && !strings.HasPrefix(ep.Model, "gpt-3"),
	}
}

// Path implements [wire.Codec].
func (*Codec) Path(bool) string { return "responses" }

// Append implements [wire.Codec].
func (c *Codec) Append(dst []byte, req llm.Request) ([]byte, error) {
	b, err := wire.NewBody(dst, req)
	if err != nil {
		return nil, err
	}
	tools, err := wire.Offered(c.provider, req)
	if err != nil {
		return nil, err
	}
	b.Raw("model", c.model)
	if system := c.writeSchema(b, req); system != "" {
		b.Raw("instructions", c.system.Get(system, func() []byte { return wire.JSON(system) }))
	}
	b.List("input", func() {
		encode := c.encodeMessage // Bound once, and not for each message.
		for i, m := range req.Messages {
			b.Item(b.Message(i, m, c.key, encode))
		}
	})
	if len(tools) > 0 {
		b.List("tools", func() { b.Tools(tools, "responses", encodeTool) })
		if req.ToolChoice != "" {
			b.Set("tool_choice", req.ToolChoice)
		}
	}
	if req.MaxTokens > 0 {
		b.Set("max_output_tokens", req.MaxTokens)
	}
	if req.Temperature != nil {
		b.Set("temperature", *req.Temperature)
	}
	switch effort := wire.Effort(c.provider, req); {
	case effort == "":
	case c.provider.Effort == llm.EffortTemplate:
		b.Set("chat_template_kwargs", map[string]string{"reasoning_effort": effort})
	default:
		b.Set("reasoning", map[string]string{"effort": effort})
	}
	if req.User != "" {
		b.Set("user", req.User)
	}
	b.Raw("store", []byte("false"))
	if c.reasons {
		b.Raw("include", []byte(`["reasoning.encrypted_content"]`))
	}
	b.Reserve("stream", "background")
	if !req.NoStream {
		b.Raw("stream", []byte("true"))
	}
	return b.Close()
}

// writeSchema returns the system prompt, which holds the schema if the provider cannot take it.
func (c *Codec) writeSchema(b *wire.Body, req llm.Request) string {
	if len(req.Schema) == 0 {
		return req.System
	}
	format := c.format.Get(string(req.Schema), func() []byte {
		if !wire.TakesSchema(c.provider, req.Schema) {
			return nil
		}
		return fmt.Appendf(nil, `{"format":{"type":"json_schema","name":"output","strict":%t,"schema":%s}}`,
			wire.Strict(req.Schema), wire.JSON(req.Schema))
	})
	if format == nil {
		return wire.SchemaPrompt(req.System, req.Schema)
	}
	b.Raw("text", format)
	return req.System
}

func encodeTool(t *llm.Tool) []byte {
	return wire.JSON(struct {
		Type        string          `json:"type"`
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters"`
		// Left out, it would be true, which makes every optional argument required.
		Strict bool `json:"strict"`
	}{"function", t.Name, t.Description, wire.Parameters(t), false})
}
