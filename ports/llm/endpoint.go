package llm

import (
	"net/netip"
	"strings"
	"time"
)

// Endpoint is all that an HTTP adapter needs to reach one model.
type Endpoint struct {
	// Provider is a row of [Providers], with any of the user's overrides applied.
	Provider
	// Model is the provider's name for the model.
	Model string
	// Key is sent to BaseURL and nowhere else. Empty sends none.
	Key string
	// ContextWindow is the model's window in tokens, or zero if it is not known.
	// Ollama is told to load the model with it.
	ContextWindow int
	// PublicOnly refuses a host that has a private or special-use address. No
	// proxy is then used, as it would resolve the host unchecked.
	PublicOnly bool
	// FirstByte limits the wait for a reply to start. Zero means 10 minutes,
	// since a reply that is not streamed starts only when it is complete.
	FirstByte time.Duration
	// Idle limits each later gap in the reply. Zero means 5 minutes.
	Idle time.Duration
}

// Service returns the kind of server that answers. That is Kind, but for an
// endpoint of no particular kind on the port of Ollama or LM Studio.
func (e Endpoint) Service() string {
	switch {
	case e.Kind != "openai-compatible":
	case strings.Contains(e.BaseURL, ":11434/v1"):
		return "ollama"
	case strings.Contains(e.BaseURL, ":1234/v1"):
		return "lm-studio"
	}
	return e.Kind
}

// Root returns the endpoint without the /v1 of its base URL, where a local server has its own API.
func (e Endpoint) Root() Endpoint {
	address, query, _ := strings.Cut(e.BaseURL, "?")
	e.BaseURL = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1")+"?"+query, "?")
	return e
}

// IsLoopback reports whether a host, as written, is this machine. It resolves
// nothing, since a name can lead anywhere.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Dialect is a wire format.
type Dialect string

// The dialects.
const (
	DialectChat      Dialect = "chat"
	DialectResponses Dialect = "responses"
	DialectMessages  Dialect = "messages"
	DialectGemini    Dialect = "gemini"
)

// EffortStyle is where a request carries its effort.
type EffortStyle string

// The effort styles. With the zero style, as with EffortUnsupported, none is sent.
const (
	EffortTopLevel    EffortStyle = "top-level"            // The dialect's own field, such as reasoning_effort.
	EffortNinfer      EffortStyle = "ninfer"               // The same, with high sent as xhigh.
	EffortThinking    EffortStyle = "thinking"             // The same, beside a thinking switch that "none" turns off.
	EffortTemplate    EffortStyle = "chat_template_kwargs" // Nested under that key.
	EffortUnsupported EffortStyle = "unsupported"
)

// Provider is what sets one kind of HTTP service apart from the others.
type Provider struct {
	Kind    string
	Dialect Dialect
	// BaseURL is the kind's own address, and KeyEnv the variable that usually
	// holds the key for it.
	BaseURL, KeyEnv string
	// SelfHosted kinds run on the user's own machine and need no key.
	SelfHosted bool
	// CapField is the one field in which a chat server honours the output cap.
	CapField string
	// UncappedReasoning means that the cap covers only the visible answer.
	UncappedReasoning bool
	Effort            EffortStyle
	// NativeSchema means that the service takes [Request.Schema]. For any other,
	// the adapter puts the schema in the system prompt.
	NativeSchema bool
	// JSONMode means that a chat server can at least be held to a JSON object.
	JSONMode bool
	// CacheMarkers means that the service caches a prompt only where a request
	// marks it. Such a call may be billed for cache writes.
	CacheMarkers bool
	// NeedsReasoning means that a chat server refuses an assistant message
	// without reasoning_content.
	NeedsReasoning bool
	// NoToolChoice means that a chat server does not honour tool_choice.
	NoToolChoice bool
	// KeyPath is a path under BaseURL that checks the key, for a service whose
	// list of models is public.
	KeyPath string
	// ReportsCost means that the cost in a reply is what the account is billed.
	ReportsCost bool
}
