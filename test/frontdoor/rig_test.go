// Package frontdoor_test runs the built front door between real clients and the scripted server.
package frontdoor_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

const (
	firstKey    = "dummy-first-key"
	upstreamKey = "dummy-upstream-key"
	// A token costs $0.000001 in and $0.00001 out.
	priced = "price: {input: 1, output: 10}"
	free   = "billing: {mode: unmetered, owner: self}"
)

type object = map[string]any

var (
	clients   = []string{"chat", "responses", "messages"}
	upstreams = []string{"chat", "responses", "messages", "gemini"}
	kinds     = map[string]string{"chat": "openai", "responses": "openai-responses", "messages": "anthropic", "gemini": "gemini"}
	paths     = map[string]string{"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
)

// entry returns a registry entry, whose upstream knows its model as "real-" and its id.
func entry(id, dialect, url, rest string) string {
	return fmt.Sprintf("%s: {kind: %s, base_url: %s/v1, model: real-%[1]s, key_env: UPSTREAM, %[4]s}", id, kinds[dialect], url, rest)
}

// everyDialect returns a priced group for each upstream dialect, named after it.
func everyDialect(url string) (entries []string) {
	for _, d := range upstreams {
		entries = append(entries, entry(d, d, url, priced+", routing: {group: "+d+"}"))
	}
	return entries
}

func newProject(t *testing.T, entries ...string) *clitest.Project {
	p := clitest.New(t, "UPSTREAM="+upstreamKey, "LLM_KIT_FRONTDOOR_KEY="+firstKey)
	p.Registry(entries...)
	return p
}

// door is a running front door.
type door struct {
	*clitest.Project
	t      *testing.T
	url    string
	client *http.Client
	cmd    *exec.Cmd
	// wait returns its exit code.
	wait func() int

	mu     sync.Mutex
	stderr string
}

func start(t *testing.T, p *clitest.Project, args ...string) *door {
	t.Helper()
	d := &door{Project: p, t: t, client: http.DefaultClient, cmd: p.Command(append([]string{"frontdoor", "--port", "0"}, args...)...)}
	stderr := must(d.cmd.StderrPipe())(t)
	if err := d.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for d.url == "" && lines.Scan() {
		if d.stderr += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), "Listening on ") {
			d.url = strings.TrimSuffix(strings.Fields(lines.Text())[2], ".")
		}
	}
	d.wait = sync.OnceValue(func() int {
		for lines.Scan() {
			d.mu.Lock()
			d.stderr += lines.Text() + "\n"
			d.mu.Unlock()
		}
		_ = d.cmd.Wait()
		return d.cmd.ProcessState.ExitCode()
	})
	if d.url == "" {
		t.Fatalf("the front door exited with %d:\n%s", d.wait(), d.stderr)
	}
	go d.wait()
	t.Cleanup(func() { d.wait() })
	return d
}

func (d *door) awaitNote(text string) {
	clitest.Eventually(d.t, "it says "+text, func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return strings.Contains(d.stderr, text)
	})
}

func (d *door) open(ctx context.Context, key, path, body string) (*http.Response, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, _ := http.NewRequestWithContext(ctx, method, d.url+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+key)
	return d.client.Do(req)
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send posts a body, or without one gets the path. It may be called from any goroutine.
func (d *door) send(key, path, body string) reply {
	resp, err := d.open(d.t.Context(), key, path, body)
	if err != nil {
		return reply{t: d.t, body: err.Error()}
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return reply{d.t, resp.StatusCode, resp.Header, string(data)}
}

func (d *door) ask(key, client, group, more string) reply {
	return d.send(key, paths[client], question(client, group, more))
}

// question returns a request in a client's dialect. More is further fields, each after a comma.
func question(client, group, more string) string {
	if client == "responses" {
		return `{"model":"` + group + `","input":"hello","max_output_tokens":100` + more + `}`
	}
	return `{"model":"` + group + `","messages":[{"role":"user","content":"hello"}],"max_tokens":100` + more + `}`
}

const streamed = `,"stream":true`

func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("status %d, want %d: %.600s", r.status, status, r.body)
	}
	has(r.t, r.body, texts...)
	return r
}

// has checks that text holds each of the parts, and none of those that start with "!".
func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if plain, banned := strings.CutPrefix(part, "!"); strings.Contains(text, plain) == banned {
			t.Errorf("want %s in: %.3000s", part, text)
		}
	}
}

func (d *door) newKey(name string, flags ...string) string {
	return strings.TrimSpace(d.Run(append([]string{"frontdoor", "keys", "create", name}, flags...)...).Exits(0).Stdout)
}

type totals struct {
	Requests, Failed int
	Input            int       `json:"input_tokens"`
	Output           int       `json:"output_tokens"`
	Spent            money.USD `json:"spent_usd"`
	Held             money.USD `json:"held_usd"`
}

func usage(p *clitest.Project) totals {
	var report struct{ Total totals }
	p.Run("usage").Exits(0).JSON(&report)
	return report.Total
}

func (d *door) awaitUsage(requests int) (total totals) {
	clitest.Eventually(d.t, "usage is stored", func() bool { total = usage(d.Project); return total.Requests >= requests })
	return total
}

func lastBody(s *modelserver.Server) string {
	all := s.Requests()
	return string(all[len(all)-1].Body)
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
