package verbs_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// install puts a shell script on the user's PATH.
func install(t *testing.T, p *clitest.Project, name, script string) {
	t.Helper()
	needsUnix(t)
	if err := os.Chmod(p.Write("bin/"+name, "#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
}

// Cursor cannot be installed for tests, so a script prints its documented events.
func TestAskCursor(t *testing.T) {
	p := newUser(t)
	p.Run("ask", "-m", "cursor/auto", "hi").Exits(1, "install it or set LLM_KIT_CURSOR_EXECUTABLE")
	install(t, p, "cursor-agent", `{ echo "$@"; ls -A; cat; } > `+p.Path("seen")+`
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Blue."}]}}'
echo '{"type":"result","subtype":"success","result":"Blue."}'`)
	if out := p.Run("ask", "-m", "cursor/auto", "Which colour?").Exits(0).Stdout; out != "Blue.\n" {
		t.Errorf("answer = %q", out)
	}
	if seen := p.Read("seen"); !strings.HasSuffix(seen, "--sandbox=enabled --mode=ask\n.cursor\nWhich colour?") || strings.Contains(seen, p.Dir) {
		t.Errorf("Cursor's arguments, directory and input were:\n%s", seen)
	}
}

func TestExecutableVariableNeverFallsBack(t *testing.T) {
	for _, cli := range []string{"claude", "codex"} {
		p := newUser(t)
		install(t, p, cli, "touch "+p.Path("ran"))
		variable := "LLM_KIT_" + strings.ToUpper(cli) + "_EXECUTABLE"
		for _, value := range []string{"", "bin/" + cli, "no-such-command", p.Path("missing"), p.Path("bin"), p.Write("plain", "")} {
			p.Env = append(p.Env, variable+"="+value)
			p.Run("models", "probe", "--endpoint", cli).Exits(1, variable)
		}
		if _, err := os.Stat(p.Path("ran")); err == nil {
			t.Errorf("the %s on PATH was run", cli)
		}
	}
}

func TestSilentCLIIsUnchecked(t *testing.T) {
	p := newUser(t)
	install(t, p, "codex", "sleep 600")
	want(t, p.Run("models", "probe", "--endpoint", "sol", "--timeout", "0.1").Exits(5).Stdout, "reachability.status=unknown")
}

func TestOpenCodeRunsOnItsEndpoint(t *testing.T) {
	opencode := testenv.Program(t, "LLM_KIT_TEST_OPENCODE", "OpenCode")
	model := &modelserver.Handler{Script: modelserver.Sequence(modelserver.Reply{Text: "ok", Usage: &modelserver.Usage{Input: 10_000, Output: 1000}})}
	mux := http.NewServeMux()
	mux.Handle("/api/v4/chat/completions", model)
	server := httptest.NewServer(mux)
	defer server.Close()
	p := newUser(t, "LLM_KIT_OPENCODE_EXECUTABLE="+opencode, "ACME_KEY="+goodKey, "npm_config_registry="+server.URL)
	p.Registry(
		"box: {kind: vllm, base_url: "+server.URL+"/api/v4, model: qwen}",
		"acme: {base_url: "+server.URL+"/api/v4, model: big, key_env: ACME_KEY, price: {input: 1, output: 10}}",
		"at-home: {harness: opencode, endpoint: box, model: mine/qwen}",
		"paid: {harness: opencode, endpoint: acme}",
	)

	p.Run("ask", "-m", "paid", "--consent", "hi").Exits(2, "consent excludes metered")
	p.Run("ask", "-m", "paid", "--budget", "0.001", "hi").Exits(4, "the budget is used up")
	p.Run("ask", "-m", "at-home", "--consent", "--budget", "5", "hi").Exits(0, "$0.00 (local)")
	p.Run("ask", "-m", "paid", "hi").Exits(0, "$0.02")
	var got []string
	for _, req := range model.Requests() {
		got = append(got, req.Model+" "+req.Header.Get("Authorization"))
	}
	if want := "qwen , big Bearer " + goodKey; strings.Join(got, ", ") != want {
		t.Errorf("the server got %q, want %q", got, want)
	}
}
