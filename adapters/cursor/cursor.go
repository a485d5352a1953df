// Package cursor runs Cursor's agent CLI.
//
// It is written from that CLI's documentation and has never been run against
// it, so it offers no guarantee and refuses every denial.
package cursor

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

const ownKey = "CURSOR_API_KEY"

// Runner is a [harness.Runner].
type Runner struct{ program codingcli.Program }

// New returns a runner for the "cursor-agent" on the PATH in env, or for the
// program that LLM_KIT_CURSOR_EXECUTABLE names there. Pass [os.Environ] as env.
func New(launcher process.Launcher, env []string) *Runner {
	// The CLI's other name, "agent", is one that other programs also take.
	return &Runner{codingcli.Program{Name: "cursor-agent", Variable: "LLM_KIT_CURSOR_EXECUTABLE", Launcher: launcher, Env: slices.Clone(env)}}
}

// Capabilities implements [harness.Runner].
func (*Runner) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		Adapter: "cursor-cli",
		Params:  []harness.Param{harness.ParamSandbox, harness.ParamNetwork},
		Controls: []harness.Control{
			{ID: harness.SandboxMode, Emits: "--sandbox, and --mode ask for read-only"},
			{ID: harness.NetworkEnable, Emits: "--sandbox disabled --force"},
		},
		Guarantees: []harness.Guarantee{},
		SystemMode: harness.Prepend,
	}
}

// Check implements [harness.Runner].
func (r *Runner) Check(req harness.Request) error {
	if err := r.Capabilities().Check(req); err != nil {
		return err
	}
	if req.Network && req.Sandbox != harness.FullAccess {
		return harness.Refuse(harness.ParamNetwork, "Cursor has no flag that opens its sandbox to the network; it needs sandbox: %s", harness.FullAccess)
	}
	return nil
}

// Run implements [harness.Runner].
func (r *Runner) Run(ctx context.Context, req harness.Request) (*harness.Result, error) {
	if err := r.Check(req); err != nil {
		return nil, err
	}
	plan := func(placed harness.Request, scratch *codingcli.Scratch) (*codingcli.Invocation, error) {
		if req.Dir == "" {
			denyTools(scratch)
		}
		return r.plan(placed), nil
	}
	return r.program.Run(ctx, req, plan, codingcli.Decoder{Event: codingcli.Events(read), Stderr: diagnose})
}

// denyTools gives the run's empty directory a project file that denies every
// kind of tool. It is the nearest that Cursor has to a text-only mode.
func denyTools(scratch *codingcli.Scratch) {
	dir := filepath.Join(codingcli.WorkDir, ".cursor")
	scratch.Dir(dir)
	scratch.JSON(filepath.Join(dir, "cli.json"), codingcli.Object{"permissions": codingcli.Object{
		"allow": []string{},
		"deny":  []string{"Shell(*)", "Read(**)", "Read(/**)", "Write(**)", "Write(/**)", "WebFetch(*)", "Mcp(*:*)"},
	}})
}

func (r *Runner) plan(req harness.Request) *codingcli.Invocation {
	in := &codingcli.Invocation{
		// Without --trust, a run with no terminal stops to ask.
		Args:    []string{"--print", "--output-format=stream-json", "--trust"},
		Env:     r.program.Env.WithoutSecrets(ownKey).With(req.Env...),
		Stdin:   codingcli.JoinPrompt(req),
		Applied: []harness.ControlID{harness.SandboxMode},
	}
	in.Flag("--workspace", req.Dir)
	in.Flag("--model", req.Model)
	switch req.Sandbox {
	case harness.FullAccess:
		in.Args = append(in.Args, "--sandbox=disabled", "--force")
		in.Apply(harness.NetworkEnable)
	case harness.ReadOnly:
		in.Args = append(in.Args, "--sandbox=enabled", "--mode=ask")
	default:
		in.Args = append(in.Args, "--sandbox=enabled")
	}
	return in
}

// Probe implements [harness.Runner]. A Cursor plan can run on into paid usage,
// and the CLI does not say whether it will, so no login counts as a subscription.
func (r *Runner) Probe(ctx context.Context, dir string) harness.Billing {
	env := r.program.Env.WithoutSecrets(ownKey)
	out, err := r.program.Query(ctx, dir, env, "status", "--format=json")
	if err != nil {
		return codingcli.Billing(harness.Unavailable, "%v", err)
	}
	var status struct {
		LoggedIn bool `json:"isAuthenticated"`
	}
	switch {
	case env.Get(ownKey) != "":
		return codingcli.Billing(harness.Metered, "%s is set", ownKey)
	case json.Unmarshal([]byte(out.Stdout.Text), &status) == nil && !status.LoggedIn:
		return codingcli.Billing(harness.Unavailable, `not logged in: run "cursor-agent login" or set %s`, ownKey)
	}
	return codingcli.Billing(harness.Metered, "billing is unverified: Cursor does not say whether its plan covers a run")
}
