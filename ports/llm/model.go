// Package llm is the port to a model that answers one request at a time, and
// the values that cross it.
package llm

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Model answers requests. It is safe for concurrent use.
type Model interface {
	// Stream sends req once and never retries. It yields any deltas and then
	// either one event that holds the Response or an error, which is an
	// [*Error]. Nothing is yielded before the first real output, so a caller
	// that has seen no event may try elsewhere. Leaving the loop, or ending
	// ctx, frees the connection.
	//
	// A reply that the provider ended properly is a Response even if it was
	// cut off, refused or empty: judging it is the caller's job.
	Stream(ctx context.Context, req Request) iter.Seq2[Event, error]
}

// Named is a [Model] that can say which it is, for errors, events and charges.
type Named interface {
	Name() string
}

// Request is one call to a model. What is left zero is not sent.
type Request struct {
	System   string     `json:"system,omitempty"`
	Messages []*Message `json:"messages"`
	Tools    []*Tool    `json:"tools,omitempty"`
	// ToolChoice is whether the model may call tools. Zero leaves it to the model.
	ToolChoice ToolChoice `json:"tool_choice,omitempty"`
	// MaxTokens caps the output, reasoning included.
	MaxTokens   int      `json:"max_tokens,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	// Effort is how hard to reason: "none", "low", "medium", "high" and so on.
	Effort string `json:"effort,omitempty"`
	// Schema asks the provider to shape the answer by this JSON Schema.
	// Adapters do not check the answer against it.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Extras are further top-level fields of the provider's request. One that
	// names a field which the adapter also sends is a [BadRequest].
	Extras map[string]json.RawMessage `json:"extras,omitempty"`
	// User labels the caller for the provider. It does not shape the answer.
	User string `json:"-"`
	// NoStream asks for the reply in one piece, so that no deltas come.
	NoStream bool `json:"-"`
}

// Tool describes a function that the model may call. It must not change once sent.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is the JSON Schema of the arguments.
	Parameters json.RawMessage `json:"parameters,omitempty"`

	Wire Memo `json:"-"`
}

// ToolChoice restricts the use of tools in one reply.
type ToolChoice string

// The restrictions on tool use.
const (
	NoTools     ToolChoice = "none"
	RequireTool ToolChoice = "required"
)

// Event is one piece of a reply. Exactly one field is set.
type Event struct {
	// Text and Reasoning continue the answer and the model's visible thinking.
	Text, Reasoning string
	// Response is the whole reply. It comes last.
	Response *Response
}

// Response is a model's whole reply.
type Response struct {
	// Message is never nil, and can be appended to the conversation as it is.
	Message *Message `json:"message"`
	Finish  Finish   `json:"finish"`
	// RawFinish is the provider's own word for why the reply ended, if it gave one.
	RawFinish string `json:"raw_finish,omitempty"`
	// Model is the model's name as the provider reported it.
	Model string `json:"model,omitempty"`
	// Usage is nil when the provider reported none.
	Usage *Usage `json:"usage,omitempty"`
}

// Finish is why a reply ended.
type Finish string

// The reasons for a reply to end.
const (
	FinishStop      Finish = "stop"       // The model was done, and called no tool.
	FinishToolCalls Finish = "tool_calls" // The message holds tool calls, whatever the provider said.
	FinishLength    Finish = "length"     // The output cap or the context window cut it off.
	FinishRefusal   Finish = "refusal"    // The model or a content filter declined.
)

// Usage counts the tokens of one call. Input, CacheRead, CacheWrite and Output
// do not overlap, so each is priced once.
type Usage struct {
	// Input is the prompt tokens that were neither read from a cache nor written to one.
	Input      int64 `json:"input"`
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
	// Output is all that the model wrote. Reasoning is the part of it spent thinking.
	Output    int64 `json:"output"`
	Reasoning int64 `json:"reasoning,omitempty"`
	// Cost is the price that the provider named, if any.
	Cost *money.USD `json:"cost,omitempty"`
	// Partial means that the bill may be higher: the input or the output count
	// was missing, or the reply broke off before its last count.
	Partial bool `json:"partial,omitempty"`
}

// Prompt returns all input tokens, cached or not.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Total returns all tokens.
func (u Usage) Total() int64 { return u.Prompt() + u.Output }

// Plus returns the sum of two calls' token counts.
func (u Usage) Plus(o Usage) Usage {
	return Usage{
		Input: u.Input + o.Input, CacheRead: u.CacheRead + o.CacheRead, CacheWrite: u.CacheWrite + o.CacheWrite,
		Output: u.Output + o.Output, Reasoning: u.Reasoning + o.Reasoning,
	}
}

// Drain runs a stream to its end and returns its response.
func Drain(stream iter.Seq2[Event, error]) (*Response, error) {
	for ev, err := range stream {
		if err != nil {
			return nil, err
		}
		if ev.Response != nil {
			return ev.Response, nil
		}
	}
	return nil, &Error{Kind: Truncated, Message: "the reply ended without a response"}
}
