package mcp_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

func TestStdioNeedsHostExecution(t *testing.T) {
	server := stdio("noisy")
	server.Stdio.AllowHostExecution = false
	if _, err := (mcp.Connector{}).Connect(t.Context(), server); !errors.Is(err, toolserver.ErrHostExecution) {
		t.Errorf("error = %v, want ErrHostExecution", err)
	}
}

func TestEnvironmentIsMinimal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows adds variables of its own")
	}
	t.Setenv("OURS", "private")
	server := stdio("noisy")
	server.Stdio.EnvRefs = map[string]secret.Ref{"TOKEN": {Source: secret.Env, Name: "SOURCE"}}
	conn := connect(t, mcp.Connector{Env: []string{"PATH=/bin", "HOME=/nowhere", "OPENAI_API_KEY=dummy", "SOURCE=t0ken"}}, server)
	got := slices.DeleteFunc(strings.Split(call(t, conn, "env", ""), "\n"), func(entry string) bool {
		return strings.HasPrefix(entry, "LLM_KIT_TREE_") || strings.HasPrefix(entry, "GORACE=")
	})
	if want := []string{"PATH=/bin", "HOME=/nowhere", "ROLE=noisy", "TOKEN=t0ken"}; !slices.Equal(got, want) {
		t.Errorf("the server's environment is %q, want %q", got, want)
	}

	_, err := mcp.Connector{Env: []string{}}.Connect(t.Context(), server)
	wantError(t, err, "the credential env:SOURCE is not set")
}

func TestFailedStartSaysWhy(t *testing.T) {
	t.Setenv("SOURCE", "t0ken")
	server := stdio("broken")
	server.Stdio.EnvRefs = map[string]secret.Ref{"TOKEN": {Source: secret.Env, Name: "SOURCE"}}
	_, err := mcp.Connector{}.Connect(t.Context(), server)
	wantError(t, err, `MCP server "local": it exited with code 7`, "bad token [redacted]")
	if n := len(err.Error()); n > 3000 {
		t.Errorf("the error has %d bytes", n)
	}

	server.Stdio.Command = "no-such-server"
	_, err = mcp.Connector{}.Connect(t.Context(), server)
	wantError(t, err, "start no-such-server", "not found")
}

func TestDeadServerIsRestartedForTheNextCall(t *testing.T) {
	conn := connect(t, mcp.Connector{}, stdio("noisy"))
	before := call(t, conn, "pid", "")
	_, err := conn.Call(t.Context(), "exit", nil)
	wantError(t, err, "exited with code 3", "out of cheese")
	if after := call(t, conn, "pid", ""); after == before {
		t.Errorf("process %s answered after it exited", before)
	}
}

func TestCloseLetsAServerExitByItself(t *testing.T) {
	farewell := filepath.Join(t.TempDir(), "farewell")
	if err := connect(t, mcp.Connector{}, stdio("noisy", "FAREWELL", farewell)).Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(farewell); err != nil {
		t.Errorf("the server did not see the end of its input: %v", err)
	}
}

func TestOldServerThatIgnoresDiscovery(t *testing.T) {
	t.Parallel()
	tools, err := connect(t, mcp.Connector{}, stdio("old")).Tools(t.Context())
	if err != nil || len(tools) != 1 || string(tools[0].Schema) != `{"type":"object"}` {
		t.Errorf("Tools() = %+v, %v", tools, err)
	}
}

func TestSilentServerTimesOut(t *testing.T) {
	t.Parallel()
	_, err := mcp.Connector{Timeout: 50 * time.Millisecond}.Connect(t.Context(), stdio("old"))
	wantError(t, err, "no answer within 50ms")
}
