package harness

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Capabilities is what a runner can be asked for.
type Capabilities struct {
	// Adapter is the runner's name, such as "claude-cli".
	Adapter string `json:"adapter"`
	// Params are the optional parts of a request that it delivers. Without
	// [ParamSchema], a caller asks for JSON in the system text.
	Params     []Param     `json:"params"`
	Controls   []Control   `json:"execution_controls"`
	Guarantees []Guarantee `json:"guarantees"`
	// SystemMode is where system text goes unless the request says otherwise.
	SystemMode SystemMode `json:"system_prompt_mode"`
}

// Control describes a control that [Result.Applied] may list.
type Control struct {
	ID ControlID `json:"id"`
	// Emits is the flag or setting that carries it.
	Emits string `json:"emits"`
}

// Param names a part of a request, as users write it.
type Param string

// The parts that only some runners deliver.
const (
	ParamEffort      Param = "effort"
	ParamSchema      Param = "output_schema"
	ParamImages      Param = "images"
	ParamTextOnly    Param = "text_only"
	ParamDenyRules   Param = "disallowed_tools"
	ParamAllow       Param = "allowed_tools"
	ParamSystemMode  Param = "system_prompt_mode"
	ParamSandbox     Param = "sandbox"
	ParamNetwork     Param = "network"
	ParamAddDirs     Param = "add_dirs"
	ParamCodexConfig Param = "codex_config"
	ParamMaxSpend    Param = "max_spend"
	ParamUpstream    Param = "upstream"
)

// The parts that are never listed in [Capabilities], but that a [Refusal] may name.
const (
	ParamModel           Param = "model"
	ParamPrompt          Param = "prompt"
	ParamDir             Param = "cwd"
	ParamTimeout         Param = "timeout_s"
	ParamEnv             Param = "env"
	ParamGuarantees      Param = "guarantees"
	ParamNativeSubagents Param = "native_subagents"
)

// Refusal is the cause of an error for a request that was turned down before
// anything started.
type Refusal struct {
	Param  Param
	Reason string
}

func (r *Refusal) Error() string { return string(r.Param) + ": " + r.Reason }

// Refuse returns the error with which a runner turns a request down.
func Refuse(param Param, format string, args ...any) error {
	r := &Refusal{Param: param, Reason: fmt.Sprintf(format, args...)}
	return &llm.Error{Kind: llm.BadRequest, Message: r.Error(), Unbilled: true, Err: r}
}

// Has reports whether the runner delivers p.
func (c Capabilities) Has(p Param) bool { return slices.Contains(c.Params, p) }

// Check refuses a request that is malformed, or that asks for more than c
// holds. A runner's own Check starts here.
func (c Capabilities) Check(r Request) error {
	for _, p := range r.params() {
		if !c.Has(p) {
			return Refuse(p, "%s cannot deliver it", c.Adapter)
		}
	}
	for _, g := range r.Deny.Guarantees {
		if !slices.Contains(c.Guarantees, g) {
			return Refuse(ParamGuarantees, "%s cannot deny %s", c.Adapter, g)
		}
	}
	if r.NativeSubagents != "" && !slices.Contains(c.Guarantees, SubagentSpawn) {
		return Refuse(ParamNativeSubagents, "%s cannot deny %s", c.Adapter, SubagentSpawn)
	}
	return r.validate()
}

// params lists the optional parts that r uses.
func (r Request) params() []Param {
	var used []Param
	for p, set := range map[Param]bool{
		ParamEffort:      r.Effort != "",
		ParamSchema:      len(r.Schema) > 0,
		ParamImages:      len(r.Images) > 0,
		ParamTextOnly:    r.TextOnly,
		ParamDenyRules:   len(r.Deny.Rules) > 0,
		ParamAllow:       len(r.Allow) > 0,
		ParamSystemMode:  r.SystemMode != "",
		ParamSandbox:     r.Sandbox != "",
		ParamNetwork:     r.Network,
		ParamAddDirs:     len(r.AddDirs) > 0,
		ParamCodexConfig: r.Codex != CodexConfig{},
		ParamMaxSpend:    r.MaxSpend != 0,
		ParamUpstream:    r.Upstream != nil,
	} {
		if set {
			used = append(used, p)
		}
	}
	slices.Sort(used)
	return used
}

func (r Request) validate() error {
	for _, c := range []struct {
		param Param
		ok    bool
		want  string
	}{
		{ParamPrompt, strings.TrimSpace(r.Prompt) != "", "must not be blank"},
		{ParamModel, isWord(r.Model), "must be one word that does not start with a dash"},
		{ParamEffort, isWord(r.Effort), "must be one word that does not start with a dash"},
		{ParamDir, filepath.IsAbs(r.Dir) || r.Dir == "" && (r.TextOnly || r.Sandbox == ReadOnly), "must be an absolute path"},
		{ParamImages, all(r.Images, filepath.IsAbs), "must be absolute paths"},
		{ParamAddDirs, all(r.AddDirs, filepath.IsAbs), "must be absolute paths"},
		{ParamSchema, len(r.Schema) == 0 || json.Valid(r.Schema), "must be JSON"},
		{ParamTimeout, r.Timeout >= 0, "must not be negative"},
		{ParamMaxSpend, r.MaxSpend >= 0, "must not be negative"},
		{ParamDenyRules, all(r.Deny.Rules, isRule), "each rule must start with a tool's name"},
		{ParamAllow, all(r.Allow, isRule), "each rule must start with a tool's name"},
		{ParamSystemMode, unsetOr(r.SystemMode, Replace, Append), "must be replace or append"},
		{ParamSandbox, unsetOr(r.Sandbox, ReadOnly, WorkspaceWrite, FullAccess), "must be read-only, workspace-write or danger-full-access"},
		{ParamSandbox, r.Sandbox != FullAccess || r.Network, "danger-full-access cannot keep commands off the network, so it needs network: true"},
		{ParamNativeSubagents, unsetOr(r.NativeSubagents, "deny"), "must be deny"},
		{ParamCodexConfig, unsetOr(r.Codex.Inherit, "none", "core"), "shell_environment_policy.inherit must be none or core"},
		{ParamCodexConfig, unsetOr(r.Codex.Approval, "never"), "approval_policy must be never"},
		{ParamUpstream, r.Upstream == nil || r.Upstream.valid(), "needs an http or https URL and a key"},
		{ParamEnv, all(r.Env, func(e string) bool { return strings.Index(e, "=") > 0 }), "each entry must be NAME=value"},
	} {
		if !c.ok {
			return Refuse(c.param, "%s", c.want)
		}
	}
	return nil
}

func (u Upstream) valid() bool {
	parsed, err := url.Parse(u.URL)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != "" && u.Key != ""
}

// isWord reports whether s can follow a flag without being taken for another.
func isWord(s string) bool {
	return !strings.HasPrefix(s, "-") && !strings.ContainsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
}

func isRule(r Rule) bool {
	return r.Tool != "" && isWord(r.Tool) && !strings.ContainsAny(r.Tool, "(),")
}

func all[T any](values []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !ok(v) })
}

func unsetOr[T ~string](value T, allowed ...T) bool {
	return value == "" || slices.Contains(allowed, value)
}
