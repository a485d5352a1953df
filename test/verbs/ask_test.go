package verbs_test

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestAskReportsABillAboveItsReservation(t *testing.T) {
	p := newUser(t)
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "ok", Usage: &modelserver.Usage{Input: 10, Output: 1e6}}))
	p.Registry(clitest.Priced("m", server.URL, "1", "1"))
	if out := p.Run("ask", "-m", "m", "--budget", "0.01", "hi").Exits(4, "billed above its reservation").Stdout; out != "ok\n" {
		t.Errorf("the answer was paid for, and stdout has %q", out)
	}
	p.Run("ask", "-m", "m", "hi").Exits(0, "$1.00")
}

func TestOnlyModelsWithAKeyLookUsable(t *testing.T) {
	p := newUser(t, "ACME_KEY="+goodKey)
	p.Registry(
		"keyed: {kind: openai, model: m, key_env: ACME_KEY}",
		"keyless: {kind: openai, model: m, key_env: OTHER_KEY}",
		`stored: {kind: openai, model: m, key_ref: "keychain:acme"}`,
	)
	if r := p.Run("ask", "hi").Exits(2, "keyed (in your registry)", "stored (in your registry)"); strings.Contains(r.Stderr, "keyless") {
		t.Errorf("a model with no key is offered:\n%s", r.Stderr)
	}
}

func TestAMissingCLIIsTriedOnce(t *testing.T) {
	server := modelserver.Start(t, modelserver.Say("ok"))
	for _, env := range [][]string{nil, {"LLM_KIT_CLAUDE_EXECUTABLE="}, {"LLM_KIT_CLAUDE_EXECUTABLE=/no/such/claude"}} {
		p := newUser(t, env...)
		p.Registry(clitest.Local("m", server.URL))
		if r := p.Run("ask", "-m", "sonnet,m", "hi").Exits(0); strings.Count(r.Stderr, "sonnet failed") != 1 {
			t.Errorf("with %q:\n%s", env, r.Stderr)
		}
	}
}

// The server asks for no pause, so that OpenCode's own retries take no time.
func TestOpenCodesRetriesAreNotMultiplied(t *testing.T) {
	opencode := testenv.Program(t, "LLM_KIT_TEST_OPENCODE", "OpenCode")
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 500, Header: map[string][]string{"Retry-After-Ms": {"1"}}}))
	p := newUser(t, "LLM_KIT_OPENCODE_EXECUTABLE="+opencode, "npm_config_registry="+server.URL)
	p.Registry("box: {kind: vllm, base_url: "+server.URL+"/v1, model: qwen}", "coder: {kind: opencode, endpoint: box}")
	if p.Run("ask", "-m", "coder", "hi").Exits(1, "HTTP 500"); server.Count() != 6 {
		t.Errorf("the server got %d requests, want OpenCode's own 6", server.Count())
	}
}

// A script prints the events of a plan in paid overage.
func TestPaidOverageCountsEvenIfTheRunFails(t *testing.T) {
	for stop, also := range map[string]string{"end_turn": "9 out", "max_tokens": "cut_off"} {
		p := newUser(t)
		install(t, p, "claude", `case "$*" in *"auth status") echo '{"authMethod":"claude.ai","apiProvider":"firstParty","subscriptionType":"max"}'; exit;; esac
cat > /dev/null
echo '{"type":"rate_limit_event","rate_limit_info":{"isUsingOverage":true}}'
echo '{"type":"result","subtype":"success","result":"Half","stop_reason":"`+stop+`","total_cost_usd":2,"modelUsage":{"m":{"inputTokens":9,"outputTokens":9}}}'`)
		p.Run("ask", "-m", "sonnet", "--budget", "5", "hi").Exits(4, "$2.00 held", "billed above its reservation", also)
	}
}
