// Package ollama reaches an Ollama server by its own API, with the standard
// library alone. Its OpenAI-compatible routes cut a long prompt without a word.
package ollama

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/overflow"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/ollama"
	"github.com/llm-kit-go/llm-kit/adapters/wire/responses"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Model implements [llm.Model].
type Model struct {
	own, compatible *httpcall.Client
	guard           *overflow.Guard
	endpoint        llm.Endpoint
}

// Serves reports whether an endpoint is one for [New].
func Serves(ep llm.Endpoint) bool { return ep.Service() == "ollama" }

// New returns the model at an endpoint, whose base URL ends in /v1. It makes no
// connection, and takes no key or address from the environment. The endpoint's
// dialect is spoken only to a proxy that hides Ollama's own API.
func New(ep llm.Endpoint) *Model {
	connect := httpcall.WithHeader(chat.Header(ep.Key))
	var codec wire.Codec = chat.New(ep)
	if ep.Dialect == llm.DialectResponses {
		codec = responses.New(ep)
	}
	return &Model{httpcall.New(ep.Root(), ollama.New(ep), connect), httpcall.New(ep, codec, connect), overflow.New(ep), ep}
}

// Name implements [llm.Named].
func (m *Model) Name() string { return m.endpoint.Model }

// Stream implements [llm.Model].
func (m *Model) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		for ev, err := range m.own.Stream(ctx, req) {
			if isClosedRoute(err) {
				m.guard.Watch(ctx, req, responses.ShowCuts(m.endpoint.Provider, req.MaxTokens, m.compatible.Stream(ctx, req)))(yield)
				return
			}
			if !yield(ev, advise(err)) {
				return
			}
		}
	}
}

// advise adds the way out to a refusal of a long prompt.
func advise(err error) error {
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Kind == llm.ContextLength {
		e.Message += ": give the model's registry entry a larger context_window"
	}
	return err
}

// isClosedRoute reports whether a failure may be that of a proxy which passes on only the compatible routes.
func isClosedRoute(err error) bool {
	e, ok := errors.AsType[*llm.Error](err)
	return ok && e.Unbilled && slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, e.Status)
}

// Models lists the server's models.
func (m *Model) Models(ctx context.Context) ([]string, error) {
	return m.compatible.Models(ctx, url.Values{})
}
