package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// The bounds on a list of tools, for a server that pages without end.
const (
	maxPages = 1000
	maxTools = 10_000
)

// maxRounds bounds how often a server may put off the result of one call.
const maxRounds = 10

var (
	errClosed = errors.New("the connection is closed")
	// errSessionLost means that the server turned a request away without running it.
	errSessionLost = errors.New("it no longer knows the session")
)

// conn is a [toolserver.Conn] that outlives its sessions.
type conn struct {
	connector Connector
	server    toolserver.Server

	open  context.Context // Ends with Close.
	close context.CancelCauseFunc

	turn    chan struct{} // A lock on session, for which a caller can stop waiting.
	session *session
	listed  atomic.Bool // Tools has been called.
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
	s, err := c.connector.dial(ctx, c.server)
	if err == nil && c.server.HTTP != nil && c.listed.Load() {
		// The SDK learns from the list which arguments must also go in headers.
		if _, err = c.list(ctx, s); err != nil {
			s.end()
		}
	}
	c.session = s
	return s, err
}

// Tools implements [toolserver.Conn].
func (c *conn) Tools(ctx context.Context) ([]toolserver.Tool, error) {
	s, err := c.live(ctx)
	if err != nil {
		return nil, c.blame(err)
	}
	c.listed.Store(true)
	tools, err := c.list(ctx, s)
	if err != nil {
		return nil, c.blame(err)
	}
	return tools, nil
}

func (c *conn) list(ctx context.Context, s *session) ([]toolserver.Tool, error) {
	ctx, release := c.connector.limit(ctx)
	defer release()
	var tools []toolserver.Tool
	names, cursors := map[string]bool{}, map[string]bool{}
	// The empty cursor is both the first page and the end, so it too repeats.
	for cursor := ""; !cursors[cursor]; {
		cursors[cursor] = true
		page, err := ask(ctx, s, s.client.ListTools, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, fmt.Errorf("list its tools: %w", err)
		}
		for _, t := range page.Tools {
			if t != nil && !names[t.Name] {
				names[t.Name] = true
				tools = append(tools, describe(t))
			}
		}
		if len(cursors) > maxPages || len(tools) > maxTools {
			return nil, fmt.Errorf("its list has more than %d pages or %d tools: have it offer fewer", maxPages, maxTools)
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
	params := sdk.CallToolParams{Name: tool}
	if len(arguments) > 0 {
		var object map[string]json.RawMessage
		if json.Unmarshal(arguments, &object) != nil || object == nil {
			return toolserver.Result{}, c.blame(fmt.Errorf("the arguments of %q are not a JSON object", tool))
		}
		params.Arguments = arguments
	}
	result, err := c.call(ctx, params)
	if errors.Is(err, errSessionLost) { // Servers drop idle sessions, and all of them when they restart.
		result, err = c.call(ctx, params)
	}
	if err != nil {
		return toolserver.Result{}, c.blame(fmt.Errorf("call %q: %w", tool, err))
	}
	return toolserver.Result{Text: render(result), IsError: result.IsError}, nil
}

// call goes on until the result is final. The SDK does that only where the server also asks a question.
func (c *conn) call(ctx context.Context, params sdk.CallToolParams) (*sdk.CallToolResult, error) {
	s, err := c.live(ctx)
	if err != nil {
		return nil, err
	}
	for range maxRounds {
		result, err := ask(ctx, s, s.client.CallTool, new(params))
		if err != nil || !result.NeedsInput() {
			return result, err
		}
		params.RequestState = result.RequestState
	}
	return nil, fmt.Errorf("it had not finished after %d rounds", maxRounds)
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
