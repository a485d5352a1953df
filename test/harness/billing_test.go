package harness_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// The credentials are made up. Only the scripted server ever sees them.
const (
	loginToken = "dummy-login-token"
	apiKey     = "dummy-api-key"
)

// account is one way for a machine to be set up.
type account struct {
	login         bool
	env           string
	home, project map[string]string

	want harness.Class
	// sends is the credential that a run must then use, if the case is run.
	sends string
}

func (a account) check(t *testing.T, c cli) {
	t.Helper()
	r := newRig(t, c)
	vendor := r.playVendor(modelserver.Say("ok"))
	if a.login {
		r.logIn()
	}
	r.env = append(r.env, strings.Fields(a.env)...)
	for name, content := range a.home {
		r.put(filepath.Join(r.home, name), content)
	}
	for name, content := range a.project {
		r.put(r.path(name), content)
	}

	runner := r.new(r.env)
	if b := runner.Probe(t.Context(), r.dir); b.Class != a.want || b.Reason == "" || strings.Contains(b.Reason, "dummy") {
		t.Errorf("Probe() = %+v, want %s", b, a.want)
	}
	if a.sends == "" {
		return
	}
	result, err := runner.Run(t.Context(), r.fill(harness.Request{}))
	must(t, err)
	h := vendor.Requests()[0].Header
	if sent := h.Get("X-Api-Key") + h.Get("Authorization"); !strings.Contains(sent, a.sends) {
		t.Errorf("the run sent %q to %s, want %q", sent, h.Get("X-Host"), a.sends)
	}
	if want := host(c, a.sends); h.Get("X-Host") != want {
		t.Errorf("the run went to %s, want %s", h.Get("X-Host"), want)
	}
	if result.Metered && a.want == harness.Subscription {
		t.Error("a run on a subscription reports that it was metered")
	}
}

func host(c cli, credential string) string {
	switch {
	case c.name == claudeCode.name:
		return "api.anthropic.com"
	case credential == loginToken:
		return "chatgpt.com"
	}
	return "api.openai.com"
}

// logIn leaves the files that logging in to Claude and to ChatGPT would.
func (r *rig) logIn() {
	r.t.Helper()
	later := time.Now().AddDate(1, 0, 0)
	r.put(filepath.Join(r.home, ".claude/.credentials.json"), encode(r.t, object{"claudeAiOauth": object{
		"accessToken": loginToken, "refreshToken": "dummy-refresh", "expiresAt": later.UnixMilli(),
		"scopes": []string{"user:inference", "user:profile"}, "subscriptionType": "max",
	}}))
	claims := encode(r.t, object{"exp": later.Unix(), "https://api.openai.com/auth": object{"chatgpt_plan_type": "plus", "chatgpt_account_id": "made-up"}})
	r.put(filepath.Join(r.home, ".codex/auth.json"), encode(r.t, object{
		"auth_mode": "chatgpt", "last_refresh": time.Now(),
		"tokens": object{
			"id_token":     "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".x",
			"access_token": loginToken, "refresh_token": "dummy-refresh", "account_id": "made-up",
		},
	}))
}

func TestClaudeBilling(t *testing.T) {
	t.Parallel()
	settings := func(content string) map[string]string { return map[string]string{".claude/settings.json": content} }
	key := `{"env":{"ANTHROPIC_API_KEY":"` + apiKey + `"}}`
	for name, a := range map[string]account{
		"nothing":           {want: harness.Unavailable},
		"login":             {login: true, want: harness.Subscription, sends: loginToken},
		"login token":       {env: "CLAUDE_CODE_OAUTH_TOKEN=" + loginToken, want: harness.Subscription, sends: loginToken},
		"key":               {login: true, env: "ANTHROPIC_API_KEY=" + apiKey, want: harness.Metered, sends: apiKey},
		"bearer token":      {login: true, env: "ANTHROPIC_AUTH_TOKEN=" + apiKey, want: harness.Metered, sends: apiKey},
		"key helper":        {login: true, home: settings(`{"apiKeyHelper":"echo ` + apiKey + `"}`), want: harness.Metered, sends: apiKey},
		"user's key":        {login: true, home: settings(key), want: harness.Metered, sends: apiKey},
		"project's key":     {login: true, project: settings(key), want: harness.Subscription, sends: loginToken},
		"console key":       {login: true, home: map[string]string{".claude.json": `{"primaryApiKey":"` + apiKey + `"}`}, want: harness.Metered},
		"base URL":          {login: true, env: "ANTHROPIC_BASE_URL=http://127.0.0.1:1", want: harness.Metered},
		"user's base URL":   {login: true, home: settings(`{"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:1"}}`), want: harness.Metered},
		"another provider":  {login: true, env: "CLAUDE_CODE_USE_FOUNDRY=1", want: harness.Metered},
		"unreadable config": {login: true, home: settings(`{"env":`), want: harness.Metered},
	} {
		t.Run(name, func(t *testing.T) { a.check(t, claudeCode) })
	}
}

func TestCodexBilling(t *testing.T) {
	t.Parallel()
	provider := map[string]string{".codex/config.toml": "model_provider=\"paid\"\n[model_providers.paid]\nname=\"paid\"\n" +
		"base_url=\"http://127.0.0.1:1\"\nexperimental_bearer_token=\"" + apiKey + "\"\n"}
	for name, a := range map[string]account{
		"nothing":              {want: harness.Unavailable},
		"login":                {login: true, want: harness.Subscription, sends: loginToken},
		"login and OpenAI key": {login: true, env: "OPENAI_API_KEY=" + apiKey, want: harness.Subscription, sends: loginToken},
		"login and Codex key":  {login: true, env: "CODEX_API_KEY=" + apiKey, want: harness.Metered, sends: apiKey},
		"Codex key":            {env: "CODEX_API_KEY=" + apiKey, want: harness.Metered, sends: apiKey},
		"OpenAI key":           {env: "OPENAI_API_KEY=" + apiKey, want: harness.Unavailable},
		"stored key":           {home: map[string]string{".codex/auth.json": `{"OPENAI_API_KEY":"` + apiKey + `"}`}, want: harness.Metered, sends: apiKey},
		"user's provider":      {login: true, home: provider, want: harness.Subscription, sends: loginToken},
	} {
		t.Run(name, func(t *testing.T) { a.check(t, codexScripts) })
	}
}

func TestLoginNeverGoesUpstream(t *testing.T) {
	each(t, []cli{claudeCode, codexScripts}, func(t *testing.T, r *rig) {
		r.logIn()
		r.env = append(r.env, "ANTHROPIC_AUTH_TOKEN="+apiKey, "CODEX_API_KEY="+apiKey)
		o := r.try(harness.Controls{})
		if headers := encode(t, o.requests[0].Header); strings.Contains(headers, loginToken) || strings.Contains(headers, apiKey) || !o.Metered {
			t.Errorf("metered: %t, with headers %s", o.Metered, headers)
		}
	})
}

func TestOwnKeyStaysOutOfCommands(t *testing.T) {
	each(t, []cli{claudeCode, codexFunctions}, func(t *testing.T, r *rig) {
		r.env = append(r.env, "ANTHROPIC_API_KEY="+apiKey, "CODEX_API_KEY="+apiKey)
		vendor := r.playVendor(inTurn(r.shell("env")))
		result, err := r.new(r.env).Run(t.Context(), r.fill(harness.Request{}))
		must(t, err)
		if out := (outcome{requests: vendor.Requests()}).toolOutput(); strings.Contains(out, apiKey) || !strings.Contains(out, "PATH=") || !result.Metered {
			t.Errorf("metered: %t; the command saw:\n%s", result.Metered, out)
		}
	})
}

func TestClaudeQuota(t *testing.T) {
	r := newRig(t, claudeCode)
	r.logIn()
	reset := time.Now().Add(2 * time.Hour)
	r.playVendor(modelserver.Sequence(modelserver.Reply{Status: 429, Header: http.Header{
		"Anthropic-Ratelimit-Unified-Status":               {"rejected"},
		"Anthropic-Ratelimit-Unified-Reset":                {strconv.FormatInt(reset.Unix(), 10)},
		"Anthropic-Ratelimit-Unified-Representative-Claim": {"five_hour"},
	}}))
	_, err := r.new(r.env).Run(t.Context(), r.fill(harness.Request{}))
	wantReset(t, harnesstest.Failure(t, err, llm.Quota), reset)
}

// wantReset allows for Codex naming only the minute.
func wantReset(t *testing.T, e *llm.Error, reset time.Time) {
	t.Helper()
	if late := time.Now().Add(e.RetryAfter).Sub(reset); late < -time.Second || late > 2*time.Minute {
		t.Errorf("RetryAfter = %v, which misses the reset by %v: %v", e.RetryAfter, late, e)
	}
}

func encode(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, err)
	return string(data)
}

func TestClaudeIsStoppedAsPaidOverageBegins(t *testing.T) {
	r := newRig(t, claudeCode)
	const rounds = 20
	vendor := r.playVendor(func(req modelserver.Request) modelserver.Reply {
		reply := r.shell("sleep 1")
		if len(req.Results) >= rounds {
			reply = modelserver.Reply{Text: "Done."}
		}
		reply.Header = http.Header{
			"Anthropic-Ratelimit-Unified-Status":               {"rejected"},
			"Anthropic-Ratelimit-Unified-Overage-Status":       {"allowed"},
			"Anthropic-Ratelimit-Unified-Representative-Claim": {"five_hour"},
			"Anthropic-Ratelimit-Unified-Reset":                {strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)},
		}
		return reply
	})
	r.logIn()
	_, err := r.new(r.env).Run(t.Context(), r.fill(harness.Request{PlanOnly: true}))
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || failure.Kind != llm.Quota || !failure.Metered || failure.Unbilled || failure.RetryAfter < time.Minute {
		t.Errorf("Run() error = %#v, want a spent quota with its reset, and a bill", err)
	}
	// A busy machine may let another request out before the signal lands.
	n := len(vendor.Requests())
	if t.Logf("%d requests", n); n > rounds/2 {
		t.Errorf("the CLI made %d paid requests", n)
	}
}
