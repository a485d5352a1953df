package mcp

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// tripwire is a stdio server that only leaves a file, to show that it was started.
const tripwire = `command: sh, args: [-c, "echo ${OPENAI_API_KEY:-none} $TOKEN >started; echo rejected $TOKEN >&2"], allow_host_execution: true`

func started(p *clitest.Project) bool {
	_, err := os.Stat(p.Path("started"))
	return err == nil
}

func TestFoundFileStartsNothingUnasked(t *testing.T) {
	t.Parallel()
	p, model := project(t, tripwire+", env_refs: {TOKEN: 'env:DOCS_TOKEN'}", "echo")
	p.Env = append(p.Env, "OPENAI_API_KEY=dummy", "DOCS_TOKEN=dummy-docs-token")
	p.Run("chat", "Go.").Exits(2, "run TOKEN=<your credential env:DOCS_TOKEN> sh -c", "--config llm_config.yaml")
	p.Run("mcp", "probe", "all").Exits(2, "<your credential env:DOCS_TOKEN>")
	p.Pipe("y\n", "chat").Exits(2, "nothing was started") // A pipe is not a person.
	if started(p) || model.Count() != 0 {
		t.Fatal("the command was started, or the model called")
	}

	p.Run("chat", "--config", "llm_config.yaml", "Go.").Exits(3, `MCP server "all": it exited with code 0`, "rejected [redacted]")
	if got := p.Read("started"); got != "none dummy-docs-token\n" {
		t.Errorf("the server's key and token are %q, want only its own token", got)
	}
}

func TestFoundFileSendsNoCredentialUnasked(t *testing.T) {
	t.Parallel()
	var sent atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	p, _ := project(t, "url: '"+server.URL+"', allowed_hosts: [127.0.0.1], auth_ref: 'env:OPENAI_API_KEY'", "echo")
	p.Write(".llm-kit/.env", "OPENAI_API_KEY=dummy\n")
	p.Run("chat", "Go.").Exits(2, "send your credential env:OPENAI_API_KEY to 127.0.0.1:")
	p.Run("mcp", "probe", "all").Exits(2, "send your credential env:OPENAI_API_KEY to 127.0.0.1:")
	if sent.Load() != nil {
		t.Fatal("a request was sent")
	}
	p.Env = append(p.Env, "LLM_CONFIG_PATH=llm_config.yaml")
	p.Run("chat", "Go.").Exits(3, "rejected the bearer token")
	if sent.Load() != "Bearer dummy" {
		t.Errorf("the server got %q", sent.Load())
	}
}

func TestFoundFileReachesNoServerUnasked(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer server.Close()
	p, model := project(t, "url: '"+server.URL+"', allowed_hosts: [127.0.0.1]", "echo")
	p.Run("chat", "Go.").Exits(2, "may quote your conversation, to 127.0.0.1:")
	if reached.Load() || model.Count() != 0 {
		t.Error("the server was reached, or the model called")
	}
}

func TestEmptyAllowListStartsAndOffersNothing(t *testing.T) {
	t.Parallel()
	p, model := project(t, tripwire, "")
	p.Run("chat", "Go.").Exits(0)
	if tools := model.Requests()[0].Tools; started(p) || len(tools) != 0 {
		t.Errorf("started: %t; offered: %q", started(p), tools)
	}
}

func TestRefusedServers(t *testing.T) {
	t.Parallel()
	down := "url: 'http://" + unusedAddress(t) + "/mcp?key=s3cret'"
	for _, c := range []struct {
		server string
		code   int
		want   string
	}{
		{strings.Replace(tripwire, "true", "false", 1), 3, "allow_host_execution: true"},
		{down, 3, "not among its allowed hosts"},
		{down + ", allowed_hosts: [127.0.0.1]", 1, "connection refused"},
		{down + ", allowed_hosts: [127.0.0.1], auth_ref: 'env:UNSET'", 1, "env:UNSET is not set"},
	} {
		p, _ := project(t, c.server, "echo")
		if said := p.Run("mcp", "probe", "all", "--config", "llm_config.yaml").Exits(c.code, c.want).Stderr; started(p) || strings.Contains(said, "s3cret") {
			t.Errorf("%s: started: %t; said %q", c.server, started(p), said)
		}
	}
}
