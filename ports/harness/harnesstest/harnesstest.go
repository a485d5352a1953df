// Package harnesstest is the conformance suite for [harness.Runner].
package harnesstest

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// CLI describes an adapter to the suite.
type CLI struct {
	New func(launcher process.Launcher, env []string) harness.Runner
	// Variable is the one that names another build of the program.
	Variable string
	// Model is a name that the runner accepts.
	Model string
	// Answer returns what the program prints when the model says text, which
	// needs no escaping in JSON.
	Answer func(text string) string
}

// Runner checks the promises of the port against played-back output.
func Runner(t *testing.T, cli CLI) {
	t.Helper()
	t.Run("answers", cli.answers)
	t.Run("keeps text and keys to itself", cli.keepsSecrets)
	t.Run("refuses bad requests", cli.refusesBadRequests)
	t.Run("delivers or refuses each control", cli.deliversOrRefuses)
	t.Run("fails", cli.fails)
	t.Run("cannot start", cli.cannotStart)
	t.Run("is cancelled", cli.cancelled)
	t.Run("finds its program", cli.findsProgram)
}

// Failure returns err as an [*llm.Error], and ends the test unless it is one of that kind.
func Failure(t testing.TB, err error, kind llm.ErrorKind) *llm.Error {
	t.Helper()
	e, ok := errors.AsType[*llm.Error](err)
	if !ok || e.Kind != kind {
		t.Fatalf("error = %v, want an *llm.Error of kind %s", err, kind)
	}
	return e
}

// Refusal fails the test unless err is the refusal of param.
func Refusal(t testing.TB, err error, param harness.Param) {
	t.Helper()
	r, ok := errors.AsType[*harness.Refusal](err)
	if !ok || r.Param != param || !Failure(t, err, llm.BadRequest).Unbilled {
		t.Errorf("error = %v, want an unbilled refusal of %s", err, param)
	}
}

func (c CLI) request(t *testing.T) harness.Request {
	t.Helper()
	return harness.Request{Model: c.Model, System: "the system text", Prompt: "the prompt", Dir: t.TempDir()}
}

func (c CLI) answers(t *testing.T) {
	const text = "API Error: 429. You've hit your usage limit. Not logged in."
	tmp := t.TempDir()
	l := &Launcher{Stdout: "a wrapper's banner\n" + c.Answer(text)}
	runner, req := c.New(l, []string{"TMPDIR=" + tmp}), c.request(t)
	result, err := runner.Run(t.Context(), req)
	if err != nil {
		t.Fatalf("an answer that only mentions limits failed: %v", err)
	}
	if r := result.Response; r.Message.Text() != text || r.Finish != llm.FinishStop {
		t.Errorf("answer = %q, finish %q", r.Message.Text(), r.Finish)
	}
	for _, id := range result.Applied {
		if !slices.ContainsFunc(runner.Capabilities().Controls, func(c harness.Control) bool { return c.ID == id }) {
			t.Errorf("applied %s, which is not among its capabilities", id)
		}
	}
	if slices.Contains(result.Applied, harness.NetworkEnable) {
		t.Error("the network is on by default")
	}
	if cmd := l.Commands()[0]; cmd.Dir != req.Dir || cmd.Timeout != harness.DefaultTimeout {
		t.Errorf("ran in %s for up to %v", cmd.Dir, cmd.Timeout)
	}
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("temporary files left: %v, %v", left, err)
	}
}

func (c CLI) keepsSecrets(t *testing.T) {
	l := &Launcher{Stdout: c.Answer("ok")}
	runner := c.New(l, []string{"GOFLAGS=-v", "ACME_KEY=hidden", "GITHUB_TOKEN=hidden", "DB=postgres://me:hidden@db/x"})
	req := c.request(t)
	req.Env = []string{"WANTED_TOKEN=1"}
	if runner.Capabilities().Has(harness.ParamUpstream) {
		req.Upstream = &harness.Upstream{URL: "http://127.0.0.1:1", Key: "the upstream's key"}
	}
	if _, err := runner.Run(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	cmd := l.Commands()[0]
	argv := strings.Join(cmd.Argv, " ")
	for _, text := range []string{req.Prompt, req.System, "the upstream's key", "bypass", "dangerous", "--force", "--auto"} {
		if strings.Contains(argv, text) {
			t.Errorf("%q is in the arguments: %s", text, argv)
		}
	}
	if stdin, err := io.ReadAll(cmd.Stdin); err != nil || !strings.Contains(string(stdin), req.Prompt) {
		t.Errorf("stdin = %q, %v", stdin, err)
	}
	if strings.Contains(strings.Join(cmd.Env, "\n"), "hidden") || !slices.Contains(cmd.Env, "GOFLAGS=-v") || !slices.Contains(cmd.Env, "WANTED_TOKEN=1") {
		t.Errorf("environment = %q", cmd.Env)
	}
}

func (c CLI) refusesBadRequests(t *testing.T) {
	for param, spoil := range map[harness.Param]func(*harness.Request){
		harness.ParamPrompt:          func(r *harness.Request) { r.Prompt = " \n" },
		harness.ParamModel:           func(r *harness.Request) { r.Model = "--help/x" },
		harness.ParamEffort:          func(r *harness.Request) { r.Effort = "low\nhigh" },
		harness.ParamDir:             func(r *harness.Request) { r.Dir = "relative" },
		harness.ParamImages:          func(r *harness.Request) { r.Images = []string{"relative.png"} },
		harness.ParamSchema:          func(r *harness.Request) { r.Schema = []byte("{") },
		harness.ParamTimeout:         func(r *harness.Request) { r.Timeout = -time.Second },
		harness.ParamSandbox:         func(r *harness.Request) { r.Sandbox = harness.FullAccess },
		harness.ParamNativeSubagents: func(r *harness.Request) { r.NativeSubagents = "allow" },
		harness.ParamCodexConfig:     func(r *harness.Request) { r.Codex.Inherit = "all" },
		harness.ParamGuarantees:      func(r *harness.Request) { r.Deny.Guarantees = []harness.Guarantee{"time-travel"} },
		harness.ParamDenyRules:       func(r *harness.Request) { r.Deny.Rules = []harness.Rule{{Filter: "x"}} },
		harness.ParamUpstream:        func(r *harness.Request) { r.Upstream = &harness.Upstream{URL: "http://127.0.0.1:1"} },
	} {
		l, req := &Launcher{}, c.request(t)
		spoil(&req)
		runner := c.New(l, nil)
		Refusal(t, runner.Check(req), param)
		_, err := runner.Run(t.Context(), req)
		Refusal(t, err, param)
		if len(l.Commands()) > 0 {
			t.Errorf("started a program despite a bad %s", param)
		}
	}
}

func (c CLI) deliversOrRefuses(t *testing.T) {
	runner := c.New(&Launcher{}, nil)
	for param, ask := range map[harness.Param]func(*harness.Request){
		harness.ParamEffort:      func(r *harness.Request) { r.Effort = "low" },
		harness.ParamSchema:      func(r *harness.Request) { r.Schema = []byte("{}") },
		harness.ParamImages:      func(r *harness.Request) { r.Images = []string{r.Dir} },
		harness.ParamTextOnly:    func(r *harness.Request) { r.TextOnly = true },
		harness.ParamDenyRules:   func(r *harness.Request) { r.Deny.Rules = []harness.Rule{{Tool: "Bash", Filter: "rm *"}} },
		harness.ParamAllow:       func(r *harness.Request) { r.Allow = []harness.Rule{{Tool: "Read"}} },
		harness.ParamSystemMode:  func(r *harness.Request) { r.SystemMode = harness.Append },
		harness.ParamSandbox:     func(r *harness.Request) { r.Sandbox = harness.ReadOnly },
		harness.ParamAddDirs:     func(r *harness.Request) { r.AddDirs = []string{r.Dir} },
		harness.ParamCodexConfig: func(r *harness.Request) { r.Codex.Inherit = "core" },
		harness.ParamMaxSpend:    func(r *harness.Request) { r.MaxSpend = 1 },
	} {
		req := c.request(t)
		ask(&req)
		if err := runner.Check(req); !runner.Capabilities().Has(param) {
			Refusal(t, err, param)
		} else if err != nil {
			t.Errorf("offers %s, but: %v", param, err)
		}
	}
}

func (c CLI) fails(t *testing.T) {
	whole := strings.TrimSpace(c.Answer("ok"))
	for name, test := range map[string]struct {
		launcher *Launcher
		want     llm.ErrorKind
	}{
		"no output":               {&Launcher{}, llm.Truncated},
		"a blank answer":          {&Launcher{Stdout: c.Answer(" ")}, llm.Empty},
		"half of the last event":  {&Launcher{Stdout: whole[:len(whole)-5]}, llm.Truncated},
		"a broken event":          {&Launcher{Stdout: "{oops\n" + whole}, llm.Malformed},
		"an endless event":        {&Launcher{Stdout: strings.Repeat("x", 65<<20)}, llm.Malformed},
		"an answer, then a crash": {&Launcher{Stdout: whole, ExitCode: 1}, llm.Truncated},
		"a signal":                {&Launcher{Stdout: whole, ExitCode: -1}, llm.Truncated},
		"our deadline":            {&Launcher{Stdout: c.Answer("rate limit"), TimedOut: true}, llm.Timeout},
		"a crash at the start": {
			&Launcher{ExitCode: 2, Stderr: "(node:4711) bad option; sent opensesame to gateway and to https://llm.corp.example/v1"},
			llm.Unreachable,
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := []string{"ACME_KEY=opensesame", "SOME_URL=http://gateway/v1"}
			_, err := c.New(test.launcher, env).Run(t.Context(), c.request(t))
			if Failure(t, err, test.want).Unbilled {
				t.Error("a run that may have called the model is marked unbilled")
			}
			for _, private := range []string{"4711", "opensesame", "gateway", "corp"} {
				if strings.Contains(err.Error(), private) {
					t.Errorf("the error shows %q: %v", private, err)
				}
			}
		})
	}
}

func (c CLI) cannotStart(t *testing.T) {
	runner := c.New(&Launcher{Err: exec.ErrNotFound}, nil)
	_, err := runner.Run(t.Context(), c.request(t))
	if !Failure(t, err, llm.Unreachable).Unbilled {
		t.Error("a run that never started is not marked unbilled")
	}
	if b := runner.Probe(t.Context(), t.TempDir()); b.Class != harness.Unavailable || b.Reason == "" {
		t.Errorf("Probe() = %+v, want unavailable with a reason", b)
	}
	if b := c.New(&Launcher{Stdout: "an unknown report"}, nil).Probe(t.Context(), t.TempDir()); b.Class != harness.Metered {
		t.Errorf("Probe() = %+v, want unverified billing to be metered", b)
	}
}

func (c CLI) cancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l := &Launcher{Stdout: c.Answer("ok"), During: func(process.Command) { cancel() }}
	_, err := c.New(l, nil).Run(ctx, c.request(t))
	if Failure(t, err, llm.Cancelled).Unbilled || !errors.Is(err, context.Canceled) {
		t.Errorf("error = %#v, want one that may be billed and wraps the context's", err)
	}
}

func (c CLI) findsProgram(t *testing.T) {
	for value, good := range map[string]bool{
		"other-build": true, t.TempDir(): true,
		"": false, "./local": false, "bin/local": false,
	} {
		l := &Launcher{Stdout: c.Answer("ok")}
		_, err := c.New(l, []string{c.Variable + "=" + value}).Run(t.Context(), c.request(t))
		if good && (err != nil || l.Commands()[0].Argv[0] != value) {
			t.Errorf("%s=%s: ran %v, %v", c.Variable, value, l.Commands(), err)
		}
		if !good && (len(l.Commands()) > 0 || !strings.Contains(Failure(t, err, llm.Unreachable).Message, c.Variable)) {
			t.Errorf("%s=%s: ran %v, %v", c.Variable, value, l.Commands(), err)
		}
	}
	l := &Launcher{Err: exec.ErrNotFound}
	_, err := c.New(l, []string{c.Variable + "=missing"}).Run(t.Context(), c.request(t))
	if len(l.Commands()) != 1 || !strings.Contains(Failure(t, err, llm.Unreachable).Message, c.Variable) {
		t.Errorf("with a missing program, ran %v, %v", l.Commands(), err)
	}
}
