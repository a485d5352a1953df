package verbs_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestCostClasses(t *testing.T) {
	const free = ", billing: {mode: unmetered, owner: self}"
	p := newUser(t)
	cases := []struct{ entry, class string }{
		{"kind: ollama, model: m", "local"},
		{"kind: ollama, model: 'm:cloud'", "metered"},
		{"kind: ollama, model: m, price: {input: 1, output: 1}", "metered"},
		{"kind: ollama, model: m, base_url: 'http://box.invalid/v1'", "metered"},
		{"base_url: 'http://127.0.0.1:1/v1', model: m", "metered"},
		{"base_url: 'http://box.invalid/v1', model: m, routing: {group: home}" + free, "local"},
		{"base_url: 'http://box.invalid/v1', model: m, billing: {mode: unmetered}, routing: {group: mixed}", "metered"},
		{"kind: ollama, model: m, routing: {group: mixed}", "local"},
		{"base_url: 'http://box.invalid/v1', model: home, frontdoor: true", "local"},
		{"base_url: 'http://box.invalid/v1', model: mixed, frontdoor: true" + free, "metered"},
		{"harness: opencode, endpoint: e0", "local"},
		{"harness: opencode, endpoint: e0, model: 'other:cloud'", "metered"},
		{"harness: opencode, endpoint: e2, model: other", "metered"},
		{"harness: opencode, endpoint: e8", "local"},
		{"harness: claude, model: sonnet", "<nil>"},
	}
	var entries, wants []string
	for i, c := range cases {
		id := "e" + strconv.Itoa(i)
		entries, wants = append(entries, id+": {"+c.entry+"}"), append(wants, "endpoints."+id+".cost.class="+c.class)
	}
	p.Registry(entries...)
	want(t, p.Run("models", "endpoints").Exits(0).Stdout, append(wants, "default=<nil>", "capabilities.codex-cli.params.images=true")...)
	// A front door's word that it is free does not outweigh a tier that is not.
	p.Registry("tier: {kind: openai, model: m, routing: {group: g}}", "door: {base_url: "+deadServer(t)+", model: g, frontdoor: true"+free+"}")
	p.Run("ask", "-m", "door", "--budget", "1", "hi").Exits(2, "cannot be bounded")
}

func TestBadRegistry(t *testing.T) {
	for entry, says := range map[string]string{
		"a: {harness: codex, model: m, conserve_usage: true}":        "conserve_usage is not supported",
		"a: {harness: codex, model: m, conserve_usage: {pool: day}}": "conserve_usage is not supported",
		"a: {harness: opencode, endpoint: sonet}":                    "sonnet",
		"a: {harness: opencode, endpoint: a}":                        "only on an HTTP service",
		"a: {kind: ollama, model: m, routing: {order: 2}}":           "needs a group",
		"a: {harness: cursor, model: m, endpoint: ollama/m}":         "only a claude, codex or opencode entry",
	} {
		p := newUser(t)
		p.Registry(entry)
		want(t, p.Run("models", "endpoints").Exits(2, "model-endpoints.yaml:2", says).Stderr, "error.kind=configuration")
	}
}

func TestDescribe(t *testing.T) {
	var contacted atomic.Bool
	paid := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { contacted.Store(true) }))
	defer paid.Close()
	p, up := newUser(t), modelserver.Start(t, modelserver.Say("ok"))
	p.Registry(clitest.Priced("paid", paid.URL, "1", "1"), clitest.Local("down", deadServer(t)), clitest.Local("up", up.URL), clitest.Local("spare", up.URL))
	describe := func(args ...string) clitest.Result {
		return p.Run(append([]string{"models", "describe", "--caller", "process"}, args...)...)
	}

	want(t, describe("paid,down", "sonnet", "up", "--allow", "local", "--self", "up").Exits(0).Stdout,
		"default=up", "switched_off.0.id=paid", "switched_off.0.cost_class=metered",
		"rendered_entries.0.id=down", "rendered_entries.0.reachability=unreachable", "rendered_entries.1.usable=false",
		"rendered_entries.2.declared_index=3", "rendered_entries.2.is_self=true", "rendered_entries.2.cost.class=local")
	want(t, describe("up", "spare", "--exclude", "up").Exits(0).Stdout, "default=spare", "rendered_entries.1=(absent)")
	want(t, describe("up", "--requirements", `["cwd"]`).Exits(1).Stderr, "error.dispositions.0.disposition=requirements-mismatch")
	want(t, p.Run("models", "describe", "up").Exits(1, "--caller process").Stderr, "error.kind=no-usable-routing-target")
	describe("upp", "spare").Exits(2, "did you mean")
	describe("up", "--exclude", "spar").Exits(2, "did you mean")

	p.Write("config/llm-kit/model-overrides.yaml", "schema_version: 1\nmodels: {down: {disabled: true}, spare: {reset_mode: true}}")
	want(t, describe("down,up,spare").Exits(0).Stdout, "default=spare", "rendered_entries.0.declared_index=2", "switched_off.0.id=down")
	if contacted.Load() || up.Count() > 0 {
		t.Errorf("contacted the excluded service: %t; model calls: %d", contacted.Load(), up.Count())
	}
}

func TestProbes(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	p := newUser(t, "ACME_KEY="+goodKey)
	p.Run("provider", "probe").Exits(2, "no provider is set up")
	p.Registry(keyedServer(t, "key_env: ACME_KEY"), clitest.Local("down", deadServer(t)))
	want(t, p.Run("provider", "probe", "acme").Exits(0).Stdout, "providers.0.models=[big small]")
	want(t, p.Run("provider", "probe").Exits(1).Stdout, "providers.0.reachability.status=reachable", "providers.1.reachability.status=unreachable")
	want(t, p.Run("models", "endpoints", "--verify").Exits(0).Stdout, "endpoints.acme.reachability.status=reachable", "endpoints.sol.reachability.status=unreachable")
	p.Run("provider", "probe", "openai").Exits(1, "set OPENAI_API_KEY")

	p.Env = append(p.Env, "ACME_KEY="+badKey)
	wantNoKey(t, p.Run("models", "probe", "--endpoint", "acme").Exits(1, "401"))
	p.Registry(clitest.Local("silent", silent.URL))
	p.Run("models", "probe", "--endpoint", "silent", "--timeout", "0.05").Exits(1, "no answer in time")
}

func TestSpentQuotaIsRememberedAcrossProcesses(t *testing.T) {
	spent := modelserver.Start(t, modelserver.Sequence(
		modelserver.Reply{Status: 429, Header: http.Header{"Retry-After": {"7200"}}, Body: `{"error":{"type":"usage_limit_reached","message":"The usage limit has been reached"}}`},
		modelserver.Reply{Text: "first"},
	))
	p := newUser(t)
	p.Registry(clitest.Local("first", spent.URL), clitest.Local("second", modelserver.Start(t, modelserver.Say("second")).URL))
	ask := func(answer string, calls int) {
		t.Helper()
		if out := p.Run("ask", "-m", "first,second", "hi").Exits(0).Stdout; out != answer+"\n" || spent.Count() != calls {
			t.Fatalf("answer %q after %d calls to the first model, want %q after %d", out, spent.Count(), answer, calls)
		}
	}
	before := time.Now().Unix()
	ask("second", 1)
	ask("second", 1)
	reset, _ := strconv.ParseInt(at(t, p.Run("models", "usage").Exits(0).Stdout, "verdicts.first.budget.resets_at"), 10, 64)
	if reset < before+7200 || reset > time.Now().Unix()+7200 {
		t.Errorf("the reset is %d s after the call, want the 7200 that the server named", reset-before)
	}
	want(t, p.Run("models", "describe", "--caller=process", "first,second").Exits(0).Stdout, "default=second", "rendered_entries.0.usability=out-of-quota")

	want(t, p.Run("models", "clear-halt", "first").Exits(0).Stdout, "cleared=true")
	ask("first", 2)

	p.Run("models", "record-halt", "first", "--kind", "credit").Exits(0)
	ask("second", 2)
	var soon int64
	clitest.Eventually(t, "a halt is recorded ahead of its reset", func() bool {
		soon = time.Now().Unix() + 2
		return p.Run("models", "record-halt", "first", "--resets-at", strconv.FormatInt(soon, 10)).Code == 0
	})
	clitest.Eventually(t, "the quota resets", func() bool { return time.Now().Unix() >= soon })
	ask("first", 3)
}

func TestRecordHalt(t *testing.T) {
	p := newUser(t)
	p.Run("models", "record-halt", "sonet").Exits(2, "sonnet")
	p.Run("models", "record-halt", "sonnet", "--kind", "auth").Exits(2, "quota or credit")
	for _, when := range []string{"5", "tomorrow", strconv.FormatInt(time.Now().UnixMilli(), 10)} {
		p.Run("models", "record-halt", "sonnet", "--resets-at", when).Exits(2, "seconds since 1970")
	}
	want(t, p.Run("models", "usage").Exits(0).Stdout, "verdicts=map[]")
	p.Run("models", "record-halt", "sonnet").Exits(0)
	want(t, p.Run("models", "usage", "--no-pin").Exits(0).Stdout, "verdicts.opus.budget.status=out-of-quota", "verdicts.sol=(absent)")
}
