package harness

import (
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Controls bound what the agent may do. With the zero value it can read, and
// change files under Dir. It has no network, and runs commands only inside the
// CLI's own sandbox.
type Controls struct {
	// TextOnly offers the model no tools at all, and runs the CLI in an empty directory.
	TextOnly bool `json:"text_only,omitempty"`
	// Deny beats every other control.
	Deny Denials `json:"deny,omitzero"`
	// Allow approves tools in advance, such as Bash(go test *).
	Allow []Rule `json:"allow,omitempty"`
	// SystemMode is where System goes. Zero means the runner's own way, which
	// [Capabilities] names.
	SystemMode SystemMode `json:"system_prompt_mode,omitempty"`
	// Sandbox is what the agent may write. Zero means [WorkspaceWrite].
	Sandbox Sandbox `json:"sandbox,omitempty"`
	// Network lets the agent's tools reach the network.
	Network bool `json:"network,omitempty"`
	// NativeSubagents is "deny", which asks for [SubagentSpawn], or zero.
	NativeSubagents string `json:"native_subagents,omitempty"`
	// AddDirs are the absolute paths of more directories to treat like Dir.
	AddDirs []string    `json:"add_dirs,omitempty"`
	Codex   CodexConfig `json:"codex_config,omitzero"`
	// MaxSpend stops the run once the CLI's estimate passes it. The CLI looks
	// only between model calls, so this is a brake and not a cap. Zero means none.
	MaxSpend money.USD `json:"max_spend,omitempty"`
}

// Denies reports whether any of the controls asks for g.
func (c Controls) Denies(g Guarantee) bool {
	return c.TextOnly || slices.Contains(c.Deny.Guarantees, g) || g == SubagentSpawn && c.NativeSubagents != ""
}

// Denials is a parsed denial list.
type Denials struct {
	// Guarantees are what the list's well-known tool names stand for. Each
	// runner delivers them in its own way.
	Guarantees []Guarantee `json:"guarantees,omitempty"`
	// Rules are the scoped rules and the unknown names. They can only be passed
	// on as written, to a runner that has [ParamDenyRules].
	Rules []Rule `json:"rules,omitempty"`
}

// Guarantee names something that the agent cannot do, with any tool.
type Guarantee string

// The guarantees.
const (
	FilesystemWrite Guarantee = "filesystem-write"
	ShellExec       Guarantee = "shell-exec"
	SubagentSpawn   Guarantee = "subagent-spawn"
)

// Rule names a tool, or only those of its calls that match Filter.
type Rule struct {
	Tool   string `json:"tool"`
	Filter string `json:"filter,omitempty"`
}

// String returns the rule as it is written, such as Bash(git push *).
func (r Rule) String() string {
	if r.Filter == "" {
		return r.Tool
	}
	return r.Tool + "(" + r.Filter + ")"
}

// SystemMode is where a request's system text goes.
type SystemMode string

// The system modes.
const (
	Replace SystemMode = "replace" // In place of the CLI's own instructions.
	Append  SystemMode = "append"  // After them.
	// Prepend puts it at the head of the prompt. A request cannot ask for it.
	Prepend SystemMode = "prepend"
)

// Sandbox is what the agent may write.
type Sandbox string

// The sandboxes.
const (
	ReadOnly       Sandbox = "read-only"
	WorkspaceWrite Sandbox = "workspace-write"
	// FullAccess runs commands with all the user's rights. Nothing then keeps
	// them off the network, so a request must also set Network.
	FullAccess Sandbox = "danger-full-access"
)

// CodexConfig is the closed set of Codex settings that a request may change.
type CodexConfig struct {
	// Inherit is how much of the environment commands see: "none" or "core".
	Inherit string `json:"shell_environment_policy.inherit,omitempty"`
	// Approval is "never", which is also the default.
	Approval string `json:"approval_policy,omitempty"`
}

// ControlID names a control that a runner gives to its CLI. The values are a stored format.
type ControlID string

// The controls.
const (
	AllowedTools         ControlID = "allowed-tools"
	DisallowedTools      ControlID = "disallowed-tools"
	NoSessionPersistence ControlID = "no-session-persistence"
	TextOnlyMode         ControlID = "text-only-mode"
	SandboxMode          ControlID = "sandbox-mode"
	NetworkEnable        ControlID = "network-enable"
	NetworkDisable       ControlID = "network-disable"
	SkipGitRepoCheck     ControlID = "skip-git-repo-check"
	NativeSubagentsDeny  ControlID = "native-subagents-deny"
	SpendCeiling         ControlID = "spend-ceiling"
)
