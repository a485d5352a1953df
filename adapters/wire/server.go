package wire

import (
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Server is the other half of a [Codec]: it reads a dialect's requests and writes
// its replies. It is safe for concurrent use.
type Server interface {
	// Forward adds the edits that fit a request to an upstream of the same dialect.
	Forward(edits []jsonscan.Edit, in *Inbound, to Fitting) []jsonscan.Edit
	// Translate reads a request for another dialect, and returns the writer of its
	// reply. Its error is an [*llm.Error] that names what cannot be carried over.
	Translate(in *Inbound) (*Call, Writer, error)
	// Fault returns the body of an error, and the name of the event that ends a stream with it.
	Fault(f Fault) (body []byte, event string)
}

// Fitting is what an upstream needs of a request that is forwarded.
type Fitting struct {
	llm.Provider
	// MaxTokens is the output cap to send, if any. DefaultEffort applies if the request has none.
	MaxTokens     int
	DefaultEffort string
}

// Writer writes one reply. Each method appends to dst.
type Writer interface {
	// Event writes the events for one piece of a stream. The last piece holds the response.
	Event(dst []byte, ev llm.Event) []byte
	// Whole writes a reply that is not streamed.
	Whole(dst []byte, resp *llm.Response) []byte
}

// Fault is an error for a client.
type Fault struct {
	Status int
	// Code is a word for programs, and Message a sentence for people.
	Code, Message string
}

// Object is JSON to be written.
type Object = map[string]any

// TypedEvent appends an event that is named after its type field, which it sets.
func TypedEvent(dst []byte, name string, fields Object) []byte {
	fields["type"] = name
	return sse.Append(dst, name, JSON(fields))
}

// NewID returns an id for a reply or one of its items.
func NewID(prefix string) string { return prefix + newCallID() + newCallID() }

// Counted returns a reply's usage, or zeros if it has none.
func Counted(resp *llm.Response) llm.Usage {
	if resp.Usage == nil {
		return llm.Usage{}
	}
	return *resp.Usage
}

// WrittenArguments returns what the model wrote for a call, even if that is broken,
// so that a client never takes a cut-off call for one without arguments.
func WrittenArguments(c *llm.ToolCall) string {
	if c.Broken != "" {
		return c.Broken
	}
	return string(Arguments(c))
}

// Ending is why a reply ended, as a client must see it. A cut counts before the calls that it left.
func Ending(resp *llm.Response) llm.Finish {
	if raw := Meaning(Text(resp.RawFinish)); raw == llm.FinishLength || raw == llm.FinishRefusal {
		return raw
	}
	return resp.Finish
}

// OpenAIError returns the error object of OpenAI's dialects.
func OpenAIError(f Fault) Object {
	kind := "invalid_request_error"
	switch {
	case f.Status >= 500:
		kind = "server_error"
	case f.Status == 429:
		kind = "rate_limit_error"
	case f.Status == 402:
		kind = "insufficient_quota"
	}
	return Object{"message": f.Message, "type": kind, "code": f.Code, "param": nil}
}
