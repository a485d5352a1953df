// Package openai reaches OpenAI and every service that is compatible with it,
// in the chat or the Responses dialect. What sets those services apart is their
// row in [llm.Providers].
package openai

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/overflow"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/responses"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Model implements [llm.Model].
type Model struct {
	name     string
	client   *httpcall.Client
	provider llm.Provider
	guard    *overflow.Guard
}

// New returns the model at an endpoint. It makes no connection, and takes no
// key or address from the environment.
func New(ep llm.Endpoint) *Model {
	var codec wire.Codec = chat.New(ep)
	if ep.Dialect == llm.DialectResponses {
		codec = responses.New(ep)
	}
	return &Model{
		name:     ep.Model,
		client:   httpcall.New(ep, codec, func(base *url.URL) httpcall.Send { return connect(base, ep.Key) }),
		provider: ep.Provider,
		guard:    overflow.New(ep),
	}
}

// Name implements [llm.Named].
func (m *Model) Name() string { return m.name }

// Stream implements [llm.Model].
func (m *Model) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return m.guard.Watch(ctx, req, responses.ShowCuts(m.provider, req.MaxTokens, m.client.Stream(ctx, req)))
}

// Models lists the service's models, and so checks the key at no cost.
func (m *Model) Models(ctx context.Context) ([]string, error) {
	return m.client.Models(ctx, url.Values{})
}

// connect builds the SDK's client as a literal, because its constructor reads
// the environment and sets up every service.
func connect(base *url.URL, key string) httpcall.Send {
	client := &sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(base.String()),
		option.WithAPIKey(key),
		option.WithHTTPClient(httpcall.Doer{}),
		option.WithMaxRetries(0),
	}}
	return func(ctx context.Context, method, ref string, body []byte) (resp *http.Response, err error) {
		var params any
		if body != nil {
			params = body
		}
		err = client.Execute(ctx, method, ref, params, &resp)
		return resp, err
	}
}
