package frontdoor_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/claude"
	"github.com/llm-kit-go/llm-kit/adapters/codex"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/adapters/opencode"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// cliEnv returns the variables with which llm-kit finds a pinned coding CLI.
func cliEnv(t *testing.T, kind string) []string {
	name := strings.ToUpper(kind)
	program := testenv.Program(t, "LLM_KIT_TEST_"+name, kind)
	deadEnd := modelserver.Start(t, modelserver.Say("")).URL
	return []string{"LLM_KIT_" + name + "_EXECUTABLE=" + program, "HTTPS_PROXY=" + deadEnd, "NO_PROXY=127.0.0.1"}
}

// shell runs a command with whichever tool the CLI has for that.
func shell(r modelserver.Request, command string) (reply modelserver.Reply) {
	switch offers := func(tool string) bool { return slices.Contains(r.Tools, tool) }; {
	case offers("Bash"):
		reply = modelserver.CallTool("Bash", object{"command": command})
	case offers("bash"):
		reply = modelserver.CallTool("bash", object{"command": command, "description": "a command"})
	case offers("exec_command"):
		reply = modelserver.CallTool("exec_command", object{"cmd": command})
	case offers("exec"): // Codex's JavaScript tool, translated into a function.
		reply = modelserver.CallTool("exec", object{"input": "text(await tools.exec_command(" + encode(object{"cmd": command}) + "))"})
	case offers("functions.exec"): // The same, as Codex offers it.
		reply.Calls = []modelserver.Call{{Name: "exec", Custom: true, Arguments: "text(await tools.exec_command(" + encode(object{"cmd": command}) + "))"}}
	default:
		return modelserver.Reply{Text: "No shell among " + encode(r.Tools)}
	}
	reply.Reasoning = "A command will do."
	return reply
}

// once runs a command, and answers with its output.
func once(command string) modelserver.Script {
	return func(r modelserver.Request) modelserver.Reply {
		if len(r.Results) > 0 {
			return modelserver.Reply{Text: "It said: " + r.Results[0].Text}
		}
		return shell(r, command)
	}
}

func TestCodingCLIsFinishATask(t *testing.T) {
	runners := map[string]func(env []string) harness.Runner{
		"claude":   func(env []string) harness.Runner { return claude.New(launcher.Launcher{}, env) },
		"codex":    func(env []string) harness.Runner { return codex.New(launcher.Launcher{}, env) },
		"opencode": func(env []string) harness.Runner { return opencode.New(launcher.Launcher{}, env) },
	}
	for _, c := range []struct{ cli, model, upstream string }{
		{"claude", "g", "messages"}, {"claude", "g", "responses"},
		{"codex", "g", "responses"}, {"codex", "g", "messages"},
		{"codex", "gpt-6.1-sol", "chat"}, // For a model that it knows, Codex sends its tools in another shape.
		// For such models both send more fields, each of which a cap must know to be free.
		{"claude", "claude-opus-5-5", "messages"}, {"codex", "gpt-6.1-sol", "responses"},
		{"opencode", "g", "chat"}, {"opencode", "g", "messages"},
	} {
		t.Run(c.cli+" on "+c.upstream, func(t *testing.T) {
			t.Parallel()
			runner := runners[c.cli](testenv.Env(t, cliEnv(t, c.cli)...))
			server := modelserver.Start(t, once("echo $((6*7))-done | tee out.txt"))
			d := start(t, newProject(t, entry("m", c.upstream, server.URL, priced+", routing: {group: "+c.model+"}")))
			work := clitest.New(t)
			result := must(runner.Run(t.Context(), harness.Request{
				Model: c.model, Prompt: "Do the task.", Dir: work.Dir, Controls: harness.Controls{Sandbox: harness.FullAccess, Network: true},
				Upstream: &harness.Upstream{URL: d.url, Key: d.newKey("agent", "--total-cap", "5")},
			}))(t)
			has(t, result.Response.Message.Text(), "It said:", "42-done")
			has(t, work.Read("out.txt"), "42-done")
			if got := d.awaitUsage(2); got.Failed != 0 || got.Spent == 0 || got.Held != 0 {
				t.Errorf("usage %+v", got)
			}
		})
	}
}

const unconfined = "options: {extras: {sandbox: danger-full-access, network: true}}"

func TestAJobRunsACodingCLIOnAnyModelWithoutItsKey(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, once("env >env.txt"))
	p := newProject(t, entry("m", "gemini", server.URL, priced), "coder: {kind: claude, endpoint: m}")
	p.Env = append(p.Env, cliEnv(t, "claude")...)
	p.Write("jobs.yaml", "jobs: [{id: j, prompt: Do the task., models: [coder], directory: ., contract: test -s env.txt, "+unconfined+"}]")
	p.Run("jobs", "run", "jobs.yaml").Exits(0)

	base := strings.Fields(strings.SplitAfter(p.Read("env.txt"), "ANTHROPIC_BASE_URL=")[1])[0]
	has(t, p.Read("env.txt"), "!"+upstreamKey, "!"+server.URL, "!sk-llmkit")
	if r := (&door{t: t, url: base, client: http.DefaultClient}).send("", "/v1/messages", "{}"); r.status != 0 {
		t.Errorf("the attempt's door is still open: %d", r.status)
	}
	has(t, p.Run("usage").Exits(0).Stdout, `"key":"(runs)"`, `"model":"coder"`, `!"spent_usd":0}`)
}

func TestALoopingCodingCLIStopsAtTheRunsCap(t *testing.T) {
	t.Parallel()
	const limit = money.Dollar
	var billed, hangAt atomic.Int64
	server := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		reply := shell(r, "true")
		reply.Usage = &modelserver.Usage{Input: len(r.Body) / 4, Output: r.MaxTokens}
		billed.Add(int64(reply.Usage.Input*1000 + reply.Usage.Output*10_000))
		reply.Hang = int64(r.Number) == hangAt.Load()
		return reply
	})
	p := newProject(t, entry("m", "chat", server.URL, priced), "coder: {kind: codex, endpoint: m}")
	p.Env = append(p.Env, cliEnv(t, "codex")...)
	p.Write("jobs.yaml", "budget: 1\njobs: [{id: j, prompt: Do the task., models: [coder], directory: ., contract: 'true', "+unconfined+"}]")

	hangAt.Store(2)
	runner := p.Start("jobs", "run", "jobs.yaml", "--run-id", "r")
	clitest.Eventually(t, "its second call is in flight", func() bool { return server.Count() >= 2 })
	runner.Crash()
	p.Run("jobs", "resume", "r").Exits(4, "the budget is used up", "llm-kit jobs resume r --budget")

	bill, got, requests := money.USD(billed.Load()), usage(p), server.Requests()
	t.Logf("cap %s: %d calls, billed %s, spent %s, held %s", limit, len(requests), bill, got.Spent, got.Held)
	if bill > got.Spent+got.Held || got.Spent+got.Held > limit || bill < limit*3/4 || got.Held == 0 {
		t.Errorf("billed %s; recorded %+v", bill, got)
	}
	if first, last := requests[0].MaxTokens, requests[len(requests)-1].MaxTokens; last >= first {
		t.Errorf("the output cap went from %d to %d, and was not lowered to what was left", first, last)
	}
}
