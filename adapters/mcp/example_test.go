package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// A server's host and its tools must both be allowed by name.
func ExampleConnector() {
	ctx := context.Background()
	server := greeter()
	defer server.Close()

	conn, err := mcp.Connector{}.Connect(ctx, toolserver.Server{
		Name: "greeter", AllowedTools: []string{"greet"},
		HTTP: &toolserver.HTTP{URL: server.URL, AllowedHosts: []string{"127.0.0.1"}},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer conn.Close()
	result, err := conn.Call(ctx, "greet", json.RawMessage(`{"name": "world"}`))
	fmt.Println(result.Text, err)
	// Output: Hello, world. <nil>
}

// greeter stands in for someone else's server.
func greeter() *httptest.Server {
	type greeting struct {
		Name string `json:"name"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "greeter"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "greet"}, func(_ context.Context, _ *sdk.CallToolRequest, in greeting) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "Hello, " + in.Name + "."}}}, nil, nil
	})
	return httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
}
