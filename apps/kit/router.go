package kit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/anthropic"
	"github.com/llm-kit-go/llm-kit/adapters/batch"
	"github.com/llm-kit-go/llm-kit/adapters/claude"
	"github.com/llm-kit-go/llm-kit/adapters/codex"
	"github.com/llm-kit-go/llm-kit/adapters/cursor"
	"github.com/llm-kit-go/llm-kit/adapters/gemini"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/adapters/ollama"
	"github.com/llm-kit-go/llm-kit/adapters/openai"
	"github.com/llm-kit-go/llm-kit/adapters/opencode"
	"github.com/llm-kit-go/llm-kit/adapters/replay"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Backends opens the adapter that serves each entry.
type Backends struct {
	Keys     Keys
	Registry *route.Registry
	// Door may be nil; see [route.Config].
	Door route.Door
	// Store is the path of the store's file, if it is not in the project's .llm-kit/state.
	Store string
}

// NewRouter returns the call path over every kind of model. Wrap may be nil; see
// [route.Config].
func NewRouter(backends Backends, wrap func(llm.Model) llm.Model) *route.Router {
	keys := backends.Keys
	keys.learn(backends.Registry)
	return route.New(route.Config{
		Open: backends.Open, ListPrice: ListPrice, ListWindow: listWindow, Redactor: keys.Redactor, Wrap: wrap, Quotas: Quotas{keys.Env}, Door: backends.Door,
	})
}

// Open finds an entry's key and returns its backend. It neither dials nor spawns.
func (b Backends) Open(ctx context.Context, e route.Entry) (route.Backend, error) {
	switch {
	case e.Via != "":
		upstream, err := b.upstream(ctx, e)
		return route.Backend{Runner: b.Runner(e.Kind), Upstream: upstream}, err
	case e.IsHarness():
		return route.Backend{Runner: b.Runner(e.Kind)}, nil
	case e.Kind == route.KindReplay:
		model, err := replay.Open(b.Keys.Env.Abs(b.Keys.Env.Dir, e.Model))
		return route.Backend{Model: model}, err
	}
	key, err := b.Keys.Find(ctx, e)
	if err != nil {
		return route.Backend{}, err
	}
	e.Key = key.Value
	service, err := NewService(e.Endpoint)
	return route.Backend{Model: service, Batcher: batch.New(e.Endpoint)}, err
}

func (b Backends) upstream(ctx context.Context, e route.Entry) (*harness.Upstream, error) {
	server, ok := e.Upstream()
	if !ok {
		return nil, fmt.Errorf("its endpoint %q is not an HTTP service in the registry", e.Via)
	}
	if b.Door == nil && (e.Kind != route.KindOpenCode || server.Dialect != llm.DialectChat) {
		return nil, fmt.Errorf("it needs a front door to run on %q, and this program was given none", e.Via)
	}
	key, err := b.Keys.Find(ctx, server)
	// With no key at all, a CLI would offer the server a stored login.
	return &harness.Upstream{URL: server.BaseURL, Whole: true, Key: cmp.Or(key.Value, "no-key-needed")}, err
}

// Service is a model behind an HTTP API.
type Service interface {
	llm.Model
	// Models lists the service's models, and so checks the key at no cost.
	Models(ctx context.Context) ([]string, error)
}

// NewService returns the adapter for an endpoint's dialect.
func NewService(ep llm.Endpoint) (Service, error) {
	if ollama.Serves(ep) {
		return ollama.New(ep), nil
	}
	switch ep.Dialect {
	case llm.DialectChat, llm.DialectResponses:
		return openai.New(ep), nil
	case llm.DialectMessages:
		return anthropic.New(ep), nil
	case llm.DialectGemini:
		return gemini.New(ep), nil
	}
	return nil, fmt.Errorf("unknown dialect %q", ep.Dialect)
}

// Runner returns the coding CLI of one of [route.HarnessKinds], with the user's keys
// and our store hidden from its agent.
func (b Backends) Runner(kind string) harness.Runner { return discreet{b.program(kind), b} }

func (b Backends) program(kind string) harness.Runner {
	// A runner hides the usual key variables from its CLI, but cannot know the user's own.
	usual := keyVariables(route.NewRegistry())
	own := slices.DeleteFunc(keyVariables(b.Registry), func(name string) bool { return slices.Contains(usual, name) })
	env := b.Keys.Env.Without(own...)
	switch kind {
	case route.KindClaude:
		return claude.New(launcher.Launcher{}, env)
	case route.KindCodex:
		return codex.New(launcher.Launcher{}, env)
	case route.KindOpenCode:
		return opencode.New(launcher.Launcher{}, env)
	}
	return cursor.New(launcher.Launcher{}, env)
}
