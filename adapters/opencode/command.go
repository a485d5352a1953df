package opencode

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

type object = codingcli.Object

// own names our agent and our provider. An agent's rules beat the global ones,
// and the user's config has none for this agent.
const own = "llm-kit"

func (r *Runner) plan(req harness.Request, scratch *codingcli.Scratch) (*codingcli.Invocation, error) {
	if req.Sandbox != harness.FullAccess || codingcli.TextOnly(req.Controls) {
		if err := refusePlugins(req.Dir, r.program.Env.Home()); err != nil {
			return nil, err
		}
	}
	in := &codingcli.Invocation{
		// Without a title, OpenCode asks the model for one.
		Args:  []string{"run", "--pure", "--format=json", "--agent=" + own, "--title=" + own},
		Env:   r.env(req),
		Stdin: codingcli.JoinPrompt(req),
	}
	config := object{
		"agent":    object{own: object{"mode": "primary", "permission": permit(in, req)}},
		"share":    "disabled",
		"snapshot": false,
		// These would run the project's own programs after an edit.
		"formatter": false,
		"lsp":       false,
	}
	if !req.TextOnly {
		// It is otherwise lost with the project's config.
		config["instructions"] = []string{filepath.Join(req.Dir, "AGENTS.md")}
	}
	model := req.Model
	if req.Upstream != nil {
		model = own + "/" + model
		// The key goes in a file, since commands inherit all of OpenCode's environment.
		in.Env = in.Env.With("OPENCODE_CONFIG=" + scratch.File("provider.json", encode(provider(req))))
	}
	in.Flag("--dir", req.Dir)
	in.Flag("--model", model)
	in.Flag("--variant", req.Effort)
	in.Env = in.Env.With("OPENCODE_CONFIG_CONTENT=" + string(encode(config)))
	return in, nil
}

// encode writes a config in which all text stays text. OpenCode expands
// {env:NAME} and {file:PATH} before it parses, so it misses an escaped brace.
func encode(config object) []byte {
	data, _ := json.Marshal(config) // It holds only strings, booleans and fixed JSON.
	return []byte(strings.NewReplacer("{env:", `\u007benv:`, "{file:", `\u007bfile:`).Replace(string(data)))
}

// permissions is a struct and not a map because the last rule to match wins.
// What is left out falls to All. That includes subagents, which do not inherit
// these rules and would get a shell.
type permissions struct {
	All       string          `json:"*"`
	Read      json.RawMessage `json:"read,omitempty"`
	Glob      string          `json:"glob,omitempty"`
	Grep      string          `json:"grep,omitempty"`
	List      string          `json:"list,omitempty"`
	Todo      string          `json:"todowrite,omitempty"`
	Edit      json.RawMessage `json:"edit,omitempty"`
	Bash      string          `json:"bash,omitempty"`
	External  string          `json:"external_directory,omitempty"`
	WebFetch  string          `json:"webfetch,omitempty"`
	WebSearch string          `json:"websearch,omitempty"`
}

func permit(in *codingcli.Invocation, req harness.Request) permissions {
	const allow = "allow"
	p := permissions{All: "deny"}
	in.Apply(harness.NativeSubagentsDeny)
	if req.TextOnly {
		in.Apply(harness.TextOnlyMode)
		return p
	}
	in.Apply(harness.SandboxMode)
	hiding := hidingRules(req)
	p.Read = json.RawMessage(`{"*":"allow","*.env":"deny","*.env.*":"deny","*.env.example":"allow"` + hiding + `}`)
	p.Glob, p.List, p.Todo = allow, allow, allow
	if hiding == "" { // The rules for grep see what is sought, and not where.
		p.Grep = allow
	}

	noWrites := req.Denies(harness.FilesystemWrite)
	if !noWrites && req.Sandbox != harness.ReadOnly {
		// Git runs what its hooks and config name, and OpenCode its plugins.
		p.Edit = json.RawMessage(`{"*":"allow",".git":"deny",".git/*":"deny","*/.git":"deny","*/.git/*":"deny",` +
			`"*.opencode/*":"deny","*opencode.json":"deny","*opencode.jsonc":"deny"` + hiding + `}`)
	}
	if noWrites || req.Denies(harness.ShellExec) {
		in.Apply(harness.DisallowedTools)
	} else if req.Sandbox == harness.FullAccess {
		p.Bash, p.External = allow, allow
	}
	if req.Network {
		p.WebFetch, p.WebSearch = allow, allow
		in.Apply(harness.NetworkEnable)
	} else {
		in.Apply(harness.NetworkDisable)
	}
	return p
}

// hidingRules returns more members for an object of rules, which deny the hidden paths
// in the agent's reach. OpenCode matches paths from the repository's root, which may lie
// above Dir, and keeps its tools inside that.
func hidingRules(req harness.Request) (members string) {
	root := codingcli.ProjectRoot(req.Dir)
	for _, path := range req.Hidden {
		if rel, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rel) {
			for _, pattern := range []string{"*" + rel, "*" + rel + "/*"} {
				quoted, _ := json.Marshal(filepath.ToSlash(pattern)) // A string always encodes.
				members += "," + string(quoted) + `:"deny"`
			}
		}
	}
	return members
}

func provider(req harness.Request) object {
	model := object{}
	if req.Effort != "" {
		model["variants"] = object{req.Effort: object{"reasoningEffort": req.Effort}}
	}
	return object{"provider": object{own: object{
		"npm":     "@ai-sdk/openai-compatible",
		"models":  object{req.Model: model},
		"options": object{"baseURL": codingcli.OpenAIBase(req.Upstream), "apiKey": req.Upstream.Key},
	}}}
}

func (r *Runner) env(req harness.Request) codingcli.Env {
	env := r.program.Env.WithoutSecrets(keysOf(req.Model)...)
	if req.Upstream != nil {
		env = r.program.Env.WithoutSecrets().With("OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1")
	}
	return env.With(req.Env...).With(
		"OPENCODE_DISABLE_PROJECT_CONFIG=1", // It would override a denial.
		"OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	)
}

// keysOf returns the prefixes of the variables that hold the key for a model's provider.
func keysOf(model string) []string {
	provider, _, _ := strings.Cut(model, "/")
	family, _, _ := strings.Cut(provider, "-")
	switch family {
	case "amazon":
		return []string{"AWS_"}
	case "google":
		return []string{"GOOGLE_", "GEMINI_"}
	case "huggingface":
		return []string{"HF_"}
	case "moonshotai", "togetherai":
		family = strings.TrimSuffix(family, "ai")
	case "zai", "zhipuai":
		return []string{"ZHIPU_", "ZAI_"}
	case "vercel":
		return []string{"AI_GATEWAY_"}
	}
	return []string{strings.ToUpper(family) + "_"}
}
