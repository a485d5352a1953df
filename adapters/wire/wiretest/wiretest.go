// Package wiretest spells the pieces of a streamed reply in each dialect, so that
// one test can put the same fault to all of them.
package wiretest

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/gemini"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/adapters/wire/responses"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Dialect gives whole events, to be joined into a stream.
type Dialect struct {
	// Kind is the provider that defined the dialect.
	Kind string
	// Start is a preamble with no output. End is the end marker, if there is one.
	Start, End string
	// Text and Thought are deltas. OpenText and OpenThought come before the first.
	OpenText, OpenThought string
	Text, Thought         func(string) string
	// Call is a tool call. Gemini's arguments must be JSON, or empty.
	Call func(index int, id, name, arguments string) string
	// Finish takes one of the three words below, or any other, and the JSON of a
	// usage object, or "null".
	Finish                func(word, usage string) string
	Stop, Length, Refusal string
	// Usage takes counts that do not overlap.
	Usage func(fresh, cached, output int) string
	// Error takes the JSON of an error object.
	Error func(object string) string
}

// Say returns a whole stream that answers with these pieces of text.
func (d Dialect) Say(pieces ...string) string {
	var deltas strings.Builder
	for _, piece := range pieces {
		deltas.WriteString(d.Text(piece))
	}
	return d.Start + d.OpenText + deltas.String() + d.Done()
}

// Done returns the proper end of a stream, with no usage.
func (d Dialect) Done() string { return d.Finish(d.Stop, "null") + d.End }

// Endpoint returns a model of a kind, with a dummy key.
func Endpoint(kind string) llm.Endpoint {
	provider, _ := llm.LookupProvider(kind)
	return llm.Endpoint{Provider: provider, Model: "m", Key: "dummy-key-1234"}
}

// Codec returns the codec for an endpoint's dialect.
func Codec(ep llm.Endpoint) wire.Codec {
	switch ep.Dialect {
	case llm.DialectResponses:
		return responses.New(ep)
	case llm.DialectMessages:
		return messages.New(ep)
	case llm.DialectGemini:
		return gemini.New(ep)
	}
	return chat.New(ep)
}

// Data returns an event that has no name.
func Data(format string, args ...any) string { return "data: " + fmt.Sprintf(format, args...) + "\n\n" }

// Typed returns a named event, whose data is its type and then these fields.
func Typed(name, fields string, args ...any) string {
	return "event: " + name + "\n" + Data(`{"type":%q,%s}`, name, fmt.Sprintf(fields, args...))
}

func quote(s string) []byte {
	data, _ := json.Marshal(s) // A string always has an encoding.
	return data
}
