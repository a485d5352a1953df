package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// The bounds on a list of tools, for a server that pages without end.
const (
	maxPages = 1000
	maxTools = 10_000
)

var errClosed = errors.New("the connection is closed")

// conn is a [toolserver.Conn] that outlives its sessions.
type conn struct {
	connector Connector
	server    toolserver.Server

	open  context.Context // Ends with Close.
	close context.CancelCauseFunc

	turn    chan struct{} // A lock on session, for which a caller can stop waiting.
	session *session
}

func newConn(connector Connector, server toolserver.Server) *conn {
	c := &conn{connector: connector, server: server, turn: make(chan struct{}, 1)}
	c.open, c.close = context.WithCancelCause(context.Background())
	return c
}

// live returns a session that is not known to have ended.
func (c *conn) live(ctx context.Context) (*session, error) {
	ctx, release := within(ctx, c.open)
	defer release()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
	}
	if err := errors.Join(context.Cause(c.open), ctx.Err()); err != nil {
		return nil, err
	}
	if c.session != nil {
		if c.session.alive.Err() == nil {
			return c.session, nil
		}
		c.session.end()
	}
	var err error
	c.session, err = c.connector.dial(ctx, c.server)
	return c.session, err
}

// Tools implements [toolserver.Conn].
func (c *conn) Tools(ctx context.Context) ([]toolserver.Tool, error) {
	s, err := c.live(ctx)
	if err != nil {
		return nil, c.blame(err)
	}
	ctx, release := c.connector.limit(ctx)
	defer release()
	tools, err := listTools(ctx, s)
	if err != nil {
		return nil, c.blame(fmt.Errorf("list its tools: %w", err))
	}
	return tools, nil
}

func listTools(ctx context.Context, s *session) ([]toolserver.Tool, error) {
	var tools []toolserver.Tool
	names, cursors := map[string]bool{}, map[string]bool{}
	// The empty cursor is both the first page and the end, so it too repeats.
	for cursor := ""; !cursors[cursor]; {
		cursors[cursor] = true
		page, err := ask(ctx, s, s.client.ListTools, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, t := range page.Tools {
			if t != nil && !names[t.Name] {
				names[t.Name] = true
				tools = append(tools, describe(t))
			}
		}
		if len(cursors) > maxPages || len(tools) > maxTools {
			return nil, fmt.Errorf("there are more than %d pages or %d tools", maxPages, maxTools)
		}
		cursor = page.NextCursor
	}
	return tools, nil
}

// Call implements [toolserver.Conn].
func (c *conn) Call(ctx context.Context, tool string, arguments json.RawMessage) (toolserver.Result, error) {
	if !c.server.Allows(tool) {
		return toolserver.Result{}, c.blame(fmt.Errorf("%q is not among its allowed tools", tool))
	}
	params := &sdk.CallToolParams{Name: tool}
	if len(arguments) > 0 {
		var object map[string]json.RawMessage
		if json.Unmarshal(arguments, &object) != nil || object == nil {
			return toolserver.Result{}, c.blame(fmt.Errorf("the arguments of %q are not a JSON object", tool))
		}
		params.Arguments = arguments
	}
	s, err := c.live(ctx)
	if err != nil {
		return toolserver.Result{}, c.blame(err)
	}
	result, err := ask(ctx, s, s.client.CallTool, params)
	if err != nil {
		return toolserver.Result{}, c.blame(fmt.Errorf("call %q: %w", tool, err))
	}
	return toolserver.Result{Text: render(result), IsError: result.IsError}, nil
}

// Close implements [toolserver.Conn].
func (c *conn) Close() error {
	c.close(errClosed)
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if c.session != nil {
		c.session.end()
	}
	return nil
}

func (c *conn) blame(err error) error { return fmt.Errorf("MCP server %q: %w", c.server.Name, err) }

// within returns a context that ends with ctx or with scope.
func within(ctx, scope context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(scope, func() { cancel(context.Cause(scope)) })
	return ctx, func() { stop(); cancel(nil) }
}
