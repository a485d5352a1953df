// Package forward sends a model's service requests that a client has already
// written in its dialect, and hands back the replies unread.
package forward

import (
	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Client posts to one endpoint.
type Client = httpcall.Forwarder

// New returns the client of an endpoint in the chat, Responses or messages
// dialect. It makes no connection.
func New(ep llm.Endpoint) *Client {
	header := map[string]string{}
	if ep.Dialect == llm.DialectMessages {
		header = messages.Header(ep.Key)
	} else if ep.Key != "" {
		header["Authorization"] = "Bearer " + ep.Key
	}
	return httpcall.NewForwarder(ep, header)
}
