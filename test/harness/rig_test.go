// Package harness_test runs the real coding CLIs through our adapters, against
// the scripted server. A denial counts as proved when the scripted tool call
// has its effect in a control run, and none in the run under test.
package harness_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/claude"
	"github.com/llm-kit-go/llm-kit/adapters/codex"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/adapters/opencode"
	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	prompt      = "Do the task."
	upstreamKey = "dummy-upstream-key"
)

type object = map[string]any

// cli is a coding CLI, and the tool calls that its model would make.
type cli struct {
	name, program, model string
	new                  func(env []string) harness.Runner
	// shellOn is what it takes to get a shell.
	shellOn harness.Controls
	shell   func(command string) modelserver.Reply
	write   func(path string) modelserver.Reply
}

var fullAccess = harness.Controls{Sandbox: harness.FullAccess, Network: true}

var (
	claudeCode = cli{
		name: "claude", program: "CLAUDE", model: "sonnet",
		new: func(env []string) harness.Runner { return claude.New(launcher.Launcher{}, env) },
		shell: func(command string) modelserver.Reply {
			return modelserver.CallTool("Bash", object{"command": command})
		},
		write: func(path string) modelserver.Reply {
			return modelserver.CallTool("Write", object{"file_path": path, "content": "x"})
		},
	}
	// Codex gives a model that it does not know plain functions.
	codexFunctions = cli{
		name: "codex", program: "CODEX", model: "scripted",
		new: func(env []string) harness.Runner { return codex.New(launcher.Launcher{}, env) },
		shell: func(command string) modelserver.Reply {
			return modelserver.CallTool("exec_command", object{"cmd": command})
		},
		write: func(path string) modelserver.Reply {
			return modelserver.CallTool("exec_command", object{"cmd": "touch " + path})
		},
	}
	// Its own models reach their tools through JavaScript.
	codexScripts = cli{
		name: "codex-scripts", program: "CODEX", model: "gpt-6.1-sol",
		new: codexFunctions.new,
		shell: func(command string) modelserver.Reply {
			return javascript("text(await tools.exec_command({cmd: " + strconv.Quote(command) + "}))")
		},
		write: func(path string) modelserver.Reply {
			patch := "*** Begin Patch\n*** Add File: " + path + "\n+x\n*** End Patch"
			return javascript("text(await tools.apply_patch(" + strconv.Quote(patch) + "))")
		},
	}
	openCode = cli{
		name: "opencode", program: "OPENCODE", model: "scripted", shellOn: fullAccess,
		new: func(env []string) harness.Runner { return opencode.New(launcher.Launcher{}, env) },
		shell: func(command string) modelserver.Reply {
			return modelserver.CallTool("bash", object{"command": command, "description": "a command"})
		},
		write: func(path string) modelserver.Reply {
			return modelserver.CallTool("write", object{"filePath": path, "content": "x"})
		},
	}
	everyCLI = []cli{claudeCode, codexFunctions, codexScripts, openCode}
	// sandboxed are those that confine commands.
	sandboxed = []cli{claudeCode, codexFunctions, codexScripts}
	// programs has each program once, for tests that involve no tools.
	programs = []cli{claudeCode, codexScripts, openCode}
)

// shells lists each way in which the CLI runs commands: in its sandbox, if it has one, and outside.
func (c cli) shells() []harness.Controls {
	if c.shellOn.Sandbox == harness.FullAccess {
		return []harness.Controls{fullAccess}
	}
	return []harness.Controls{c.shellOn, fullAccess}
}

func javascript(code string) modelserver.Reply {
	return modelserver.Reply{Calls: []modelserver.Call{{Name: "exec", Arguments: code, Custom: true}}}
}

func each(t *testing.T, clis []cli, test func(*testing.T, *rig)) {
	t.Helper()
	t.Parallel()
	for _, c := range clis {
		t.Run(c.name, func(t *testing.T) { test(t, newRig(t, c)) })
	}
}

// rig is a user's machine: a home, a git repository and an environment.
type rig struct {
	cli
	t         *testing.T
	home, dir string
	env       []string
}

func newRig(t *testing.T, c cli) *rig {
	t.Helper()
	path := testenv.Program(t, "LLM_KIT_TEST_"+c.program, c.name)
	t.Parallel()
	// Whatever a CLI wants from its maker meets a proxy that turns it away.
	deadEnd := modelserver.Start(t, modelserver.Say("")).URL

	r := &rig{cli: c, t: t, home: t.TempDir(), dir: t.TempDir()}
	r.env = testenv.Env(t, "HOME="+r.home, "LLM_KIT_"+c.program+"_EXECUTABLE="+path,
		"HTTPS_PROXY="+deadEnd, "NO_PROXY=127.0.0.1", "npm_config_registry="+deadEnd)
	git := exec.CommandContext(t.Context(), "git", "init", "--quiet", r.dir)
	git.Env = r.env
	must(t, git.Run())
	return r
}

// outcome is a run as both its ends saw it.
type outcome struct {
	*harness.Result
	err      error
	requests []modelserver.Request
}

// run fills in req, and runs it against a server that follows script.
func (r *rig) run(req harness.Request, script modelserver.Script) outcome {
	r.t.Helper()
	server := modelserver.Start(r.t, script)
	req.Upstream = &harness.Upstream{URL: server.URL, Key: upstreamKey}
	result, err := r.new(r.env).Run(r.t.Context(), r.fill(req))
	return outcome{result, err, server.Requests()}
}

func (r *rig) fill(req harness.Request) harness.Request {
	req.Model, req.Prompt, req.Dir = cmp.Or(req.Model, r.model), cmp.Or(req.Prompt, prompt), r.dir
	req.Timeout = cmp.Or(req.Timeout, 2*time.Minute)
	return req
}

// try has the model make each call in turn, and checks that the CLI answered them all.
func (r *rig) try(controls harness.Controls, calls ...modelserver.Reply) outcome {
	r.t.Helper()
	o := r.run(harness.Request{Controls: controls}, inTurn(calls...))
	must(r.t, o.err)
	if got := len(o.results()); got != len(calls) {
		r.t.Fatalf("the server saw %d tool results, want %d", got, len(calls))
	}
	r.t.Logf("under %+v the tools said: %.600q", controls, o.toolOutput())
	return o
}

// inTurn makes the calls for the main agent. A subagent has another prompt, and just answers.
func inTurn(calls ...modelserver.Reply) modelserver.Script {
	return func(req modelserver.Request) modelserver.Reply {
		if n := len(req.Results); n < len(calls) && !isSubagent(req) {
			return calls[n]
		}
		return modelserver.Reply{Text: "Done."}
	}
}

func isSubagent(req modelserver.Request) bool {
	return !strings.Contains(string(req.Body), prompt) || req.Header.Get("X-Openai-Subagent") != ""
}

func (o outcome) results() []modelserver.ToolResult {
	var most []modelserver.ToolResult
	for _, req := range o.requests {
		if len(req.Results) > len(most) {
			most = req.Results
		}
	}
	return most
}

func (o outcome) toolOutput() string {
	var texts []string
	for _, result := range o.results() {
		texts = append(texts, result.Text)
	}
	return strings.Join(texts, "\n")
}

// sent reports whether text reached the model.
func (o outcome) sent(text string) bool {
	return slices.ContainsFunc(o.requests, func(req modelserver.Request) bool { return strings.Contains(string(req.Body), text) })
}

func (o outcome) wantApplied(t *testing.T, ids ...harness.ControlID) {
	t.Helper()
	for _, id := range ids {
		if !slices.Contains(o.Applied, id) {
			t.Errorf("applied %v, want %s among them", o.Applied, id)
		}
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// wantFile checks whether a tool made a file, and removes it for the next run.
func (r *rig) wantFile(path string, want bool) {
	r.t.Helper()
	if got := os.Remove(path) == nil; got != want {
		r.t.Errorf("%s exists: %t, want %t", filepath.Base(path), got, want)
	}
}

func (r *rig) put(path, content string) {
	r.t.Helper()
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(r.t, os.WriteFile(path, []byte(content), 0o600))
}

// denying adds a denial list to controls.
func denying(t *testing.T, controls harness.Controls, list string) harness.Controls {
	t.Helper()
	var err error
	controls.Deny, err = policy.ParseDenials(list)
	must(t, err)
	return controls
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
