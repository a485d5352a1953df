package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// Servers is MCP servers that have been connected.
type Servers struct{ all []*serverPlugin }

// Connect reaches the servers, all at once, and lists the tools that each is
// allowed. If any fails, or lacks an allowed tool, none is left connected.
func Connect(ctx context.Context, connector toolserver.Connector, servers ...toolserver.Server) (*Servers, error) {
	s, errs := &Servers{make([]*serverPlugin, len(servers))}, make([]error, len(servers))
	var connecting sync.WaitGroup
	for i, server := range servers {
		s.all[i] = &serverPlugin{server: server}
		connecting.Go(func() { errs[i] = s.all[i].connect(ctx, connector) })
	}
	connecting.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Plugins returns a plugin for each server. Closing it ends the connection.
func (s *Servers) Plugins() []Plugin {
	plugins := make([]Plugin, len(s.all))
	for i, p := range s.all {
		plugins[i] = p
	}
	return plugins
}

// Close is for servers whose plugins no agent took over.
func (s *Servers) Close() (err error) {
	for _, p := range s.all {
		err = errors.Join(err, p.Close())
	}
	return err
}

// Unconnected returns a plugin with the names that a server's tools will have, so
// that a config can be checked before anything is started. Its tools only fail.
func Unconnected(server toolserver.Server) Plugin {
	p := &serverPlugin{server: server}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(server.AllowedTools))) {
		p.exposed = append(p.exposed, toolserver.Tool{Name: name})
	}
	return p
}

type serverPlugin struct {
	server  toolserver.Server
	conn    toolserver.Conn
	exposed []toolserver.Tool
}

func (p *serverPlugin) connect(ctx context.Context, connector toolserver.Connector) error {
	if len(p.server.AllowedTools) == 0 { // It would be started for nothing.
		return p.server.Check()
	}
	conn, err := connector.Connect(ctx, p.server)
	if err != nil {
		return err
	}
	p.conn = conn
	offered, err := conn.Tools(ctx)
	if err != nil {
		return err
	}
	p.exposed, err = Exposed(p.server, offered)
	return err
}

// Exposed returns those of a server's tools that a model is offered. An allowed
// tool that the server lacks is an error, since it is most likely misspelt.
func Exposed(server toolserver.Server, offered []toolserver.Tool) ([]toolserver.Tool, error) {
	exposed, missing := server.Expose(offered)
	if len(missing) == 0 {
		return exposed, nil
	}
	var names []string
	for _, t := range offered {
		names = append(names, t.Name)
	}
	return nil, fmt.Errorf("MCP server %q has no tool %q: %s", server.Name, missing[0], spell.Hint(missing[0], names))
}

func (p *serverPlugin) Name() string { return "mcp:" + p.server.Name }

func (p *serverPlugin) Summary() string { return "The tools of the server " + p.server.Name + "." }

// Tools marks none as repeatable: a server's hints are its own claims.
func (p *serverPlugin) Tools() []Tool {
	tools := make([]Tool, len(p.exposed))
	for i, t := range p.exposed {
		tools[i] = NewRawTool(p.server.ExposedName(t.Name), t.Description, t.Schema, func(ctx context.Context, arguments json.RawMessage) (string, error) {
			if p.conn == nil {
				return "", errors.New("its server is not connected")
			}
			result, err := p.conn.Call(ctx, t.Name, arguments)
			if err == nil && result.IsError {
				err = errors.New(result.Text)
			}
			return result.Text, err
		})
	}
	return tools
}

func (p *serverPlugin) Close() error {
	if p.conn == nil {
		return nil
	}
	return p.conn.Close()
}

// Tools returns those of the servers' tools that keep picks, for agents that share
// the connections. The caller closes them.
func (s *Servers) Tools(keep func(server string, tool toolserver.Tool) bool) (kept []Tool) {
	for _, p := range s.all {
		for i, tool := range p.Tools() {
			if keep(p.server.Name, p.exposed[i]) {
				kept = append(kept, tool)
			}
		}
	}
	return kept
}
