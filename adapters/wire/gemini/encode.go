// Package gemini is the codec of Google's generateContent dialect.
package gemini

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Codec implements [wire.Codec].
type Codec struct {
	provider llm.Provider
	path     string
	origin   wire.Origin
	key      string // Names all that shapes the encoding of a message.
	// Models before version 3 take a thinking budget and no level, and cannot be
	// held to a schema while they have tools.
	early bool
	// mustThink means that the model refuses the lowest budget or level.
	mustThink bool

	system, schema llm.Memo // The latest of each, since they seldom change.
}

// New returns the codec for an endpoint.
func New(ep llm.Endpoint) *Codec {
	model, origin := strings.TrimPrefix(ep.Model, "models/"), wire.OriginOf(ep)
	return &Codec{
		provider: ep.Provider, path: "models/" + url.PathEscape(model), origin: origin, key: "gemini " + string(origin),
		early: strings.HasPrefix(model, "gemini-2"), mustThink: mustThink(model),
	}
}

// mustThink is true of every Pro model, and of the others from version 3.7 on.
func mustThink(model string) bool {
	version, _, _ := strings.Cut(strings.TrimPrefix(model, "gemini-"), "-")
	number, err := strconv.ParseFloat(version, 64)
	return err != nil || number >= 3.7 || strings.Contains(model, "-pro")
}

// Path implements [wire.Codec].
func (c *Codec) Path(stream bool) string {
	if stream {
		return c.path + ":streamGenerateContent?alt=sse"
	}
	return c.path + ":generateContent"
}

type generationConfig struct {
	MaxTokens   int             `json:"maxOutputTokens,omitempty"`
	Temperature *float64        `json:"temperature,omitempty"`
	MediaType   string          `json:"responseMimeType,omitempty"`
	Schema      json.RawMessage `json:"responseJsonSchema,omitempty"`
	Thinking    *thinkingConfig `json:"thinkingConfig,omitempty"`
}

type thinkingConfig struct {
	Show   bool   `json:"includeThoughts,omitempty"`
	Budget *int   `json:"thinkingBudget,omitempty"`
	Level  string `json:"thinkingLevel,omitempty"`
}

// Append implements [wire.Codec].
func (c *Codec) Append(dst []byte, req llm.Request) ([]byte, error) {
	b, err := wire.NewBody(dst, req)
	if err != nil {
		return nil, err
	}
	config := generationConfig{MaxTokens: req.MaxTokens, Temperature: req.Temperature}
	if config.Thinking, err = c.thinking(wire.Effort(c.provider, req)); err != nil {
		return nil, err
	}
	system := req.System
	switch {
	case len(req.Schema) == 0:
	case !c.provider.NativeSchema || c.early && len(req.Tools) > 0:
		system = wire.SchemaPrompt(system, req.Schema)
	default:
		config.MediaType = "application/json"
		config.Schema = c.schema.Get(string(req.Schema), func() []byte { return wire.WithoutMetaSchema(req.Schema) })
	}
	if system != "" {
		b.Raw("systemInstruction", c.system.Get(system, func() []byte {
			return wire.JSON(map[string][]part{"parts": {{Text: &system}}})
		}))
	}
	b.List("contents", func() {
		b.Turns(req.Messages, c.key, openTurn, func(m *llm.Message) []byte { return c.encodeParts(m, req.Messages) })
	})
	writeTools(b, req)
	b.Reserve("generation_config") // The service takes this spelling too, and it would displace the cap.
	if encoded := wire.JSON(config); wire.Present(encoded) {
		b.Raw("generationConfig", encoded)
	}
	return b.Close()
}

func (c *Codec) thinking(effort string) (*thinkingConfig, error) {
	switch {
	case effort == "":
		return nil, nil
	case c.mustThink && (effort == "none" || effort == "minimal"):
		config, err := c.thinking("low")
		config.Show = effort != "none"
		return config, err
	case c.early:
		budget, err := wire.ThinkingBudget(effort)
		return &thinkingConfig{Show: budget > 0, Budget: &budget}, err
	case effort == "none": // These models cannot stop thinking.
		return &thinkingConfig{Level: "MINIMAL"}, nil
	case effort == "max":
		effort = "high"
	}
	return &thinkingConfig{Show: true, Level: strings.ToUpper(effort)}, nil
}

func writeTools(b *wire.Body, req llm.Request) {
	if len(req.Tools) == 0 {
		return
	}
	b.List("tools", func() {
		b.Nest(`{"functionDeclarations":[`, "]}", func() { b.Tools(req.Tools, "gemini", encodeTool) })
	})
	switch req.ToolChoice {
	case llm.NoTools:
		b.Raw("toolConfig", []byte(`{"functionCallingConfig":{"mode":"NONE"}}`))
	case llm.RequireTool:
		b.Raw("toolConfig", []byte(`{"functionCallingConfig":{"mode":"ANY"}}`))
	}
}

// encodeTool avoids the older field, parameters, which refuses most of JSON Schema.
func encodeTool(t *llm.Tool) []byte {
	return wire.JSON(struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"parametersJsonSchema"`
	}{t.Name, t.Description, wire.WithoutMetaSchema(wire.Parameters(t))})
}
