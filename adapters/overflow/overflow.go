// Package overflow finds out that a server dropped part of a conversation to fit
// its window. LM Studio and Ollama's compatible routes do that and answer as
// usual, and no request can forbid it. Only their counts of tokens give it away.
package overflow

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/internal/httpcall"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const (
	// smallestWindow spares short calls the question about the window.
	smallestWindow = 256
	// patience bounds that question, since an answer is waiting on it.
	patience = 30 * time.Second
)

// Guard judges the replies of one endpoint. It is safe for concurrent use.
type Guard struct {
	server *httpcall.Client
	model  string
	// loaded is the path of the list that gives the windows of loaded models.
	loaded, remedy string
}

// New returns the guard of an endpoint, or nil if its service refuses what does
// not fit. It makes no connection.
func New(ep llm.Endpoint) *Guard {
	g := &Guard{model: ep.Model}
	switch ep.Service() {
	case "ollama":
		g.loaded, g.remedy = "api/ps", "start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
	case "lm-studio":
		g.loaded, g.remedy = "api/v1/models", "load the model in LM Studio with a larger context length"
	default:
		return nil
	}
	g.server = httpcall.New(ep.Root(), nil, httpcall.WithHeader(chat.Header(ep.Key)))
	return g
}

// Watch fails a stream's response if [Guard.Check] does. A nil guard passes all.
func (g *Guard) Watch(ctx context.Context, req llm.Request, stream iter.Seq2[llm.Event, error]) iter.Seq2[llm.Event, error] {
	if g == nil {
		return stream
	}
	return func(yield func(llm.Event, error) bool) {
		for ev, err := range stream {
			if ev.Response != nil {
				if cut := g.Check(ctx, LeastTokens(req), ev.Response.Usage); cut != nil {
					cut.Response = ev.Response
					ev, err = llm.Event{}, cut
				}
			}
			if !yield(ev, err) {
				return
			}
		}
	}
}

// Check returns a failure if usage proves that the model did not see the whole of
// a prompt that has at least so many tokens.
func (g *Guard) Check(ctx context.Context, least int64, usage *llm.Usage) *llm.Error {
	if usage == nil || usage.Prompt() == 0 {
		return nil
	}
	read, total := usage.Prompt(), usage.Prompt()+usage.Output
	if max(least, total) < smallestWindow {
		return nil
	}
	if read < least {
		return wire.Errorf(llm.ContextLength, "the server cut a prompt of at least %d tokens to %d, to fit its context window: %s", least, read, g.remedy)
	}
	// The last token of an answer is never read back, so it needs no room.
	if window := g.window(ctx); window > 0 && (read >= window || total-1 > window) {
		return wire.Errorf(llm.ContextLength, "the prompt and answer took %d tokens of a context window of %d, so the server dropped some: %s", total, window, g.remedy)
	}
	return nil
}

// window returns the size with which the model is loaded, or zero if the server
// does not say. It asks each time, since a model may be loaded anew at any moment.
func (g *Guard) window(ctx context.Context) (tokens int64) {
	var list struct {
		Models []struct {
			// Ollama's.
			Name   string `json:"name"`
			Window int64  `json:"context_length"`
			// LM Studio's.
			Instances []struct {
				ID     string `json:"id"`
				Config struct {
					Window int64 `json:"context_length"`
				} `json:"config"`
			} `json:"loaded_instances"`
		} `json:"models"`
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = g.server.JSON(ctx, http.MethodGet, g.loaded, nil, &list) // A proxy or an older server has no such list.
	for _, m := range list.Models {
		if m.Name == g.model || m.Name == g.model+":latest" {
			return m.Window
		}
		for _, instance := range m.Instances {
			if instance.ID == g.model {
				return instance.Config.Window
			}
		}
	}
	return 0
}
