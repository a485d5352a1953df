package agent

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// EventType says what an [Event] reports.
type EventType string

// The events. Each TurnStart has a TurnEnd, each CompletionStart a
// CompletionEnd and each ToolCall a ToolResult, whatever goes wrong.
const (
	TurnStart       EventType = "turn.start"       // Text previews the prompt. The first Model and Provider, Structured.
	CompletionStart EventType = "completion.start" // One request, so a retry has its own. Model, Provider, Messages, Streamed, Structured.
	CompletionEnd   EventType = "completion.end"   // Model, Provider, Served, Finish, Usage, Cost, Duration, any Error.
	ToolCall        EventType = "tool.call"        // Tool, CallID. Text previews the arguments.
	ToolResult      EventType = "tool.result"      // Tool, CallID, Duration. Text previews the result, or Error the failure.
	ToolApproval    EventType = "tool.approval"    // A call waits for a person. Fields as for ToolCall.
	ToolInterrupted EventType = "tool.interrupted" // A call began earlier, and its outcome is unknown. Tool, CallID.
	Compacted       EventType = "compaction"       // Messages are left out from here on. Text previews any summary.
	Error           EventType = "error"            // Phase, Error; for a tool also Tool and CallID.
	TurnEnd         EventType = "turn.end"         // Stop, Usage, Cost, Duration, Result. Text previews the answer.

	// Only a stream has these. Text is the next piece, as the model wrote it.
	TextDelta      EventType = "text.delta"
	ReasoningDelta EventType = "reasoning.delta"
)

// previewLength is how many characters of a text an event holds.
const previewLength = 500

// Event is one thing that happened in a turn. Its previews and errors are
// redacted, so its JSON form is fit for a log.
type Event struct {
	Type    EventType `json:"type"`
	Session string    `json:"session"`
	// Turn counts a session's prompts from 1.
	Turn int       `json:"turn"`
	At   time.Time `json:"at"`

	Text   string `json:"text,omitempty"`
	Tool   string `json:"tool,omitempty"`
	CallID string `json:"call_id,omitempty"`
	// Model is the name that its Provider, a kind such as "openai", knows.
	Model    string `json:"model,omitempty"`
	Provider string `json:"provider,omitempty"`
	// Served is the name that the provider gave in its reply.
	Served string `json:"served,omitempty"`
	// Streamed means that a request asks for a stream, and Structured for an answer under a schema.
	Streamed   bool `json:"streamed,omitempty"`
	Structured bool `json:"structured,omitempty"`

	Messages int           `json:"messages,omitempty"`
	Finish   llm.Finish    `json:"finish,omitempty"`
	Usage    *llm.Usage    `json:"usage,omitempty"`
	Cost     budget.Cost   `json:"cost,omitzero"`
	Duration time.Duration `json:"duration,omitempty"`
	Stop     Stop          `json:"stop,omitempty"`
	// Phase is "completion", "tool" or "turn".
	Phase string `json:"phase,omitempty"`
	Error string `json:"error,omitempty"`
	// ErrorKind is an [llm.ErrorKind] for a completion and a [Stop] for a turn.
	ErrorKind string `json:"error_kind,omitempty"`
	// Result is the turn's whole result, not redacted.
	Result *Result `json:"-"`
}

// emit passes an event to the subscriber and the stream. One that holds a
// failure comes after an [Error] event.
func (l *loop) emit(ctx context.Context, e Event) {
	subscriber, delta := l.cfg.OnEvent, e.Type == TextDelta || e.Type == ReasoningDelta
	if only := l.cfg.OnlyEvents; delta || len(only) > 0 && !slices.Contains(only, e.Type) {
		subscriber = nil
	}
	if subscriber == nil && l.listen == nil {
		return
	}
	if !delta {
		e.Text, e.Error = l.preview(e.Text), l.preview(e.Error)
	}
	e.Session, e.Turn, e.At = l.session.id, l.turn.number, time.Now()
	events := []Event{e}
	if e.Error != "" {
		phase, _, _ := strings.Cut(string(e.Type), ".")
		events = []Event{{
			Type: Error, Session: e.Session, Turn: e.Turn, At: e.At,
			Phase: phase, Error: e.Error, ErrorKind: e.ErrorKind, Tool: e.Tool, CallID: e.CallID,
		}, e}
	}
	l.emitting.Lock()
	defer l.emitting.Unlock()
	for _, e := range events {
		if subscriber != nil {
			notify(ctx, subscriber, e)
		}
		if l.listen != nil {
			l.listen(e)
		}
	}
}

func notify(ctx context.Context, subscriber func(context.Context, Event), e Event) {
	defer func() { _ = recover() }() // An observer's fault must not cost a paid turn.
	subscriber(ctx, e)
}

// preview redacts before it cuts, since half a secret is no longer recognised.
func (a *Agent) preview(text string) string {
	return canon.Clip(a.redactor.String(text), previewLength, "…")
}
