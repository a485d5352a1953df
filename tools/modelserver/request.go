package modelserver

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
)

// Dialect is a wire format.
type Dialect string

// The dialects.
const (
	Chat      Dialect = "chat"
	Gemini    Dialect = "gemini"
	Messages  Dialect = "messages"
	Responses Dialect = "responses"
)

func dialectOf(path string) Dialect {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return Chat
	case strings.HasSuffix(path, "/messages"):
		return Messages
	case strings.HasSuffix(path, "/responses"):
		return Responses
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		return Gemini
	}
	return ""
}

// Request is a client's request, with the parts that scripts often need read
// out of any dialect.
type Request struct {
	// Context ends when the client leaves.
	Context context.Context
	// Number counts the handler's requests from 1.
	Number  int
	Dialect Dialect
	Path    string
	Header  http.Header
	Body    []byte

	Model  string
	Stream bool
	// MaxTokens is the output cap under any of its names, or zero.
	MaxTokens int
	// System is all system and developer text, joined by newlines.
	System string
	// Prompt is the text of the last user message that has any.
	Prompt string
	// Tools names the tools on offer. A hosted tool with no name goes by its
	// type, and one in a namespace as "namespace.name".
	Tools []string
	// Results holds the conversation's tool results, oldest first.
	Results []ToolResult

	wantsUsage bool
}

// ToolResult is a client's answer to a [Call].
type ToolResult struct {
	CallID string
	Text   string
	// IsError exists only in the messages and Gemini dialects.
	IsError bool
}

// wireRequest is the union of the dialects but Gemini, whose names do not clash.
type wireRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int        `json:"max_tokens"`
	MaxCompletionTokens int        `json:"max_completion_tokens"`
	MaxOutputTokens     int        `json:"max_output_tokens"`
	System              items      `json:"system"`
	Instructions        string     `json:"instructions"`
	Messages            []item     `json:"messages"`
	Input               items      `json:"input"`
	Tools               []wireTool `json:"tools"`
}

// item is a message, a part of one, or a Responses input item.
type item struct {
	Type       string     `json:"type"`
	Role       string     `json:"role"`
	Text       string     `json:"text"`
	Content    items      `json:"content"`
	Output     items      `json:"output"`
	CallID     string     `json:"call_id"`
	ToolCallID string     `json:"tool_call_id"`
	ToolUseID  string     `json:"tool_use_id"`
	IsError    bool       `json:"is_error"`
	Tools      []wireTool `json:"tools"`
}

// items is a list, for which every dialect also accepts a plain string.
type items []item

func (l *items) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		*l = items{{}}
		return json.Unmarshal(data, &(*l)[0].Text)
	case '[':
		return json.Unmarshal(data, (*[]item)(l))
	}
	return nil
}

func (l items) text() string {
	var texts []string
	for _, it := range l {
		if it.Text != "" {
			texts = append(texts, it.Text)
		}
	}
	return strings.Join(texts, "\n")
}

type wireTool struct {
	Type     string `json:"type"`
	Name     string `json:"name"`
	Function struct {
		Name string `json:"name"`
	} `json:"function"`
	Tools []wireTool `json:"tools"`
}

func parse(r *http.Request, dialect Dialect, body []byte) (Request, error) {
	var wire wireRequest
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	req := Request{
		Context:    r.Context(),
		Dialect:    dialect,
		Path:       r.URL.Path,
		Header:     r.Header,
		Body:       body,
		Model:      wire.Model,
		Stream:     wire.Stream,
		MaxTokens:  cmp.Or(wire.MaxTokens, wire.MaxCompletionTokens, wire.MaxOutputTokens),
		System:     cmp.Or(wire.System.text(), wire.Instructions),
		wantsUsage: wire.StreamOptions.IncludeUsage,
	}
	if dialect == Gemini {
		err := req.readGemini()
		return req, err
	}
	req.offer("", wire.Tools)
	for _, it := range append(wire.Messages, wire.Input...) {
		req.read(it)
	}
	return req, nil
}

func (r *Request) read(it item) {
	r.offer("", it.Tools) // Codex sends some models their tools as an input item.
	switch {
	case it.Role == "system" || it.Role == "developer":
		r.System = items{{Text: r.System}, {Text: it.Content.text()}}.text()
	case it.Role == "tool":
		r.Results = append(r.Results, ToolResult{CallID: it.ToolCallID, Text: it.Content.text()})
	case strings.HasSuffix(it.Type, "_call_output"):
		r.Results = append(r.Results, ToolResult{CallID: it.CallID, Text: it.Output.text()})
	case it.Role == "user":
		r.Prompt = cmp.Or(it.Content.text(), r.Prompt)
		for _, part := range it.Content {
			if part.Type == "tool_result" {
				r.Results = append(r.Results, ToolResult{CallID: part.ToolUseID, Text: part.Content.text(), IsError: part.IsError})
			}
		}
	case it.Role == "" && it.Type == "":
		r.Prompt = it.Text // A Responses input that is one string.
	}
}

func (r *Request) offer(prefix string, tools []wireTool) {
	for _, tool := range tools {
		if tool.Type == "namespace" {
			r.offer(tool.Name+".", tool.Tools)
		} else {
			r.Tools = append(r.Tools, prefix+cmp.Or(tool.Name, tool.Function.Name, tool.Type))
		}
	}
}
