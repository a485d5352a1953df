package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Call is a client's request, on its way into another dialect.
type Call struct {
	llm.Request
	Sampling
	// OneCall allows at most one tool call in the reply.
	OneCall bool
	// Strict names a tool whose calls must fit its schema, which no translation can promise.
	Strict string
}

// Sampling is the settings that have no place in [llm.Request].
type Sampling struct {
	TopP *float64 `json:"top_p"`
	TopK *int     `json:"top_k"`
	Seed *int64   `json:"seed"`
	Stop []string `json:"-"`
}

// samplingNames gives each dialect's words for top_p, top_k, seed and stop.
func samplingNames(to llm.Dialect) [4]string {
	switch to {
	case llm.DialectChat:
		return [4]string{"top_p", "top_k", "seed", "stop"}
	case llm.DialectMessages:
		return [4]string{"top_p", "top_k", "", "stop_sequences"}
	case llm.DialectGemini:
		return [4]string{"topP", "topK", "seed", "stopSequences"}
	}
	return [4]string{"top_p"}
}

// For returns the request for an upstream of the given dialect.
func (c *Call) For(to llm.Dialect) (llm.Request, error) {
	req, extras := c.Request, Object{}
	if c.Strict != "" {
		return req, Untranslatable(`"strict" on the tool`, c.Strict)
	}
	values, given := [4]any{c.TopP, c.TopK, c.Seed, c.Stop}, [4]bool{c.TopP != nil, c.TopK != nil, c.Seed != nil, len(c.Stop) > 0}
	for i, name := range samplingNames(to) {
		if given[i] && name == "" {
			return req, Unsendable("the field %q has no counterpart in the %s dialect of this model", samplingNames(llm.DialectChat)[i], to)
		} else if given[i] {
			extras[name] = values[i]
		}
	}
	switch oneCall := c.OneCall && len(c.Tools) > 0 && c.ToolChoice != llm.NoTools; {
	case to == llm.DialectGemini && len(extras) > 0:
		extras = Object{"generationConfig": extras}
	case !oneCall || to == llm.DialectGemini:
	case to != llm.DialectMessages:
		extras["parallel_tool_calls"] = false
	case c.ToolChoice == "":
		extras["tool_choice"] = Object{"type": "auto", "disable_parallel_tool_use": true}
	default:
		extras["tool_choice"] = Object{"disable_parallel_tool_use": true}
	}
	req.Extras = make(map[string]json.RawMessage, len(extras))
	for name, value := range extras {
		req.Extras[name] = JSON(value)
	}
	return req, nil
}

// KeepFirstCall keeps a reply to [Call.OneCall] where the upstream could not be told of it, or did not listen.
func KeepFirstCall(m *llm.Message) {
	calls := 0
	m.Parts = slices.DeleteFunc(m.Parts, func(p llm.Part) bool {
		if p.Call != nil {
			calls++
		}
		return p.Call != nil && calls > 1
	})
}

// Add appends parts to the conversation. Neighbours from one role share a message,
// since some dialects spread a turn over many items.
func (c *Call) Add(role llm.Role, parts ...llm.Part) {
	if n := len(c.Messages); n == 0 || c.Messages[n-1].Role != role {
		c.Messages = append(c.Messages, &llm.Message{Role: role})
	}
	last := c.Messages[len(c.Messages)-1]
	last.Parts = append(last.Parts, parts...)
}

// Instruct adds a system message. One that comes after the conversation has begun
// keeps its place, as the user's.
func (c *Call) Instruct(parts []llm.Part) {
	if len(c.Messages) > 0 {
		c.Add(llm.RoleUser, parts...)
		return
	}
	for _, p := range parts {
		if c.System != "" {
			c.System += "\n\n"
		}
		c.System += p.Text
	}
}

// Answer adds a tool's result. Its pictures follow it, as few dialects take them inside.
func (c *Call) Answer(callID string, content []llm.Part, failed bool) {
	result := &llm.ToolResult{CallID: callID, IsError: failed}
	parts, texts := []llm.Part{{Kind: llm.PartToolResult, Result: result}}, []string(nil)
	for _, p := range content {
		if p.Image != nil {
			parts = append(parts, p)
		} else {
			texts = append(texts, p.Text)
		}
	}
	result.Content = strings.Join(texts, "\n")
	c.Add(llm.RoleTool, parts...)
}

// Choose requires a call to one tool, by offering no other.
func (c *Call) Choose(name string) error {
	c.Tools = slices.DeleteFunc(c.Tools, func(t *llm.Tool) bool { return t.Name != name })
	if c.ToolChoice = llm.RequireTool; len(c.Tools) == 0 {
		return Unsendable("tool_choice names the tool %.80q, which is not on offer", name)
	}
	return nil
}

// Close completes the conversation: results get their tools' names, and reasoning its state.
func (c *Call) Close() {
	names := map[string]string{}
	for _, m := range c.Messages {
		unseal(m)
		for _, p := range m.Parts {
			if p.Call != nil {
				names[p.Call.ID] = p.Call.Name
			} else if p.Result != nil {
				p.Result.Name = names[p.Result.CallID]
			}
		}
	}
}

// Offer adds a tool.
func (c *Call) Offer(f Function) {
	if f.Strict {
		c.Strict = f.Name
	}
	tool := &llm.Tool{Name: f.Name, Description: f.Description}
	if Present(f.Parameters) {
		tool.Parameters = f.Parameters
	}
	c.Tools = append(c.Tools, tool)
}

// Restrict takes a tool choice that is one word.
func (c *Call) Restrict(word string) error {
	switch word {
	case "", "auto":
	case "none":
		c.ToolChoice = llm.NoTools
	case "required", "any":
		c.ToolChoice = llm.RequireTool
	default:
		return Untranslatable("the tool choice", word)
	}
	return nil
}
