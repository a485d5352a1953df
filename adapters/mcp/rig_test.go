package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// The test binary is also the stdio servers that the tests start.
func TestMain(m *testing.M) {
	switch role := os.Getenv("ROLE"); role {
	case "":
		os.Exit(m.Run())
	case "sleeper":
		signal.Ignore(syscall.SIGTERM)
		must(os.WriteFile(os.Getenv("PID_FILE"), fmt.Append(nil, os.Getppid(), os.Getpid()), 0o600))
		time.Sleep(time.Hour)
	case "broken":
		fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 1<<18), "bad token", os.Getenv("TOKEN"))
		os.Exit(7)
	case "old":
		serveOld()
	case "literal":
		serveLiterally()
	case "mute":
		startSleeper()
		time.Sleep(time.Hour)
	case "stubborn":
		startSleeper()
		_ = newServer().Run(context.Background(), &sdk.StdioTransport{})
		time.Sleep(time.Hour)
	default:
		fmt.Println("ready!\n{\"level\":\"info\"}\n[1]")
		fmt.Fprint(os.Stderr, strings.Repeat("x", 1<<20))
		_ = newServer().Run(context.Background(), &sdk.StdioTransport{})
		if path := os.Getenv("FAREWELL"); path != "" {
			fmt.Println("bye")
			must(os.WriteFile(path, nil, 0o600))
		}
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func startSleeper() {
	signal.Ignore(syscall.SIGTERM)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "ROLE=sleeper")
	must(cmd.Start())
}

// serveOld is a server that never answers a method it does not know.
func serveOld() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var req struct {
			ID     json.RawMessage
			Method string
		}
		must(json.Unmarshal(lines.Bytes(), &req))
		if result, ok := map[string]string{
			"initialize": `{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"old","version":"1"}}`,
			"tools/list": `{"tools":[null,{"name":"bare"}]}`,
		}[req.Method]; ok {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", req.ID, result)
		}
	}
}

var allTools = []string{"echo", "env", "fail", "hang", "exit", "pid", "media", "unknown"}

// newServer returns a server on the official SDK.
func newServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 3})
	add := func(name string, run func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult) {
		tool := &sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
		if name == "echo" {
			tool.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(false), OpenWorldHint: new(true)}
		}
		server.AddTool(tool, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return run(ctx, req), nil
		})
	}
	text := func(s string) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: s}}}
	}
	for name, run := range map[string]func() *sdk.CallToolResult{
		"env":  func() *sdk.CallToolResult { return text(strings.Join(os.Environ(), "\n")) },
		"exit": func() *sdk.CallToolResult { fmt.Fprint(os.Stderr, "out of cheese"); os.Exit(3); return nil },
		"pid":  func() *sdk.CallToolResult { return text(fmt.Sprint(os.Getpid())) },
		"fail": func() *sdk.CallToolResult { r := text("no such row"); r.IsError = true; return r },
		"media": func() *sdk.CallToolResult {
			return &sdk.CallToolResult{StructuredContent: map[string]string{"a": "<b>"}, Content: []sdk.Content{
				&sdk.ImageContent{MIMEType: "image/png", Data: []byte("123")},
				&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "mem:1", Text: "hello"}},
			}}
		},
	} {
		add(name, func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult { return run() })
	}
	add("echo", func(_ context.Context, req *sdk.CallToolRequest) *sdk.CallToolResult {
		return text(string(req.Params.Arguments))
	})
	add("hang", func(ctx context.Context, req *sdk.CallToolRequest) *sdk.CallToolResult {
		var in struct{ Dir string }
		must(json.Unmarshal(req.Params.Arguments, &in))
		_ = os.WriteFile(in.Dir+"/started", nil, 0o600)
		<-ctx.Done()
		_ = os.WriteFile(in.Dir+"/cancelled", nil, 0o600)
		return text("late")
	})
	return server
}

func stdio(role string, env ...string) toolserver.Server {
	vars := map[string]string{"ROLE": role, "GORACE": "atexit_sleep_ms=0"}
	for i := 0; i < len(env); i += 2 {
		vars[env[i]] = env[i+1]
	}
	return toolserver.Server{Name: "local", AllowedTools: allTools, Stdio: &toolserver.Stdio{
		Command: os.Args[0], Env: vars, AllowHostExecution: true,
	}}
}

func handler(server *sdk.Server, options *sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
}

func serve(t *testing.T, h http.Handler) toolserver.Server {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return toolserver.Server{Name: "remote", AllowedTools: allTools, HTTP: &toolserver.HTTP{
		URL: s.URL + "/mcp", AllowedHosts: []string{"127.0.0.1"},
	}}
}

// eachTransport runs a test against one server, reached in every way.
func eachTransport(t *testing.T, test func(*testing.T, toolserver.Conn)) {
	t.Run("stdio", func(t *testing.T) { test(t, connect(t, mcp.Connector{}, stdio("noisy"))) })
	for name, options := range map[string]*sdk.StreamableHTTPOptions{
		"events": nil, "json": {JSONResponse: true}, "stateless": {Stateless: true, PropagateRequestCancellation: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, connect(t, mcp.Connector{}, serve(t, handler(newServer(), options)))) })
	}
}

func connect(t *testing.T, c mcp.Connector, server toolserver.Server) toolserver.Conn {
	t.Helper()
	// The connection must outlive the context that made it.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	conn, err := c.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func call(t *testing.T, conn toolserver.Conn, tool, arguments string) string {
	t.Helper()
	result, err := conn.Call(t.Context(), tool, json.RawMessage(arguments))
	if err != nil || result.IsError {
		t.Fatalf("Call(%s) = %+v, %v", tool, result, err)
	}
	return result.Text
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("error = %.3000v, want one with %q", err, text)
		}
	}
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return
		}
	}
	t.Errorf("%s never appeared", path)
}
