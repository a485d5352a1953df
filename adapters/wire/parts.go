package wire

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Arguments returns the arguments of a call, which are an object even if it has none.
func Arguments(c *llm.ToolCall) json.RawMessage {
	if len(c.Arguments) == 0 {
		return json.RawMessage("{}")
	}
	return c.Arguments
}

// Parameters returns the schema of a tool's arguments, even if it takes none.
func Parameters(t *llm.Tool) json.RawMessage {
	if !Present(t.Parameters) {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Parameters
}

// Offered returns the tools to send. A provider that has no tool choice can
// still be kept from calling tools, by not being told of any.
func Offered(p llm.Provider, req llm.Request) ([]*llm.Tool, error) {
	switch {
	case !p.NoToolChoice || req.ToolChoice == "":
		return req.Tools, nil
	case req.ToolChoice == llm.RequireTool:
		return nil, Unsendable("the kind %s cannot require a tool call", p.Kind)
	}
	return nil, nil
}

// DataURL returns an image as a data URL.
func DataURL(img *llm.Image) string {
	return "data:" + img.MediaType + ";base64," + base64.StdEncoding.EncodeToString(img.Data)
}

// ResultText returns a result for a dialect that has no field to mark a failure.
func ResultText(r *llm.ToolResult) string {
	if r.IsError {
		return "Error: " + r.Content
	}
	return r.Content
}

// Blank stands in for a user's message that has nothing in it, where a dialect
// refuses one. Leaving it out would make the model continue its own last turn.
const Blank = "(empty)"

// Answered returns the parts of m up to its last text or call. Providers refuse
// reasoning that leads to nothing, as when the output cap ended it.
func Answered(m *llm.Message) []llm.Part {
	for i, p := range slices.Backward(m.Parts) {
		if p.Kind == llm.PartToolCall || p.Kind == llm.PartText && strings.TrimSpace(p.Text) != "" {
			return m.Parts[:i+1]
		}
	}
	return nil
}

// CacheEnd returns the index of the message after which a provider should cache
// the prompt, or -1. A write costs more than plain input, so a lone question
// without tools, which is unlikely to be continued, gets no marker.
func CacheEnd(req llm.Request) int {
	last := len(req.Messages) - 1
	if (last == 0 && len(req.Tools) == 0) || req.Messages[last].Role == llm.RoleAssistant {
		return -1
	}
	return last
}

// CacheMarker asks a provider to cache the prompt up to the block that carries it.
type CacheMarker struct {
	Type string `json:"type"`
}

// Ephemeral returns the marker for the provider's shortest, cheapest cache.
func Ephemeral() *CacheMarker { return &CacheMarker{Type: "ephemeral"} }
