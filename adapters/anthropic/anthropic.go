// Package anthropic reaches Anthropic's Messages API with the standard library alone.
package anthropic

import (
	"context"
	"iter"
	"net/url"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Model implements [llm.Model].
type Model struct {
	name   string
	client *httpcall.Client
}

// New returns the model at an endpoint. It makes no connection, and takes no
// key or address from the environment.
func New(ep llm.Endpoint) *Model {
	return &Model{ep.Model, httpcall.New(ep, messages.New(ep), httpcall.WithHeader(messages.Header(ep.Key)))}
}

// Name implements [llm.Named].
func (m *Model) Name() string { return m.name }

// Stream implements [llm.Model].
func (m *Model) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return m.client.Stream(ctx, req)
}

// Models lists the service's models, and so checks the key at no cost.
func (m *Model) Models(ctx context.Context) ([]string, error) {
	return m.client.Models(ctx, url.Values{"limit": {"1000"}})
}
