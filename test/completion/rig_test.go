// Package completion_test sends requests to the built llm-kit, and the same ones to
// the Python katsoft-llm-kit, whose protocols it speaks. Only the model is scripted.
package completion_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

type object = map[string]any

const acmeKey = "dummy-acme-key-0123456789"

const registry = `version: 1
models:
  free: {base_url: URL, model: small, billing: {mode: unmetered, owner: self}}
  paid: {base_url: URL, model: large, key_env: ACME_KEY, effort_style: top-level, reasoning_effort: medium}
  billed: {base_url: URL, model: large, billing: {mode: provider-reported}}
  ninfer: {base_url: URL, model: small, effort_style: ninfer}
  nested: {base_url: URL, model: small, effort_style: chat_template_kwargs}
  keyless: {base_url: URL, model: small, key_env: UNSET_KEY}
  down: {base_url: "http://127.0.0.1:1/v1", model: small}
`

const models = `version: 1
catalog:
  - {id: free, label: Free, endpoint: free, model: small}
  - {id: paid, label: Paid, endpoint: paid, model: large}
  - {id: narrow, label: Narrow, endpoint: paid, model: acme/other, efforts: [low, high]}
  - {id: billed, label: Billed, endpoint: billed, model: large}
  - {id: ninfer, label: Ninfer, endpoint: ninfer, model: small}
  - {id: nested, label: Nested, endpoint: nested, model: small, request_defaults: {extras: {chat_template_kwargs: {x: 1}}}}
  - {id: capped, label: Capped, endpoint: free, model: small, max_output_tokens: 900, request_defaults: {extras: {max_tokens: 700}}}
  - {id: extras, label: Extras, endpoint: free, model: small, request_defaults: {extras: {max_tokens: 700, top_p: 0.5}}}
  - {id: bad-cap, label: Bad, endpoint: free, model: small, request_defaults: {extras: {max_tokens: lots}}}
  - {id: formatted, label: Formatted, endpoint: free, model: small, request_defaults: {extras: {response_format: {type: json_object}}}}
  - {id: mistyped, label: Mistyped, endpoint: free, model: smal}
  - {id: keyless, label: Keyless, endpoint: keyless, model: small}
  - {id: down, label: Down, endpoint: down, model: small}
  - {id: claude, label: Claude, endpoint: sonnet, model: claude-sonnet-4-6}
  - {id: luna, label: Luna, endpoint: luna, model: gpt-6-luna}
  - {id: writer, label: Writer, endpoint: luna, model: scripted}
  - {id: reader, label: Reader, endpoint: luna, model: scripted, request_defaults: {extras: {sandbox: read-only}}}
  - {id: solo, label: Solo, endpoint: luna, model: scripted, request_defaults: {extras: {native_subagents: deny, codex_config: {shell_environment_policy.inherit: none}}}}
  - {id: unsafe, label: Unsafe, endpoint: luna, model: scripted, request_defaults: {extras: {sandbox: danger-full-access}}}
  - {id: wide, label: Wide, endpoint: luna, model: scripted, request_defaults: {extras: {add_dirs: [/srv]}}}
selections:
  notes.summary: {model: paid, effort: low}
  notes.title: {model: free}
`

// call is one request, and all that surrounds it.
type call struct {
	name string
	// request is the request file. Without one, args describe the call.
	request string
	args    []string
	// files are added to the project. A value "-> X" makes a link to X.
	files map[string]string
	env   []string
	// script is the model. Nil means one that says "Hello."
	script modelserver.Script
	// cli is "CLAUDE" or "CODEX" for a call that runs that program.
	cli string

	// want is the verdict. Before is that of the Python program, where it differs.
	want, before string
	// sent holds fields of the upstream request, and result dotted paths of the output.
	sent, result object
	// says is a part of the error's message.
	says string
}

// v2 returns a request of protocol 2 with these further members.
func v2(members string) string { return `{"protocol": 2, "prompt": "Say hello.", ` + members + `}` }

// v1 is the same for protocol 1.
func v1(members string) string { return `{"protocol": 1, "prompt": "Say hello.", ` + members + `}` }

func reply(r modelserver.Reply) modelserver.Script {
	return func(modelserver.Request) modelserver.Reply {
		r := r
		r.Usage = &modelserver.Usage{Input: 20, CacheRead: 10, Output: 5}
		return r
	}
}

func say(text string) modelserver.Script { return reply(modelserver.Reply{Text: text}) }

// observed is a call as both its ends saw it.
type observed struct {
	clitest.Result
	project *clitest.Project
	// document is the JSON on stdout, or else that on stderr.
	document object
	requests []modelserver.Request
}

// setUp makes a project and a model server for the call.
func (c call) setUp(t *testing.T) (*clitest.Project, *modelserver.Server) {
	t.Helper()
	script := c.script
	if script == nil {
		script = say("Hello.")
	}
	server := modelserver.Start(t, script)
	p := clitest.New(t, "ACME_KEY="+acmeKey, "HTTPS_PROXY="+server.URL, "NO_PROXY=127.0.0.1",
		"LLM_KIT_CLAUDE_EXECUTABLE=absent-claude", "LLM_KIT_CODEX_EXECUTABLE=absent-codex")
	p.Env = append(p.Env, "MODEL_ENDPOINTS_REGISTRY="+p.Write("registry.yaml", strings.ReplaceAll(registry, "URL", server.URL+"/v1")))
	p.Write(".llm-kit/models.yaml", models)
	p.Write("work/old.txt", "old")
	for name, content := range c.files {
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, p.Path(name)))
		} else {
			p.Write(name, content)
		}
	}
	switch c.cli {
	case "CLAUDE":
		p.Env = append(p.Env, "LLM_KIT_CLAUDE_EXECUTABLE="+testenv.Program(t, "LLM_KIT_TEST_CLAUDE", "Claude Code"),
			"ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	case "CODEX":
		variable, err := server.Codex(t.TempDir(), testenv.Program(t, "LLM_KIT_TEST_CODEX", "Codex"))
		must(t, err)
		p.Env = append(p.Env, variable)
	}
	p.Env = append(p.Env, c.env...)
	return p, server
}

func (c call) run(t *testing.T, program string) observed {
	t.Helper()
	p, server := c.setUp(t)
	args := append([]string{"completion", "complete"}, c.args...)
	if c.request != "" {
		args = append(args, "--request-file", "-")
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = p.Dir, p.Env, strings.NewReader(c.request)
	o := observed{Result: p.Launch(cmd).Wait(), project: p, requests: server.Requests()}
	_ = json.Unmarshal([]byte(cmp.Or(o.Stdout, o.Stderr)), &o.document) // Plain text leaves it nil.
	return o
}

func python(t *testing.T) string {
	t.Helper()
	return filepath.Join(filepath.Dir(testenv.Program(t, "LLM_KIT_TEST_PYTHON", "the Python llm-kit")), "llm-kit")
}

// verdict sums a call up: its exit code, its status and what kind of error it had.
func (o observed) verdict() string {
	words := []string{fmt.Sprint(o.Code)}
	for _, path := range []string{"status", "error.kind", "error.code", "error.finish_reason", "run_status", "response.status", "response.error.code"} {
		if word, ok := at(o.document, path).(string); ok {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func (o observed) String() string {
	return fmt.Sprintf("stdout: %.3000s\nstderr: %.3000s", o.Stdout, o.Stderr)
}

// body returns the first request that reached the model.
func (o observed) body() (body object) {
	if len(o.requests) > 0 {
		_ = json.Unmarshal(o.requests[0].Body, &body) // The server has read it.
	}
	return body
}

// at returns the value at a dotted path, or nil.
func at(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		if list, ok := value.([]any); ok && len(step) == 1 && int(step[0]-'0') < len(list) {
			value = list[step[0]-'0']
		} else {
			members, _ := value.(object)
			value = members[step]
		}
	}
	return value
}

func text(value any) string {
	data, _ := json.Marshal(value) // It came from JSON.
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
