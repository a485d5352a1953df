// Package forward sends a model's service requests that are already written
// in its dialect, and hands back the replies unread.
package forward

import (
	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/gemini"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Client posts to one endpoint.
type Client = httpcall.Forwarder

// New returns the client of an endpoint. It makes no connection.
func New(ep llm.Endpoint) *Client {
	header := chat.Header
	switch ep.Dialect {
	case llm.DialectMessages:
		header = messages.Header
	case llm.DialectGemini:
		header = gemini.Header
	}
	return httpcall.NewForwarder(ep, header(ep.Key))
}
