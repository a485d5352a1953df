package frontdoor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/forward"
	"github.com/llm-kit-go/llm-kit/adapters/ollama"
	"github.com/llm-kit-go/llm-kit/adapters/overflow"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/gemini"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/adapters/wire/responses"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// group is a gateway's group, with the means to reach its tiers.
type group struct {
	*gateway.Group
	upstreams map[*gateway.Tier]*upstream
}

// upstream reaches one tier.
type upstream struct {
	endpoint  llm.Endpoint
	forwarder *forward.Client
	codec     wire.Codec
	// ollama, if set, takes every request that it can, since forwarding could cut its prompt.
	ollama *ollama.Model
	// guard is nil for a service that never cuts one.
	guard *overflow.Guard
	// edits apply to every forwarded request, and extras where it is silent.
	edits, extras []jsonscan.Edit
}

// openGroup finds the keys of the tiers that are in use.
func openGroup(ctx context.Context, keys kit.Keys, g *gateway.Group) (*group, error) {
	opened := &group{g, map[*gateway.Tier]*upstream{}}
	for _, t := range g.Tiers {
		if t.Off != "" {
			continue
		}
		var err error
		if opened.upstreams[t], err = openUpstream(ctx, keys, t); err != nil {
			return nil, fmt.Errorf("model %s: %w", t.ID, err)
		}
	}
	return opened, nil
}

func openUpstream(ctx context.Context, keys kit.Keys, t *gateway.Tier) (*upstream, error) {
	key, err := keys.Find(ctx, t.Entry)
	if err != nil {
		return nil, err
	}
	ep := t.Endpoint
	ep.Key = key.Value
	u := &upstream{endpoint: ep, forwarder: forward.New(ep), guard: overflow.New(ep), edits: []jsonscan.Edit{{Name: "model", Value: wire.JSON(ep.Model)}, {Name: "user"}}}
	for _, name := range slices.Sorted(maps.Keys(t.Extras)) {
		u.extras = append(u.extras, jsonscan.Edit{Name: name, Value: t.Extras[name]})
	}
	if ollama.Serves(ep) {
		u.ollama = ollama.New(ep)
	}
	switch ep.Dialect {
	case llm.DialectChat:
		u.codec = chat.New(ep)
	case llm.DialectResponses:
		u.codec = responses.New(ep)
	case llm.DialectMessages:
		u.codec = messages.New(ep)
	case llm.DialectGemini:
		u.codec = gemini.New(ep)
	default:
		return nil, errors.New("it is not an HTTP service")
	}
	return u, nil
}

// api is one of the routes that reach a model.
type api struct {
	// path is the route, after /v1/.
	path    string
	dialect llm.Dialect
	server  wire.Server
	// bare means that it generates nothing, and so is neither streamed nor translated.
	bare bool
	// free means that providers do not bill for it.
	free bool
}

var apis = []api{
	{path: "chat/completions", dialect: llm.DialectChat, server: chat.Server{}},
	{path: "responses", dialect: llm.DialectResponses, server: responses.Server{}},
	{path: "messages", dialect: llm.DialectMessages, server: messages.Server{}},
	{path: "messages/count_tokens", dialect: llm.DialectMessages, server: messages.Server{}, bare: true, free: true},
	{path: "embeddings", dialect: llm.DialectChat, server: chat.Server{}, bare: true},
}

// speaks reports whether a tier takes the route's requests as they are.
func (a *api) speaks(t *gateway.Tier) bool {
	return t.Dialect == a.dialect || a.path == "embeddings" && t.Dialect == llm.DialectResponses
}
