package mcp

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

func describe(t *sdk.Tool) toolserver.Tool {
	tool := toolserver.Tool{Name: t.Name, Description: t.Description, Schema: json.RawMessage(`{"type":"object"}`)}
	if t.InputSchema != nil {
		tool.Schema = encode(t.InputSchema)
	}
	if a := t.Annotations; a != nil {
		tool.Hints = toolserver.Hints{
			ReadOnly:    a.ReadOnlyHint,
			Idempotent:  a.IdempotentHint,
			Destructive: a.DestructiveHint != nil && *a.DestructiveHint,
			OpenWorld:   a.OpenWorldHint != nil && *a.OpenWorldHint,
		}
	}
	return tool
}

// render returns a result as text, a line or more for each part.
func render(result *sdk.CallToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		_, isText := content.(*sdk.TextContent)
		hasText = hasText || isText
		parts = append(parts, renderPart(content))
	}
	// A server that gives both is meant to say the same in each.
	if !hasText && result.StructuredContent != nil {
		parts = append(parts, string(encode(markRounded(result.StructuredContent))))
	}
	return strings.Join(parts, "\n")
}

// markRounded puts words in the place of integers that the SDK may have rounded, as
// it reads every number as a float. A model would take a wrong id for the right one.
func markRounded(v any) any {
	switch v := v.(type) {
	case float64:
		if size := math.Abs(v); size >= 1<<53 && size <= math.MaxUint64 {
			return fmt.Sprintf("about %.0f (the last digits were lost)", v)
		}
	case []any:
		for i := range v {
			v[i] = markRounded(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = markRounded(v[name])
		}
	}
	return v
}

func renderPart(content sdk.Content) string {
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return notShown("image", c.MIMEType, c.Data)
	case *sdk.AudioContent:
		return notShown("audio", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		return fmt.Sprintf("[link to %s: %s]", c.Name, c.URI)
	case *sdk.EmbeddedResource:
		if r := c.Resource; r != nil && r.Blob != nil {
			return notShown("resource "+r.URI, r.MIMEType, r.Blob)
		} else if r != nil {
			return fmt.Sprintf("[resource %s]\n%s", r.URI, r.Text)
		}
	}
	return "[content of another kind, not shown]"
}

func notShown(what, mediaType string, data []byte) string {
	return fmt.Sprintf("[%s (%s, %d bytes), not shown]", what, mediaType, len(data))
}

// encode writes back a value that was read from JSON, which cannot fail.
func encode(v any) json.RawMessage {
	text, _ := canon.AppendReadable(nil, v)
	return text
}
