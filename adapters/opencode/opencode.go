// Package opencode runs OpenCode.
//
// OpenCode has permission rules and no sandbox. It therefore gets a shell only
// when a request allows one, and that shell has all the user's rights.
package opencode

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

// New returns a runner for the "opencode" on the PATH in env, or for the program
// that LLM_KIT_OPENCODE_EXECUTABLE names there. Pass [os.Environ] as env.
func New(launcher process.Launcher, env []string) *Runner {
	return &Runner{codingcli.Program{Name: "opencode", Variable: "LLM_KIT_OPENCODE_EXECUTABLE", Launcher: launcher, Env: slices.Clone(env)}}
}

// Capabilities implements [harness.Runner].
func (*Runner) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		Adapter: "opencode-cli",
		Params: []harness.Param{
			harness.ParamEffort, harness.ParamTextOnly, harness.ParamSandbox, harness.ParamNetwork, harness.ParamUpstream,
		},
		Controls: []harness.Control{
			{ID: harness.TextOnlyMode, Emits: `permission {"*": "deny"}`},
			{ID: harness.DisallowedTools, Emits: "permission.edit and permission.bash denied"},
			{ID: harness.SandboxMode, Emits: "permission.edit, permission.bash and permission.external_directory"},
			{ID: harness.NetworkEnable, Emits: "permission.webfetch and permission.websearch allowed"},
			{ID: harness.NetworkDisable, Emits: "permission.webfetch, permission.websearch and permission.bash denied"},
			{ID: harness.NativeSubagentsDeny, Emits: "permission.task denied"},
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
	provider, model, _ := strings.Cut(req.Model, "/")
	switch {
	case req.Upstream != nil && req.Model == "":
		return harness.Refuse(harness.ParamModel, "OpenCode needs the upstream's name for the model")
	case req.Upstream == nil && (provider == "" || model == ""):
		// Left to itself, OpenCode may pick a hosted model that the user never chose.
		return harness.Refuse(harness.ParamModel, "OpenCode needs it as provider/model")
	}
	return nil
}

// Run implements [harness.Runner].
func (r *Runner) Run(ctx context.Context, req harness.Request) (*harness.Result, error) {
	if err := r.Check(req); err != nil {
		return nil, err
	}
	return r.program.Run(ctx, req, r.plan, codingcli.Decoder{Event: codingcli.Events(read)})
}

// Probe implements [harness.Runner].
func (r *Runner) Probe(ctx context.Context, dir string) harness.Billing {
	out, err := r.program.Query(ctx, dir, r.program.Env.WithoutSecrets(), "--version")
	switch {
	case err != nil:
		return codingcli.Billing(harness.Unavailable, "%v", err)
	case out.ExitCode != 0:
		return codingcli.Billing(harness.Unavailable, `"opencode --version" exited with status %d`, out.ExitCode)
	}
	return codingcli.Billing(harness.Metered, "billing is unverified: OpenCode does not say how its provider is paid")
}
