package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// Tools is what a step's model may call. No tool may need approval. A finished
// call is not run again after a crash, but may be for an answer that was rejected.
type Tools struct {
	// Plugins stay the caller's, to close.
	Plugins []agent.Plugin
	// Servers are started or dialled when a row first needs them, once for all steps.
	Servers []toolserver.Server
	// MaxRounds caps the rounds of tool calls for one answer. Zero means 8.
	MaxRounds int
	// Version is changed to have every row asked again, as when a tool's data has changed.
	Version string
}

// MarshalJSON describes the tools as far as they shape an answer. A server's
// environment is left out, since it may hold secrets.
func (t *Tools) MarshalJSON() ([]byte, error) {
	described := []any{t.MaxRounds, t.Version}
	for _, p := range t.Plugins {
		for _, tool := range p.Tools() {
			described = append(described, p.Name(), tool.Name, tool.Description)
		}
	}
	for _, server := range t.Servers {
		described = append(described, server.Name, server.AllowedTools)
		if server.Stdio != nil {
			described = append(described, fmt.Sprintf("%x", digest(append([]string{server.Stdio.Command}, server.Stdio.Args...)...)))
		} else if server.HTTP != nil {
			described = append(described, fmt.Sprintf("%x", digest(server.HTTP.URL)))
		}
	}
	return json.Marshal(described)
}

// toolbox holds the servers that a session has connected, by name.
type toolbox struct {
	mu      sync.Mutex
	servers map[string]*agent.Servers
	plugins map[*step][]agent.Plugin
}

func (s *session) pluginsOf(ctx context.Context, st *step) ([]agent.Plugin, error) {
	box := &s.toolbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if plugins, ready := box.plugins[st]; ready {
		return plugins, nil
	}
	if box.plugins == nil {
		box.servers, box.plugins = map[string]*agent.Servers{}, map[*step][]agent.Plugin{}
	}
	plugins := slices.Clone(st.Tools.Plugins)
	for _, server := range st.Tools.Servers {
		if s.MCP == nil {
			return nil, errors.New("the runner cannot reach MCP servers")
		}
		if box.servers[server.Name] == nil {
			connected, err := agent.Connect(ctx, s.MCP, server)
			if err != nil {
				return nil, err
			}
			box.servers[server.Name] = connected
		}
		// Its tools are made once, and not again by each row's agent.
		p := box.servers[server.Name].Plugins()[0]
		plugins = append(plugins, agent.NewPlugin(p.Name(), p.Summary(), p.Tools()...))
	}
	box.plugins[st] = plugins
	return plugins, nil
}

func (b *toolbox) close() {
	for _, servers := range b.servers {
		_ = servers.Close() // The answers are stored, however a server ends.
	}
}

// converse asks a question of a step with tools. Each answer is a conversation
// with a journal of its own, which a resume takes up where it was.
func (s *session) converse(ctx context.Context, q *question) error {
	st, call, began := q.step, s.callFor(q), time.Now()
	plugins, err := s.pluginsOf(ctx, st)
	if err != nil {
		return st.blame(err)
	}
	called := false
	a, err := agent.New(agent.Config{
		Router: s.Router, Models: call.Models, Consent: call.Consent, Retry: call.Retry, Gate: call.Gate, CallTimeout: call.Timeout,
		System: q.system, Request: st.call.Request, Plugins: plugins, MaxDepth: st.Tools.MaxRounds,
		OnlyEvents: []agent.EventType{agent.CompletionStart}, OnEvent: func(context.Context, agent.Event) { called = true },
	})
	if err != nil {
		return st.blame(err)
	}
	q.note.Talks++
	part, err := s.unit.Part(ctx, fmt.Sprintf("%x/%d", q.key, q.note.Talks))
	if err != nil {
		return err
	}
	talk := a.SessionIn(part, st.ID)
	result, err := talk.Send(ctx, agent.Input{Text: call.Request.Messages[0].Text(), Schema: call.Schema})
	// The outage that stopped an earlier pass comes back from the journal, and is no news.
	for isHalt(err) && result.Stop.Settled() && !called {
		result, err = talk.Resume(ctx)
	}
	if !result.Stop.Settled() {
		return err
	}
	out := route.Outcome{
		Try: route.Try{Entry: result.Model}, Structured: result.Structured, Wall: time.Since(began),
		Response: &llm.Response{Message: llm.AssistantText(result.Text), Usage: &result.Usage},
	}
	if failure, typed := errors.AsType[*llm.Error](err); typed {
		out.Err = failure
	} else if err != nil {
		out.Err = &llm.Error{Kind: llm.ErrorKind(result.Stop), Message: err.Error()}
	} else {
		s.answered.Store(true)
	}
	return s.record(q, &out)
}

func isHalt(err error) bool {
	e, ok := errors.AsType[*llm.Error](err)
	return ok && route.IsHalt(e.Kind)
}
