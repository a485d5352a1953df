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
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/ollama"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Model implements [llm.Model].
type Model struct {
	name            string
	own, compatible *httpcall.Client
}

// Serves reports whether an endpoint is one for [New].
func Serves(ep llm.Endpoint) bool { return ep.Kind == "ollama" && ep.Dialect == llm.DialectChat }

// New returns the model at an endpoint, whose base URL ends in /v1. It makes no
// connection, and takes no key or address from the environment.
func New(ep llm.Endpoint) *Model {
	header := chat.Header(ep.Key)
	root := ep
	root.BaseURL = strings.TrimSuffix(strings.TrimRight(ep.BaseURL, "/"), "/v1")
	return &Model{
		name:       ep.Model,
		own:        httpcall.New(root, ollama.New(ep), httpcall.WithHeader(header)),
		compatible: httpcall.New(ep, chat.New(ep), httpcall.WithHeader(header)),
	}
}

// Name implements [llm.Named].
func (m *Model) Name() string { return m.name }

// Stream implements [llm.Model].
func (m *Model) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		for ev, err := range m.own.Stream(ctx, req) {
			switch e, _ := errors.AsType[*llm.Error](err); {
			case e == nil:
			case e.Unbilled && isClosedRoute(e.Status):
				m.compatible.Stream(ctx, req)(yield)
				return
			case e.Kind == llm.ContextLength:
				e.Message += ": give the model's registry entry a larger context_window"
			}
			if !yield(ev, err) {
				return
			}
		}
	}
}

// isClosedRoute reports whether a status may be that of a proxy which passes on only the compatible routes.
func isClosedRoute(status int) bool {
	return slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, status)
}

// Models lists the server's models.
func (m *Model) Models(ctx context.Context) ([]string, error) {
	return m.compatible.Models(ctx, url.Values{})
}
