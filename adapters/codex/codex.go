// Package codex runs OpenAI's Codex CLI.
package codex

import (
	"context"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// Runner is a [harness.Runner].
type Runner struct{ program codingcli.Program }

// New returns a runner for the "codex" on the PATH in env, or for the program
// that LLM_KIT_CODEX_EXECUTABLE names there. Pass [os.Environ] as env.
func New(launcher process.Launcher, env []string) *Runner {
	return &Runner{codingcli.Program{Name: "codex", Variable: "LLM_KIT_CODEX_EXECUTABLE", Launcher: launcher, Env: slices.Clone(env)}}
}

// Capabilities implements [harness.Runner].
func (*Runner) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		Adapter: "codex-cli",
		Params: []harness.Param{
			harness.ParamEffort, harness.ParamSchema, harness.ParamImages, harness.ParamTextOnly, harness.ParamSandbox,
			harness.ParamNetwork, harness.ParamAddDirs, harness.ParamCodexConfig, harness.ParamUpstream,
		},
		Controls: []harness.Control{
			{ID: harness.SandboxMode, Emits: "default_permissions, or --sandbox for full access"},
			{ID: harness.NetworkEnable, Emits: "permissions.llm-kit.network.enabled=true"},
			{ID: harness.NetworkDisable, Emits: `permissions.llm-kit.network.enabled=false web_search="disabled"`},
			{ID: harness.SkipGitRepoCheck, Emits: "--skip-git-repo-check"},
			{ID: harness.NoSessionPersistence, Emits: "--ephemeral"},
			{ID: harness.TextOnlyMode, Emits: "--sandbox read-only, each tool's feature off, and a model catalogue without tools"},
			{ID: harness.NativeSubagentsDeny, Emits: "agents.enabled=false features.multi_agent=false features.multi_agent_v2=false"},
		},
		Guarantees: codingcli.Guarantees(),
		SystemMode: harness.Prepend,
	}
}

// Check implements [harness.Runner].
func (r *Runner) Check(req harness.Request) error {
	if err := r.Capabilities().Check(req); err != nil {
		return err
	}
	if req.Network && req.Sandbox == harness.ReadOnly && !codingcli.TextOnly(req.Controls) {
		return harness.Refuse(harness.ParamNetwork, "Codex's read-only sandbox has no network")
	}
	return nil
}

// Run implements [harness.Runner].
func (r *Runner) Run(ctx context.Context, req harness.Request) (*harness.Result, error) {
	if err := r.Check(req); err != nil {
		return nil, err
	}
	req.TextOnly = codingcli.TextOnly(req.Controls)
	plan := func(req harness.Request, scratch *codingcli.Scratch) (*codingcli.Invocation, error) {
		return r.plan(ctx, req, scratch)
	}
	s := stream{req: req, env: r.env(req)}
	return r.program.Run(ctx, req, plan, codingcli.Decoder{Event: codingcli.Events(s.read)})
}

// Probe implements [harness.Runner]. The user's config.toml cannot change the
// answer, because runs never load it.
func (r *Runner) Probe(ctx context.Context, dir string) harness.Billing {
	env := r.env(harness.Request{})
	out, err := r.program.Query(ctx, dir, env, "login", "status", "--config="+loginStore)
	if err != nil {
		return codingcli.Billing(harness.Unavailable, "%v", err)
	}
	// The report is never quoted, since it shows part of a stored key.
	report := out.Stdout.Text + out.Stderr.Text
	switch key := env.FirstSet(ownKeys...); {
	// The report ignores these, and a run prefers them to the login.
	case key == "CODEX_API_KEY" && env.FirstSet("CODEX_ACCESS_TOKEN", "OPENAI_ORGANIZATION", "OPENAI_PROJECT") == "":
		return harness.Billing{Class: harness.Metered, Reason: key + " is set", Account: harness.Account{Kind: "openai-responses", KeyEnv: key}}
	case key != "":
		return codingcli.Billing(harness.Metered, "%s is set", key)
	case strings.Contains(report, "Not logged in"):
		return codingcli.Billing(harness.Unavailable, `no login in Codex's auth.json: run "codex login" or set CODEX_API_KEY`)
	case strings.Contains(report, "API key"):
		return codingcli.Billing(harness.Metered, "Codex has a stored API key")
	case out.ExitCode == 0 && strings.Contains(report, "Logged in using ChatGPT"):
		return codingcli.Billing(harness.Subscription, "logged in with ChatGPT")
	}
	return codingcli.Billing(harness.Metered, `billing is unverified: "codex login status" names no ChatGPT login`)
}
