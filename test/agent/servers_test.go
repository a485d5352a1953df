package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// toolServer is an MCP server on stdio that misbehaves as its name says. It lists
// one tool a page, with the first again on each, and never says that it is done.
func toolServer(name string, tools []string) {
	if strings.HasPrefix(name, "noisy") {
		fmt.Println("ready!")
		fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 200_000), "the last words")
	}
	if name == "noisy-and-dying" {
		os.Exit(1)
	}
	describe := func(tool string) any {
		return map[string]any{"name": tool, "inputSchema": map[string]any{"type": "object"}}
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var req struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor, Name string }
		}
		if json.Unmarshal(lines.Bytes(), &req) != nil || req.ID == nil {
			continue
		}
		reply := map[string]any{"jsonrpc": "2.0", "id": req.ID}
		switch page := slices.Index(tools, req.Params.Cursor) + 1; req.Method {
		case "initialize":
			reply["result"] = json.RawMessage(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`)
		case "tools/list":
			listed := tools[min(page, len(tools)-1)]
			reply["result"] = map[string]any{"tools": []any{describe(tools[0]), describe(listed)}, "nextCursor": listed}
		case "tools/call":
			reply["result"] = map[string]any{"content": []any{map[string]any{"type": "text", "text": name + " ran " + req.Params.Name}}}
		default:
			reply["error"] = map[string]any{"code": -32601, "message": "no such method"}
		}
		_ = json.NewEncoder(os.Stdout).Encode(reply)
	}
}

func server(t *testing.T, name string, tools ...string) toolserver.Server {
	return toolserver.Server{Name: name, AllowedTools: tools, Stdio: &toolserver.Stdio{
		Command: must(os.Executable())(t), Args: append([]string{name}, tools...),
		Env: map[string]string{roleVariable: "server"}, AllowHostExecution: true,
	}}
}

// build returns an agent whose model calls each tool on offer, and repeats the results.
func build(ctx context.Context, servers ...toolserver.Server) (*agent.Agent, error) {
	model := llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
		if got := results(req.Messages); len(got) > 0 {
			return llmtest.Text(strings.Join(got, "|"))
		}
		var calls []llm.ToolCall
		for _, offered := range req.Tools {
			calls = append(calls, llmtest.Use(offered.Name, ""))
		}
		return llmtest.Calls(calls...)
	}).Forever())
	return kit.Build(ctx, kit.Config{MCPServers: servers}, kit.Options{Model: model, MCP: mcp.Connector{}})
}

func callAll(t *testing.T, servers ...toolserver.Server) (names []string, answer string) {
	t.Helper()
	a := must(build(t.Context(), servers...))(t)
	defer func() { ok(t, a.Close()) }()
	return a.Tools(), must(a.Query(t.Context(), "go"))(t).Text
}

func TestFieldFault40ACursorThatRepeatsEndsTheList(t *testing.T) {
	_, answer := callAll(t, server(t, "s", "a", "b", "c"))
	equal(t, "answer", answer, "s ran a|s ran b|s ran c")

	misspelt := server(t, "s", "search")
	misspelt.AllowedTools = []string{"serch"}
	_, err := build(t.Context(), misspelt)
	contains(t, err, `MCP server "s" has no tool "serch": did you mean "search"?`)
}

func TestFieldFault41ToolNamesAreValidDistinctAndStable(t *testing.T) {
	long := strings.Repeat("n", 90)
	one, two := server(t, "one", "search", "fs.read", "fs_read", long), server(t, "two", "search")
	names, answer := callAll(t, one, two)
	equal(t, "answer", answer, "one ran search|one ran fs.read|one ran fs_read|one ran "+long+"|two ran search")
	for _, name := range names {
		equal(t, name+" is valid", regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(name), true)
	}
	reversed, _ := callAll(t, two, one)
	equal(t, "names in the other order", fmt.Sprint(append(reversed[1:], reversed[0])), fmt.Sprint(names))
}

func TestFieldFault42ANoisyServer(t *testing.T) {
	_, answer := callAll(t, server(t, "noisy", "a"))
	equal(t, "answer", answer, "noisy ran a")

	_, err := build(t.Context(), server(t, "noisy-and-dying", "a"))
	contains(t, err, "the last words")
	equal(t, "the error holds only the tail", len(fmt.Sprint(err)) < 20_000, true)
}
