// Package ollama is the codec of Ollama's own chat API. Only there can it be told
// not to cut a prompt that overflows its context window.
package ollama

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Codec implements [wire.Codec].
type Codec struct {
	provider llm.Provider
	model    []byte
	window   int
	origin   wire.Origin
	key      string // Names all that shapes the encoding of a message.
}

// New returns the codec for an endpoint.
func New(ep llm.Endpoint) *Codec {
	origin := wire.OriginOf(ep)
	return &Codec{provider: ep.Provider, model: wire.JSON(ep.Model), window: ep.ContextWindow, origin: origin, key: "ollama " + string(origin)}
}

// Path implements [wire.Codec]. It is relative to the server's root.
func (*Codec) Path(bool) string { return "api/chat" }

// Append implements [wire.Codec].
func (c *Codec) Append(dst []byte, req llm.Request) ([]byte, error) {
	req, options := fromChat(req)
	b, err := wire.NewBody(dst, req)
	if err != nil {
		return nil, err
	}
	tools, err := wire.Offered(c.provider, req)
	if err != nil {
		return nil, err
	}
	b.Raw("model", c.model)
	if len(req.Schema) > 0 && c.provider.NativeSchema {
		b.Set("format", req.Schema)
	} else if len(req.Schema) > 0 {
		req.System = wire.SchemaPrompt(req.System, req.Schema)
	}
	b.List("messages", func() {
		if req.System != "" {
			b.Item(wire.JSON(message{Role: "system", Content: req.System}))
		}
		for i, m := range req.Messages {
			b.Item(b.Message(i, m, c.key, c.encodeMessage))
		}
	})
	if len(tools) > 0 {
		b.List("tools", func() { b.Tools(tools, "chat", chat.EncodeTool) })
	}
	if req.MaxTokens > 0 {
		options["num_predict"] = req.MaxTokens
	}
	if req.Temperature != nil {
		options["temperature"] = *req.Temperature
	}
	if c.window > 0 {
		options["num_ctx"] = c.window
	}
	b.Set("options", options)
	if effort := wire.Effort(c.provider, req); effort != "" {
		b.Set("think", think(effort))
	}
	// One drops the start of a long prompt, and the other drops more as the answer grows.
	b.Set("truncate", false)
	b.Set("shift", false)
	b.Set("stream", !req.NoStream)
	return b.Close()
}

func think(effort string) any {
	switch effort {
	case "none":
		return false
	case "minimal":
		return "low"
	case "xhigh":
		return "max"
	}
	return effort
}

// fromChat takes the extras that are spelt for the chat dialect out of req, and
// puts each where this API reads it.
func fromChat(req llm.Request) (_ llm.Request, options wire.Object) {
	options, req.Extras = wire.Object{}, maps.Clone(req.Extras)
	for name, value := range req.Extras {
		var inner struct {
			Type   string `json:"type"`
			Effort string `json:"effort"`
			Format struct {
				Schema json.RawMessage `json:"schema"`
			} `json:"json_schema"`
		}
		_ = json.Unmarshal(value, &inner) // Most are no objects.
		switch name {
		case "temperature", "top_p", "top_k", "min_p", "seed", "frequency_penalty", "presence_penalty", "repeat_penalty":
			options[name] = value
		case "max_tokens":
			options["num_predict"] = value
		case "stop":
			if options[name] = value; len(value) > 0 && value[0] == '"' {
				options[name] = []json.RawMessage{value}
			}
		case "reasoning_effort":
			_ = json.Unmarshal(value, &req.Effort) // A null leaves it as it is.
		case "reasoning":
			req.Effort = cmp.Or(inner.Effort, req.Effort)
		case "response_format":
			if inner.Type == "json_object" {
				inner.Format.Schema = []byte(`{"type":"object"}`)
			}
			if len(req.Schema) == 0 {
				req.Schema = inner.Format.Schema
			}
		default:
			continue
		}
		delete(req.Extras, name)
	}
	return req, options
}
