package claude

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

type object = codingcli.Object

var (
	webTools   = []string{"WebFetch", "WebSearch"}
	writeTools = []string{"Write", "Edit", "MultiEdit", "NotebookEdit", "EnterWorktree"}
	shellTools = []string{"Bash", "PowerShell", "Monitor"}
	// A skill can fork an agent, and a message can wake one that has stopped.
	spawnTools = []string{"Agent", "Task", "Workflow", "SendMessage", "Skill"}
)

func (r *Runner) plan(req harness.Request, scratch *codingcli.Scratch) (*codingcli.Invocation, error) {
	// client_composed keeps the prompt as text. Without it Claude Code runs
	// "/context" as a command, and attaches any file that "@path" names.
	message, err := json.Marshal(object{
		"type": "user", "client_composed": true, "message": object{"role": "user", "content": req.Prompt},
	})
	if err != nil {
		return nil, err
	}
	in := &codingcli.Invocation{
		Args: []string{
			"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json",
			"--no-session-persistence", "--strict-mcp-config",
		},
		Env:     r.env(req),
		Stdin:   string(message) + "\n",
		Applied: []harness.ControlID{harness.NoSessionPersistence},
	}
	in.Flag("--model", req.Model)
	in.Flag("--effort", req.Effort)
	in.Flag("--json-schema", string(req.Schema))
	if req.System != "" {
		flag := "--system-prompt-file"
		if req.SystemMode == harness.Append {
			flag = "--append-system-prompt-file"
		}
		in.Flag(flag, scratch.File("system.txt", []byte(req.System)))
	}
	if req.MaxSpend > 0 {
		in.Flag("--max-budget-usd", req.MaxSpend.Decimal())
		in.Apply(harness.SpendCeiling)
	}
	if len(req.Deny.Rules) > 0 {
		in.Flag("--disallowed-tools", spell(req.Deny.Rules)...)
	}
	if codingcli.TextOnly(req.Controls) {
		withoutTools(in, req)
	} else {
		withTools(in, req, scratch)
	}
	return in, nil
}

func withoutTools(in *codingcli.Invocation, req harness.Request) {
	// With no tools, hooks from a settings file would still run.
	in.Args = append(in.Args, "--tools=", "--setting-sources=", "--disable-slash-commands", "--permission-mode=dontAsk")
	in.Env = in.Env.With("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1")
	in.Apply(harness.TextOnlyMode)
	if len(req.Deny.Rules) > 0 {
		in.Apply(harness.DisallowedTools)
	}
}

func withTools(in *codingcli.Invocation, req harness.Request, scratch *codingcli.Scratch) {
	// A project's settings could run hooks, approve tools, or swap the key and
	// the server, and an earlier agent may have written them. The user's own
	// could take a run away from its upstream.
	if req.Upstream == nil {
		in.Args = append(in.Args, "--setting-sources=user")
	} else {
		in.Args = append(in.Args, "--setting-sources=")
	}
	// Naming Dir here brings back its CLAUDE.md, and nothing else of the project's.
	in.Flag("--add-dir", req.Dir)
	in.Flag("--add-dir", req.AddDirs...)
	in.Flag("--settings", scratch.JSON("settings.json", object{
		"sandbox": sandbox(req, in.Env), "permissions": object{"deny": hidingRules(req.Hidden)},
	}))
	in.Env = in.Env.With(
		"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1",
		"CLAUDE_ENV_FILE="+scratch.File("env.sh", unsetScript(ownSecrets(in.Env))),
	)
	in.Apply(harness.SandboxMode)

	mode, allow, deny := "acceptEdits", spell(req.Allow), []string(nil)
	switch req.Sandbox {
	case harness.ReadOnly:
		mode, deny = "dontAsk", slices.Clone(writeTools)
	case harness.FullAccess:
		allow = slices.Concat(allow, shellTools, []string{"Read", "Write", "Edit"})
	case harness.WorkspaceWrite:
	}
	if req.Network {
		// An allow list that narrows the web tools is left narrow.
		if !names(req.Allow, webTools) {
			allow = append(allow, webTools...)
		}
		in.Apply(harness.NetworkEnable)
	} else {
		deny = append(deny, webTools...)
		in.Apply(harness.NetworkDisable)
	}
	if req.Denies(harness.SubagentSpawn) {
		deny = append(deny, spawnTools...)
		in.Apply(harness.NativeSubagentsDeny)
	}
	in.Flag("--permission-mode", mode)
	in.Flag("--allowed-tools", allow...)
	in.Flag("--disallowed-tools", deny...)
	if len(allow) > 0 {
		in.Apply(harness.AllowedTools)
	}
	if len(deny)+len(req.Deny.Rules) > 0 {
		in.Apply(harness.DisallowedTools)
	}
}

// sandbox configures the confinement of commands. Where the system has none,
// Claude Code refuses any command that was not allowed by name.
func sandbox(req harness.Request, env codingcli.Env) object {
	if req.Sandbox == harness.FullAccess {
		return object{"enabled": false}
	}
	network := object{"deniedDomains": []string{"*"}}
	if req.Network {
		network = object{"allowedDomains": []string{"*"}}
	}
	filesystem := object{"denyRead": append([]string{}, req.Hidden...)}
	if req.Sandbox == harness.ReadOnly {
		filesystem["denyWrite"] = append([]string{req.Dir}, req.AddDirs...)
	}
	hidden := []object{}
	for _, name := range ownSecrets(env) {
		hidden = append(hidden, object{"name": name, "mode": "deny"})
	}
	return object{
		"enabled":                  true,
		"autoAllowBashIfSandboxed": true,
		"allowUnsandboxedCommands": false,
		// An allowed command would otherwise run with no confinement at all.
		"failIfUnavailable": req.Sandbox != "" || names(req.Allow, shellTools),
		"network":           network,
		"filesystem":        filesystem,
		"credentials":       object{"envVars": hidden},
	}
}

// hidingRules keep the file tools, which work outside the sandbox, away from paths.
func hidingRules(paths []string) []string {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "[", `\[`, "]", `\]`, "(", `\(`, ")", `\)`)
	rules := []string{}
	for _, path := range paths {
		// With one slash, a pattern would start from the settings file.
		pattern := "/" + literal.Replace(filepath.ToSlash(path))
		rules = append(rules, "Read("+pattern+")", "Edit("+pattern+")")
	}
	return rules
}

// Variables that hold Claude Code's own credentials, by prefix. Those of the
// clouds are its own only when it is told to use one.
var (
	ownKeys   = []string{"ANTHROPIC_", "CLAUDE_CODE_"}
	cloudKeys = []string{"AWS_", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_", "AZURE_"}
)

func (r *Runner) env(req harness.Request) codingcli.Env {
	env := r.program.Env
	switch {
	case req.Upstream != nil:
		env = env.WithoutSecrets().Without(ownKeys...)
	case env.FirstSet(otherProviders...) != "":
		env = env.WithoutSecrets(slices.Concat(ownKeys, cloudKeys)...)
	default:
		env = env.WithoutSecrets(ownKeys...)
	}
	env = env.With(req.Env...).With(
		"CLAUDE_CODE_MAX_RETRIES=0",
		"CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1", // This is a retry too.
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
	)
	if req.Effort != "" {
		env = env.Without("CLAUDE_CODE_EFFORT_LEVEL") // It would beat the flag.
	}
	if req.Upstream != nil {
		env = env.With("ANTHROPIC_BASE_URL="+req.Upstream.URL, "ANTHROPIC_API_KEY="+req.Upstream.Key)
	}
	return env
}

// ownSecrets names the credentials in env that Claude Code needs and its commands do not.
func ownSecrets(env codingcli.Env) []string {
	others := env.Without(slices.Concat(ownKeys, cloudKeys)...).Secrets()
	return slices.DeleteFunc(env.Secrets(), func(name string) bool { return slices.Contains(others, name) })
}

// unsetScript is read by the shell before each command, sandboxed or not.
func unsetScript(names []string) []byte {
	var script []byte
	for _, name := range names {
		script = append(script, "unset '"+strings.ReplaceAll(name, "'", `'\''`)+"'\n"...)
	}
	return script
}

// spell writes rules with the capitals that Claude Code uses. It would accept
// "bash(rm *)" in silence, and match nothing.
func spell(rules []harness.Rule) []string {
	known := slices.Concat(webTools, writeTools, shellTools, spawnTools, []string{"Read", "Glob", "Grep"})
	var written []string
	for _, rule := range rules {
		if i := slices.IndexFunc(known, func(tool string) bool { return strings.EqualFold(tool, rule.Tool) }); i >= 0 {
			rule.Tool = known[i]
		}
		written = append(written, rule.String())
	}
	return written
}

// names reports whether any rule is for one of the tools.
func names(rules []harness.Rule, tools []string) bool {
	return slices.ContainsFunc(rules, func(rule harness.Rule) bool {
		return slices.ContainsFunc(tools, func(tool string) bool { return strings.EqualFold(tool, rule.Tool) })
	})
}
