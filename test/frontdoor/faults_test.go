package frontdoor_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// Field fault 27: the client leaves mid-stream.
func TestFault27ALeavingClientCancelsUpstreamAndIsStillCharged(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "Hello!", Gap: time.Hour}))
	d := start(t, newProject(t, everyDialect(server.URL)...))
	key, n := d.newKey("app", "--total-cap", "1"), 0
	for _, client := range clients {
		for _, upstream := range upstreams {
			ctx, leave := context.WithCancel(t.Context())
			resp := must(d.open(ctx, key, paths[client], question(client, upstream, streamed)))(t) //nolint:bodyclose // It is closed below.
			for lines := bufio.NewScanner(resp.Body); !strings.Contains(lines.Text(), "Hel"); {
				if !lines.Scan() {
					t.Fatalf("%s on %s: the first output never came", client, upstream)
				}
			}
			leave()
			_ = resp.Body.Close()
			clitest.Eventually(t, "the upstream sees it", func() bool { return server.Requests()[n].Context.Err() != nil })
			n++
		}
	}
	// Each could have cost 100 tokens of output, and no more than its few hundred of input.
	got := d.awaitUsage(n)
	if cost := int(got.Spent + got.Held); got.Failed != n || got.Held == 0 || cost < n*1_000_000 || cost > n*1_500_000 {
		t.Errorf("usage %+v", got)
	}
	d.send(firstKey, "/who", "").is(200, `!"in_flight":1`)
	// The reservations are gone: all that is missing from the cap is what was recorded.
	d.send(key, paths["chat"], `{"model":"chat","max_tokens":1000000}`).is(402, (1_000_000_000-got.Spent-got.Held).String()+" is left")
}

// Field fault 31: the upstream dies after output has reached the client.
func TestFault31NoFailoverAfterTheFirstOutput(t *testing.T) {
	t.Parallel()
	dying := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "Hello!", Break: true}))
	spare := modelserver.Start(t, modelserver.Say("spare"))
	entries := everyDialect(dying.URL)
	for _, upstream := range upstreams {
		entries = append(entries, entry("spare-"+upstream, upstream, spare.URL, priced+", routing: {group: "+upstream+", order: 2}"))
	}
	d := start(t, newProject(t, entries...))
	for _, client := range clients {
		for _, upstream := range upstreams {
			d.ask(firstKey, client, upstream, streamed).is(200, "Hel", `"error":{`, "broke off", "![DONE]", "!message_stop", "!response.completed")
		}
	}
	if spare.Count() != 0 {
		t.Fatalf("%d streams moved on after their first output", spare.Count())
	}
	for _, client := range clients {
		d.ask(firstKey, client, client, "").is(200, "spare", "!Hel")
	}
}

// Field fault 31, the other half: a preamble is no output, and neither is an error under HTTP 200.
func TestFault31PreamblesAreHeldBack(t *testing.T) {
	t.Parallel()
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"stream":true`) {
			_, _ = io.WriteString(w, `{"id":"doomed","error":{"code":502,"message":"gone"}}`)
			return
		}
		_, _ = io.WriteString(w, map[string]string{
			paths["chat"]:      `data: {"id":"doomed","choices":[{"delta":{"role":"assistant","content":""}}]}` + "\n\ndata: [DONE]\n\n",
			paths["responses"]: "event: response.created\n" + `data: {"type":"response.created","response":{"id":"doomed"}}` + "\n\n",
			paths["messages"]: "event: message_start\n" + `data: {"type":"message_start","message":{"id":"doomed"}}` +
				"\n\nevent: error\n" + `data: {"type":"error","error":{"type":"overloaded_error"}}` + "\n\n",
		}[r.URL.Path])
	}))
	defer failing.Close()
	spare, entries := modelserver.Start(t, modelserver.Say("ok")), everyDialect(failing.URL)
	for _, client := range clients {
		entries = append(entries, entry("spare-"+client, client, spare.URL, priced+", routing: {group: "+client+", order: 2}"))
	}
	d := start(t, newProject(t, entries...))
	for _, client := range clients {
		for _, more := range []string{"", streamed} {
			if r := d.ask(firstKey, client, client, more).is(200, "!doomed", `!"error":{`); r.header.Get("X-Frontdoor-Deployment") != "spare-"+client {
				t.Errorf("%s%s was served by %v", client, more, r.header)
			}
		}
	}
}

func TestWhichFailuresSpill(t *testing.T) {
	t.Parallel()
	spare := modelserver.Start(t, modelserver.Say("spare"))
	dead := modelserver.Listen(&modelserver.Handler{})
	dead.Close()
	entries := []string{entry("dead", "chat", dead.URL, free+", routing: {group: dead}"), entry("dead2", "chat", spare.URL, free+", routing: {group: dead, order: 2}")}
	for _, status := range []int{400, 401, 429, 500} {
		failing := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: status, Text: "no, " + upstreamKey, Header: http.Header{"Retry-After": {"30"}}}))
		entries = append(entries, entry(fmt.Sprint("a", status), "chat", failing.URL, fmt.Sprintf("%s, routing: {group: g%d}", free, status)),
			entry(fmt.Sprint("b", status), "chat", spare.URL, fmt.Sprintf("%s, routing: {group: g%d, order: 2}", free, status)),
			entry(fmt.Sprint("c", status), "chat", failing.URL, fmt.Sprintf("%s, routing: {group: lone%d}", free, status)))
	}
	d := start(t, newProject(t, entries...))
	for _, group := range []string{"dead", "g401", "g429", "g500"} {
		d.ask(firstKey, "chat", group, "").is(200, "spare")
	}
	d.send(firstKey, "/health", "").is(200, `"last_error":"unreachable"`, `"resting":true`)
	d.ask(firstKey, "chat", "g400", "").is(400, "no, [key]")
	d.ask(firstKey, "messages", "lone401", "").is(502, `"api_error"`, "!"+upstreamKey)
	if r := d.ask(firstKey, "messages", "lone429", "").is(429, `"rate_limit_error"`); r.header.Get("Retry-After") != "30" {
		t.Errorf("Retry-After was dropped: %v", r.header)
	}
}

func TestSpillingToAMeteredTierNeedsConsent(t *testing.T) {
	t.Parallel()
	desk := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 500}))
	rented := modelserver.Start(t, modelserver.Say("rented"))
	d := start(t, newProject(t, entry("desk", "chat", desk.URL, free+", routing: {group: g}"), entry("rented", "chat", rented.URL, priced+", routing: {group: g, order: 2}")))
	d.awaitNote("rented is not used")
	if d.ask(firstKey, "chat", "g", "").is(502); rented.Count() != 0 {
		t.Fatal("it spilled without consent")
	}
	d.Run("consent", "set", "--metered", "on").Exits(0)
	d.reload("Reloaded")
	d.ask(firstKey, "chat", "g", "").is(200, "rented")
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Say("ok"))
	d := start(t, newProject(t, everyDialect(server.URL)...))
	key := d.newKey("app", "--group", "chat", "--total-cap", "1")
	for more, says := range map[string]string{
		`,"model":"messages"`:       "twice",
		`,"mod\u0065l":"messages"`:  "twice",
		`,"Model":"real-messages"`:  "must be spelt",
		`,"max_tokenſ":99999`:       "must be spelt",
		`,"N":50`:                   "add to the bill",
		`,"stream":"yes"`:           "true or false",
		`,"max_output_tokens":1e99`: "whole number",
		`,"n":50`:                   "add to the bill",
		`,"web_search_options":{}`:  "add to the bill",
		`,"tools":[{"type":"function","type":"web_search"}]`:    "billed by the provider",
		`,"tools":[{"type":"tool_search_tool_regex_20251119"}]`: "billed by the provider",
		`,"text":[{"type":"file"}]`:                             "cannot be bounded",
		`,"text":` + strings.Repeat("[", 1_000_000):             "256 levels",
		`,}`:              "at byte 80",
		",\"x\":\"\xff\"": "UTF-8",
	} {
		d.ask(key, "chat", "chat", more).is(400, says)
	}
	d.ask(key, "chat", "messages", "").is(404, "model_not_found")
	d.ask("wrong", "messages", "chat", "").is(401, "authentication_error")
	d.send(key, "/v1/chat/completions", "").is(405)
	d.send(key, "/who", "").is(403)
	d.send(key, "/v1/models", "").is(200, `"chat"`, `!"messages"`)
	for _, path := range []string{"/who", "/metrics", "/v1/models", "/health/backends"} {
		d.send("", path, "").is(401)
	}
	for length, want := range map[int64]string{32<<20 + 1: "announced", -1: "chunked"} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, d.url+paths["chat"], strings.NewReader(strings.Repeat(" ", 32<<20+1)))
		req.ContentLength, req.Header = length, http.Header{"X-Api-Key": {key}, "Expect": {"100-continue"}}
		resp := must(http.DefaultClient.Do(req))(t) //nolint:bodyclose // It is closed below.
		if _ = resp.Body.Close(); resp.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("a huge body, %s: status %d", want, resp.StatusCode)
		}
	}
	if server.Count() != 0 {
		t.Errorf("%d of them were sent", server.Count())
	}
	d.ask(key, "chat", "chat", `,"n":1,"tools":[{"type":"function","function":{"name":"f","parameters":{"default":{"type":"file"}}}}]`).is(200)
}

func TestABadRegistryStopsTheStart(t *testing.T) {
	t.Parallel()
	newProject(t, "a: {kind: ollama, model: m, routing: {group: g, max_parallel: 0}}").Run("frontdoor").Exits(2, "model-endpoints.yaml:2", "max_parallel")
	newProject(t, "a: {kind: ollama, model: m, key_env: UNSET, routing: {group: g}}").Run("frontdoor").Exits(2, "model a", "set UNSET")
	newProject(t, "a: {kind: ollama, model: m}").Run("frontdoor").Exits(2, "no registry entry is in a group")
	p := newProject(t, "a: {kind: ollama, model: m, routing: {group: g, order: 3, max_parallel: 2}}", "b: {kind: ollama, model: m}")
	has(t, p.Run("frontdoor", "--check").Exits(0).Stdout, `"max_parallel":2`, `"order":3`, `"untagged":["b"]`)
	has(t, p.Run("frontdoor", "--print-config", "--spill-after", "1.5").Exits(0).Stdout, `"host":"127.0.0.1"`, `"port":4000`, `"spill_after_s":1.5`)
}
