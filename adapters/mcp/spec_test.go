package mcp_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// The official SDKs for Go, TypeScript and Python each say so in their own way.
func TestACallToALostSessionRunsOnceInANewOne(t *testing.T) {
	for body, status := range map[string]int{
		"session not found": 404,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`:                      404,
		`{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Session not found"}}`:            404,
		`{"jsonrpc":"2.0","id":3,"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`: 400,
	} {
		var runs atomic.Int32
		var last, lost atomic.Value
		server := newServer()
		server.AddTool(&sdk.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			runs.Add(1)
			return &sdk.CallToolResult{}, nil
		})
		tools := handler(server, nil)
		conn := connect(t, mcp.Connector{}, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if id := r.Header.Get("Mcp-Session-Id"); id == lost.Load() {
				http.Error(w, body, status)
				return
			} else if id != "" {
				last.Store(id)
			}
			tools.ServeHTTP(w, r)
		})))
		lost.Store(last.Load())
		if _, err := conn.Call(t.Context(), "echo", nil); err != nil || runs.Load() != 1 {
			t.Errorf("after %s: %d runs, %v", body, runs.Load(), err)
		}
	}
}

func TestACallsOwnErrorAboutASessionIsNotSentAgain(t *testing.T) {
	for _, code := range []int{-32602, -32603} {
		var runs atomic.Int32
		tools := handler(newServer(), nil)
		conn := connect(t, mcp.Connector{}, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(request)); !bytes.Contains(request, []byte(`"tools/call"`)) {
				tools.ServeHTTP(w, r)
				return
			}
			runs.Add(1)
			http.Error(w, fmt.Sprintf(`{"jsonrpc":"2.0","id":3,"error":{"code":%d,"message":"paid, but the shop gave no session id"}}`, code), http.StatusBadRequest)
		})))
		_, err := conn.Call(t.Context(), "echo", nil)
		if wantError(t, err, "the shop"); runs.Load() != 1 {
			t.Errorf("with the code %d it ran %d times", code, runs.Load())
		}
	}
}

func TestArgumentsStillGoInHeadersAfterAReconnection(t *testing.T) {
	server := newServer()
	server.AddTool(&sdk.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)},
		func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: req.Extra.Header.Get("Mcp-Param-Region")}}}, nil
		})
	var broken atomic.Bool
	tools := handler(server, &sdk.StreamableHTTPOptions{Stateless: true})
	conn := connect(t, mcp.Connector{}, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Swap(false) {
			_, _ = io.WriteString(w, "<html>Down for maintenance</html>")
			return
		}
		tools.ServeHTTP(w, r)
	})))
	if _, err := conn.Tools(t.Context()); err != nil {
		t.Fatal(err)
	}
	broken.Store(true)
	_, err := conn.Call(t.Context(), "echo", nil)
	wantError(t, err, "text/html")
	if got := call(t, conn, "echo", `{"region":"eu"}`); got != "eu" {
		t.Errorf("the header was %q", got)
	}
}

func TestAnAddressOfTheOlderTransportIsNamed(t *testing.T) {
	_, err := mcp.Connector{}.Connect(t.Context(), serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusMethodNotAllowed)
	})))
	wantError(t, err, "405", "HTTP+SSE")
}

// order says how a literal server is to answer a call.
type order struct {
	// Results has one for each round of the call.
	Results []json.RawMessage
	// Depth and Size, if set, are those of the whole message.
	Depth, Size int
}

// answerLiterally returns the reply to a request, with no SDK to correct it.
func answerLiterally(request []byte) string {
	var req struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Arguments    order
			RequestState string
		}
	}
	must(json.Unmarshal(request, &req))
	result, o := `{"content":[]}`, req.Params.Arguments
	switch {
	case req.ID == nil:
		return ""
	case req.Method == "server/discover":
		result = `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
	case o.Depth > 0:
		result = `{"structuredContent":` + strings.Repeat("[", o.Depth-2) + strings.Repeat("]", o.Depth-2) + "}"
	case o.Results != nil:
		result = string(o.Results[len(req.Params.RequestState)])
	}
	reply := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s`, req.ID, result)
	return reply + strings.Repeat(" ", max(0, o.Size-len(reply)-1)) + "}"
}

func serveLiterally() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(answerLiterally(lines.Bytes()))
	}
}

func eachLiteralServer(t *testing.T, test func(*testing.T, toolserver.Conn)) {
	t.Run("stdio", func(t *testing.T) { test(t, connect(t, mcp.Connector{}, stdio("literal"))) })
	for kind, frame := range map[string]string{"application/json": "%s", "text/event-stream": "event: message\ndata: %s\n\n"} {
		t.Run(kind, func(t *testing.T) {
			test(t, connect(t, mcp.Connector{}, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				request, _ := io.ReadAll(r.Body)
				w.Header().Set("Content-Type", kind)
				fmt.Fprintf(w, frame, answerLiterally(request))
			}))))
		})
	}
}

func TestAnUnfinishedResultIsNoAnswer(t *testing.T) {
	const unfinished = `{"resultType":"input_required","requestState":"x"}`
	eachLiteralServer(t, func(t *testing.T, conn toolserver.Conn) {
		if got := call(t, conn, "echo", `{"Results":[`+unfinished+`,{"content":[{"type":"text","text":"done"}]}]}`); got != "done" {
			t.Errorf("the result is %q", got)
		}
		_, err := conn.Call(t.Context(), "echo", []byte(`{"Results":[`+unfinished+`,`+unfinished+`]}`))
		wantError(t, err, "not finished")
	})
}

func TestARoundedIDDoesNotPassForExact(t *testing.T) {
	got := call(t, connect(t, mcp.Connector{}, stdio("literal")), "echo", `{"Results":[{"structuredContent":{"ids":[9007199254740991,9007199254740993,6e23]}}]}`)
	if want := `{"ids":[9007199254740991,"about 9007199254740992 (the last digits were lost)",6e+23]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLimitsOfAMessage(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves 96 MiB, which is slow under the race detector")
	}
	eachLiteralServer(t, func(t *testing.T, conn toolserver.Conn) {
		for _, c := range []struct{ within, past, says string }{
			{`{"Depth":1000}`, `{"Depth":1001}`, "depth of 1000"},
			{fmt.Sprintf(`{"Size":%d}`, 16<<20-100), fmt.Sprintf(`{"Size":%d}`, 16<<20+1), "more than 16 MiB"},
		} {
			_, err := conn.Call(t.Context(), "echo", []byte(c.past))
			wantError(t, err, `call "echo"`, c.says)
			call(t, conn, "echo", c.within)
		}
	})
}

func TestLimitsOfAList(t *testing.T) {
	for _, c := range []struct {
		pages, each int
		fits        bool
	}{{1000, 10, true}, {1001, 1, false}, {1, 10_001, false}} {
		server, page := newServer(), 0
		server.AddReceivingMiddleware(func(usual sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if method != "tools/list" {
					return usual(ctx, method, req)
				}
				list := &sdk.ListToolsResult{}
				if page++; page < c.pages {
					list.NextCursor = fmt.Sprint(page)
				}
				for i := range c.each {
					list.Tools = append(list.Tools, &sdk.Tool{Name: fmt.Sprint(page, "-", i)})
				}
				return list, nil
			}
		})
		tools, err := connect(t, mcp.Connector{Timeout: time.Hour}, serve(t, handler(server, nil))).Tools(t.Context())
		if !c.fits {
			wantError(t, err, "more than 1000 pages or 10000 tools")
		} else if len(tools) != c.pages*c.each {
			t.Errorf("%+v: %d tools, %v", c, len(tools), err)
		}
	}
}
