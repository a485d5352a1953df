// Package claude runs Claude Code.
package claude

import (
	"context"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// maxSchema keeps the schema, which has no flag for a file, within the 128 KiB
// that Linux allows one argument.
const maxSchema = 120 << 10

// Runner is a [harness.Runner].
type Runner struct{ program codingcli.Program }

// New returns a runner for the "claude" on the PATH in env, or for the program
// that LLM_KIT_CLAUDE_EXECUTABLE names there. Pass [os.Environ] as env.
func New(launcher process.Launcher, env []string) *Runner {
	return &Runner{codingcli.Program{Name: "claude", Variable: "LLM_KIT_CLAUDE_EXECUTABLE", Launcher: launcher, Env: slices.Clone(env)}}
}

// Capabilities implements [harness.Runner].
func (*Runner) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		Adapter: "claude-cli",
		Params: []harness.Param{
			harness.ParamEffort, harness.ParamSchema, harness.ParamTextOnly, harness.ParamDenyRules, harness.ParamAllow,
			harness.ParamSystemMode, harness.ParamSandbox, harness.ParamNetwork, harness.ParamAddDirs,
			harness.ParamMaxSpend, harness.ParamUpstream,
		},
		Controls: []harness.Control{
			{ID: harness.AllowedTools, Emits: "--allowed-tools"},
			{ID: harness.DisallowedTools, Emits: "--disallowed-tools"},
			{ID: harness.NoSessionPersistence, Emits: "--no-session-persistence"},
			{ID: harness.TextOnlyMode, Emits: `--tools "" --setting-sources "" --strict-mcp-config --disable-slash-commands`},
			{ID: harness.SandboxMode, Emits: "--permission-mode, and sandbox in --settings"},
			{ID: harness.NetworkEnable, Emits: "--allowed-tools WebFetch,WebSearch, and sandbox.network.allowedDomains"},
			{ID: harness.NetworkDisable, Emits: "--disallowed-tools WebFetch,WebSearch, and sandbox.network.deniedDomains"},
			{ID: harness.NativeSubagentsDeny, Emits: "--disallowed-tools Agent,Task,Workflow,SendMessage,Skill"},
			{ID: harness.SpendCeiling, Emits: "--max-budget-usd"},
		},
		Guarantees: codingcli.Guarantees(),
		SystemMode: harness.Replace,
	}
}

// Check implements [harness.Runner].
func (r *Runner) Check(req harness.Request) error {
	if err := r.Capabilities().Check(req); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, req.Effort):
		// Claude Code would only warn, and go on with its default.
		return harness.Refuse(harness.ParamEffort, "must be low, medium, high, xhigh or max")
	case len(req.Schema) > maxSchema:
		return harness.Refuse(harness.ParamSchema, "is over Claude Code's limit of %d KiB", maxSchema>>10)
	case !req.Network && !codingcli.TextOnly(req.Controls) && names(req.Allow, webTools):
		return harness.Refuse(harness.ParamAllow, "WebFetch and WebSearch need network: true")
	}
	return nil
}

// Run implements [harness.Runner].
func (r *Runner) Run(ctx context.Context, req harness.Request) (*harness.Result, error) {
	if err := r.Check(req); err != nil {
		return nil, err
	}
	s := stream{planOnly: req.PlanOnly}
	result, err := r.program.Run(ctx, req, r.plan, codingcli.Decoder{Event: codingcli.Events(s.read)})
	if err == nil && !s.sandboxed && req.Sandbox != harness.FullAccess {
		result.Applied = slices.DeleteFunc(result.Applied, func(id harness.ControlID) bool { return id == harness.SandboxMode })
	}
	return result, err
}
