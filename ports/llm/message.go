package llm

import (
	"encoding/json"
	"strings"
	"sync/atomic"
)

// Role is who wrote a message.
type Role string

// The roles. Tool results travel in a [RoleTool] message that follows their calls.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one turn of a conversation. It must not change once sent, because
// adapters keep its encoding for later turns. Its JSON form is a stored format.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`

	Wire Memo `json:"-"`
}

// UserText returns a message from the user.
func UserText(text string) *Message {
	return &Message{Role: RoleUser, Parts: []Part{{Kind: PartText, Text: text}}}
}

// AssistantText returns a message from the model.
func AssistantText(text string) *Message {
	return &Message{Role: RoleAssistant, Parts: []Part{{Kind: PartText, Text: text}}}
}

// Text returns the message's text parts, joined.
func (m *Message) Text() string { return m.join(PartText) }

// Reasoning returns the visible thinking in the message.
func (m *Message) Reasoning() string { return m.join(PartReasoning) }

func (m *Message) join(kind PartKind) string {
	var texts []string
	for _, p := range m.Parts {
		if p.Kind == kind {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "")
}

// Calls returns the tool calls in the message, in order.
func (m *Message) Calls() []*ToolCall {
	var calls []*ToolCall
	for _, p := range m.Parts {
		if p.Kind == PartToolCall {
			calls = append(calls, p.Call)
		}
	}
	return calls
}

// PartKind says which fields of a [Part] are set.
type PartKind string

// The kinds of part.
const (
	PartText       PartKind = "text"        // Text
	PartReasoning  PartKind = "reasoning"   // Text, which may be empty
	PartImage      PartKind = "image"       // Image
	PartToolCall   PartKind = "tool_call"   // Call
	PartToolResult PartKind = "tool_result" // Result
)

// Part is one piece of a message. Parts keep the order that the model gave them.
type Part struct {
	Kind   PartKind    `json:"kind"`
	Text   string      `json:"text,omitempty"`
	Image  *Image      `json:"image,omitempty"`
	Call   *ToolCall   `json:"call,omitempty"`
	Result *ToolResult `json:"result,omitempty"`
	// State is what the provider needs back with this part, of any kind.
	State *State `json:"state,omitempty"`
}

// Image is a picture sent to a model.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is ours. It is unique, and every provider accepts it.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a JSON object, so that the history stays valid.
	Arguments json.RawMessage `json:"arguments"`
	// Broken is what the model wrote, if that was cut off or not a JSON object.
	// Arguments is then empty, and the tool must not run.
	Broken string `json:"broken,omitempty"`
}

// ToolResult answers a [ToolCall].
type ToolResult struct {
	CallID  string `json:"call_id"`
	Name    string `json:"name"`
	Content string `json:"content"`
	IsError bool   `json:"is_error,omitempty"`
}

// State is a provider's own record of its reasoning, such as a signature. It is
// sent back only to its origin, and left out of requests to any other.
type State struct {
	Origin string          `json:"origin"`
	Data   json.RawMessage `json:"data"`
}

// Memo keeps a value's latest encoding, so that a long conversation is encoded
// once and not on every turn. It is for adapters, and safe for concurrent use.
type Memo struct{ last atomic.Pointer[encoding] }

type encoding struct {
	key  string
	data []byte
}

// Get returns the bytes kept under key, or else those that encode makes. The
// key must name all that shapes the encoding. The bytes must not be changed.
func (m *Memo) Get(key string, encode func() []byte) []byte {
	if e := m.last.Load(); e != nil && e.key == key {
		return e.data
	}
	data := encode()
	m.last.Store(&encoding{key, data})
	return data
}
