package completion

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// The keys of codex_config.
const (
	inheritKey  = "shell_environment_policy.inherit"
	approvalKey = "approval_policy"
)

// controlExtras are the extras that a coding CLI reads.
var controlExtras = []string{"sandbox", "network", "add_dirs", "native_subagents", "codex_config"}

// ReadControls splits a request's extras into those that control a coding CLI, and the rest.
func ReadControls(extras map[string]json.RawMessage) (c harness.Controls, rest map[string]json.RawMessage, err error) {
	f := newFields("extras.", extras)
	c, rest = readControls(f), maps.Clone(extras)
	maps.DeleteFunc(rest, func(name string, _ json.RawMessage) bool { return slices.Contains(controlExtras, name) })
	return c, rest, f.err()
}

func readControls(extras fields) harness.Controls {
	codex := readCodexConfig(extras)
	extras = extras.as(KindConfiguration)
	return harness.Controls{
		Codex: codex, Sandbox: harness.Sandbox(extras.name("sandbox")), Network: extras.flag("network"),
		AddDirs: get[[]string](extras, "add_dirs", "a list of paths"), NativeSubagents: extras.name("native_subagents"),
	}
}

// fitHarness makes the task's controls. Whether the CLI can deliver them is for
// its adapter to say.
func (p *plan) fitHarness(t Task) error {
	extras := newFields("extras.", t.Extras)
	c := readControls(extras)
	c.TextOnly = t.Dir == ""
	var allowErr, denyErr error
	c.Allow, allowErr = policy.ParseRules(t.AllowedTools)
	c.Deny, denyErr = policy.ParseDenials(t.DisallowedTools)
	if err := cmp.Or(allowErr, denyErr); err != nil {
		return Refuse(KindProtocol, "%v", err)
	}
	if t.AppendSystem {
		c.SystemMode = harness.Append
	}
	if t.Contract == nil && extras.has("output_schema") {
		extras.fail(KindContract, "extras.output_schema is not read: give the schema in the request")
	}
	p.call.Harness = &harness.Request{Dir: t.Dir, Controls: c}
	// A run that failed may have changed files, or used up an allowance.
	p.call.Retry.Tries = 1

	for name := range t.Extras {
		p.drop(map[string]bool{"extras." + name: !slices.Contains(controlExtras, name)})
	}
	p.call.Request.Messages[0].Parts[0].Text = t.Prefix + t.Prompt
	p.drop(map[string]bool{
		"max_tokens": t.MaxTokens > 0, "temperature": t.Temperature != nil, "max_retries": t.Tries > 0, "client_id": t.ClientID != "",
	})
	return extras.err()
}

// toolsNeeded names a control that means nothing to a CLI without tools, or "".
func toolsNeeded(c harness.Controls) string {
	switch {
	case len(c.Allow) > 0:
		return "allowed_tools"
	case c.Sandbox != "" && c.Sandbox != harness.ReadOnly:
		return "sandbox: " + string(c.Sandbox)
	case c.Network:
		return "network: true"
	case len(c.AddDirs) > 0:
		return "add_dirs"
	case c.Codex.Inherit != "":
		return inheritKey
	}
	return ""
}

func readCodexConfig(parent fields) harness.CodexConfig {
	f := parent.object("codex_config").only(inheritKey, approvalKey)
	oneOf := func(key, what string, allowed ...string) string {
		value := f.text(key)
		if _, given := f.values[key]; given && !f.has(key) {
			f.want(key, "a string")
		} else if given && !slices.Contains(allowed, value) {
			f.as(KindConfiguration).want(key, what)
		}
		return value
	}
	return harness.CodexConfig{Inherit: oneOf(inheritKey, "none or core", "none", "core"), Approval: oneOf(approvalKey, "never", "never")}
}

// allowTools lets a coding CLI work in dir.
func (p *plan) allowTools(dir string) { p.call.Harness.Dir, p.call.Harness.TextOnly = dir, false }
