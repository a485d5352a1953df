package wire

import (
	"encoding/base64"
	"encoding/json"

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

// Effort returns the effort that a request carries to p, or "" for none.
func Effort(p llm.Provider, req llm.Request) string {
	switch {
	case p.Effort == "" || p.Effort == llm.EffortUnsupported:
		return ""
	case p.Effort == llm.EffortNinfer && req.Effort == "high":
		return "xhigh"
	}
	return req.Effort
}
