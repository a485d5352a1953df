// Package messages is the codec of Anthropic's Messages dialect.
package messages

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// defaultMaxTokens is the output cap of a request that has none, since the
// dialect requires one. Every Claude model from version 4 on allows it.
const defaultMaxTokens = 32_000

// leastBudget is the smallest thinking budget that the service takes.
const leastBudget = 1024

// Codec implements [wire.Codec].
type Codec struct {
	provider llm.Provider
	model    []byte
	origin   wire.Origin
	key      string // Names all that shapes the encoding of a message.
	budgeted bool   // The model takes a thinking budget, and no level of effort.

	system, format llm.Memo // The latest of each, since they seldom change.
}

// New returns the codec for an endpoint.
func New(ep llm.Endpoint) *Codec {
	origin := wire.OriginOf(ep)
	return &Codec{
		provider: ep.Provider, model: wire.JSON(ep.Model), origin: origin, key: "messages " + string(origin),
		budgeted: beforeAdaptiveThinking(ep.Model),
	}
}

// beforeAdaptiveThinking knows the models up to version 4.5. No new one joins them.
func beforeAdaptiveThinking(model string) bool {
	return slices.ContainsFunc([]string{"claude-3-", "-4-0-", "-4-1-", "-4-5-", "-4-2025"}, func(version string) bool {
		return strings.Contains(model+"-", version)
	})
}

// Path implements [wire.Codec].
func (*Codec) Path(bool) string { return "messages" }

// Append implements [wire.Codec].
func (c *Codec) Append(dst []byte, req llm.Request) ([]byte, error) {
	b, err := wire.NewBody(dst, req)
	if err != nil {
		return nil, err
	}
	b.Raw("model", c.model)
	if req.MaxTokens > 0 || !b.HasExtra("max_tokens") {
		b.Set("max_tokens", cmp.Or(req.MaxTokens, defaultMaxTokens))
	}
	config := outputConfig{Format: c.formatOf(req.Schema)}
	if config.Effort, err = c.writeThinking(b, req); err != nil {
		return nil, err
	}
	if config.Format != nil || config.Effort != "" {
		b.Set("output_config", config)
	}
	system := req.System
	if len(req.Schema) > 0 && config.Format == nil {
		system = wire.SchemaPrompt(system, req.Schema)
	}
	c.writePrompt(b, system, req)
	writeTools(b, req)
	if req.Temperature != nil {
		b.Set("temperature", *req.Temperature)
	}
	if req.User != "" {
		b.Set("metadata", map[string]string{"user_id": req.User})
	}
	b.Reserve("stream")
	if !req.NoStream {
		b.Raw("stream", []byte("true"))
	}
	return b.Close()
}

type outputConfig struct {
	Effort string          `json:"effort,omitempty"`
	Format json.RawMessage `json:"format,omitempty"`
}

// formatOf returns nil for a schema that the provider cannot enforce.
func (c *Codec) formatOf(schema json.RawMessage) json.RawMessage {
	if len(schema) == 0 || !c.provider.NativeSchema {
		return nil
	}
	return c.format.Get(string(schema), func() []byte {
		closed := wire.Closed(schema)
		if closed == nil {
			return nil
		}
		return slices.Concat([]byte(`{"type":"json_schema","schema":`), closed, []byte("}"))
	})
}

// writeThinking returns the level of effort to send beside it, if any.
func (c *Codec) writeThinking(b *wire.Body, req llm.Request) (level string, err error) {
	switch effort := wire.Effort(c.provider, req); {
	case effort == "":
	case effort == "none":
		b.Raw("thinking", []byte(`{"type":"disabled"}`))
	case !c.budgeted:
		b.Raw("thinking", []byte(`{"type":"adaptive"}`))
		return strings.Replace(effort, "minimal", "low", 1), nil
	default:
		budget, err := wire.ThinkingBudget(effort)
		if err != nil {
			return "", err
		}
		limit := cmp.Or(req.MaxTokens, defaultMaxTokens)
		if limit <= leastBudget {
			return "", wire.Unsendable("this model thinks only under an output cap above %d: raise the cap, or leave the effort out", leastBudget)
		}
		// Half the cap is kept for the answer.
		b.Set("thinking", map[string]any{"type": "enabled", "budget_tokens": max(leastBudget, min(budget, limit/2))})
	}
	return "", nil
}

// writePrompt marks two places for the cache. The end of the system prompt serves
// other conversations, and the end of the messages serves this one's next turn.
func (c *Codec) writePrompt(b *wire.Body, system string, req llm.Request) {
	if strings.TrimSpace(system) != "" {
		b.Raw("system", c.system.Get(system, func() []byte {
			text := block{Type: "text", Text: system}
			if c.provider.CacheMarkers {
				text.Cache = wire.Ephemeral()
			}
			return wire.JSON([]block{text})
		}))
	}
	b.List("messages", func() { b.Turns(req.Messages, c.key, openTurn, c.encodeBlocks) })
	if c.provider.CacheMarkers {
		b.Reserve("cache_control") // A longer life would make writes dearer than their price.
		if wire.CacheEnd(req) >= 0 {
			b.Raw("cache_control", []byte(`{"type":"ephemeral"}`))
		}
	}
}

func writeTools(b *wire.Body, req llm.Request) {
	if len(req.Tools) == 0 {
		return
	}
	b.List("tools", func() { b.Tools(req.Tools, "messages", encodeTool) })
	switch req.ToolChoice {
	case llm.NoTools:
		b.Raw("tool_choice", []byte(`{"type":"none"}`))
	case llm.RequireTool:
		b.Raw("tool_choice", []byte(`{"type":"any"}`))
	}
}

func encodeTool(t *llm.Tool) []byte {
	return wire.JSON(struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
	}{t.Name, t.Description, wire.Parameters(t)})
}
