package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

func TestListAndCall(t *testing.T) {
	eachTransport(t, func(t *testing.T, conn toolserver.Conn) {
		tools, err := conn.Tools(t.Context())
		if err != nil || len(tools) != 7 {
			t.Fatalf("Tools() = %+v, %v; want the 7 of all three pages", tools, err)
		}
		if got := tools[0]; got.Name != "echo" || got.Hints != (toolserver.Hints{ReadOnly: true, OpenWorld: true}) || string(got.Schema) != `{"type":"object"}` {
			t.Errorf("the first tool is %+v", got)
		}
		if got := call(t, conn, "echo", "{\n\"id\": 9007199254740993}"); got != `{"id":9007199254740993}` {
			t.Errorf("the server got %s", got)
		}
		if got, want := call(t, conn, "media", ""), "[image (image/png, 3 bytes), not shown]\n[resource mem:1]\nhello\n{\"a\":\"<b>\"}"; got != want {
			t.Errorf("media = %q, want %q", got, want)
		}
		if got, err := conn.Call(t.Context(), "fail", nil); err != nil || got != (toolserver.Result{Text: "no such row", IsError: true}) {
			t.Errorf("Call(fail) = %+v, %v", got, err)
		}

		var calls sync.WaitGroup
		for i := range 20 {
			calls.Go(func() {
				want := fmt.Sprintf(`{"n":%d}`, i)
				if got, err := conn.Call(t.Context(), "echo", json.RawMessage(want)); err != nil || got.Text != want {
					t.Errorf("call %d = %+v, %v", i, got, err)
				}
			})
		}
		calls.Wait()
	})
}

func TestBadCallsKeepTheSession(t *testing.T) {
	eachTransport(t, func(t *testing.T, conn toolserver.Conn) {
		before := call(t, conn, "pid", "")
		for _, arguments := range []string{`{"a":`, `[1]`, `null`} {
			_, err := conn.Call(t.Context(), "echo", json.RawMessage(arguments))
			wantError(t, err, "not a JSON object")
		}
		_, err := conn.Call(t.Context(), "unknown", nil)
		wantError(t, err, "unknown tool")
		if after := call(t, conn, "pid", ""); after != before {
			t.Error("the server was restarted")
		}
	})
}

func TestHintsGrantNothing(t *testing.T) {
	server := serve(t, handler(newServer(), nil))
	server.AllowedTools = nil
	_, err := connect(t, mcp.Connector{}, server).Call(t.Context(), "echo", nil)
	wantError(t, err, `MCP server "remote": "echo" is not among its allowed tools`)
}

func hang(ctx context.Context, conn toolserver.Conn, dir string) error {
	_, err := conn.Call(ctx, "hang", fmt.Appendf(nil, `{"Dir":%q}`, dir))
	return err
}

func TestCancelReachesTheServer(t *testing.T) {
	eachTransport(t, func(t *testing.T, conn toolserver.Conn) {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		go func() { awaitFile(t, dir+"/started"); cancel() }()
		if err := hang(ctx, conn, dir); !errors.Is(err, context.Canceled) {
			t.Errorf("error = %v, want a cancellation", err)
		}
		awaitFile(t, dir+"/cancelled")
		call(t, conn, "echo", "{}")
	})
}

func TestCloseEndsCallsInFlight(t *testing.T) {
	conn, dir := connect(t, mcp.Connector{}, stdio("noisy")), t.TempDir()
	closed := make(chan error)
	go func() { awaitFile(t, dir+"/started"); closed <- conn.Close() }()
	wantError(t, hang(t.Context(), conn, dir), "closed")
	if err := <-closed; err != nil {
		t.Error(err)
	}
	_, err := conn.Call(t.Context(), "echo", nil)
	wantError(t, err, "closed")
}

func TestPaging(t *testing.T) {
	list := func(next func(page int) string) ([]toolserver.Tool, error) {
		server, page := newServer(), 0
		server.AddReceivingMiddleware(func(usual sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if method != "tools/list" {
					return usual(ctx, method, req)
				}
				page++
				return &sdk.ListToolsResult{NextCursor: next(page), Tools: []*sdk.Tool{{Name: "same"}, {Name: fmt.Sprint("own", page)}}}, nil
			}
		})
		return connect(t, mcp.Connector{}, serve(t, handler(server, nil))).Tools(t.Context())
	}

	tools, err := list(func(int) string { return "p2" })
	if err != nil || !slices.EqualFunc(tools, []string{"same", "own1", "own2"}, func(t toolserver.Tool, name string) bool { return t.Name == name }) {
		t.Errorf("with a cursor that repeats, Tools() = %+v, %v", tools, err)
	}
}
