package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

const (
	// upstreamKey is the variable that carries an upstream's key to Codex.
	upstreamKey = "LLM_KIT_UPSTREAM_KEY"
	// loginStore is the default, spelt out so that a probe, which does read
	// config.toml, looks where a run will.
	loginStore = `cli_auth_credentials_store="file"`
)

// ownKeys are the variables that Codex takes a credential from. It ignores OPENAI_API_KEY.
var ownKeys = []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN"}

// command builds the arguments of "codex exec".
type command struct{ codingcli.Invocation }

// set overrides one setting. JSON's strings, booleans and lists are also TOML's.
func (c *command) set(key string, value any) { c.Flag("--config", key+"="+toml(value)) }

func (c *command) disable(features ...string) {
	for _, feature := range features {
		c.set("features."+feature, false)
	}
}

func toml(value any) string {
	data, _ := json.Marshal(value) // It is given only strings, numbers and booleans.
	return strings.ReplaceAll(string(data), "\x7f", `\u007f`)
}

func (r *Runner) plan(ctx context.Context, req harness.Request, scratch *codingcli.Scratch) (*codingcli.Invocation, error) {
	// The user's config.toml is what makes Codex trust a project's own config.
	// Either could start MCP servers outside the sandbox, or change who is
	// billed, and a rules file could let commands out of it.
	c := &command{codingcli.Invocation{
		Args:    []string{"exec", "--json", "--color=never", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"},
		Env:     r.env(req),
		Stdin:   codingcli.JoinPrompt(req),
		Applied: []harness.ControlID{harness.SkipGitRepoCheck, harness.NoSessionPersistence, harness.SandboxMode},
	}}
	c.Flag("--cd", req.Dir)
	c.Flag("--model", req.Model)
	if req.Effort != "" {
		c.set("model_reasoning_effort", req.Effort)
	}
	if len(req.Schema) > 0 {
		c.Flag("--output-schema", scratch.File("schema.json", req.Schema))
	}
	images, err := copyImages(req.Images, scratch)
	if err != nil {
		return nil, err
	}
	c.Flag("--image", images...)

	c.useProvider(req.Upstream)
	c.set("approval_policy", "never")
	c.set("analytics.enabled", false)
	c.set("check_for_update_on_startup", false)
	// These act outside the sandbox.
	c.disable("apps", "plugins", "hooks", "image_generation", "browser_use", "browser_use_external", "computer_use", "in_app_browser")
	if codingcli.TextOnly(req.Controls) {
		catalogue, err := r.catalogueWithoutTools(ctx, req.Dir, c.Env)
		if err != nil {
			return nil, err
		}
		c.withoutTools(scratch.JSON("models.json", catalogue))
	} else {
		c.withTools(req, scratch)
	}
	c.Args = append(c.Args, "--", "-")
	return &c.Invocation, nil
}

// useProvider declares a provider even for OpenAI itself, because the built-in
// one's retries cannot be changed. With no base URL, Codex picks the address
// that suits the login.
func (c *command) useProvider(upstream *harness.Upstream) {
	provider := `name="OpenAI",requires_openai_auth=true,` +
		`env_http_headers={OpenAI-Organization="OPENAI_ORGANIZATION",OpenAI-Project="OPENAI_PROJECT"}`
	if upstream != nil {
		provider = fmt.Sprintf(`name="llm-kit",base_url=%s,env_key=%q`, toml(codingcli.OpenAIBase(upstream)), upstreamKey)
	}
	c.Flag("--config", loginStore, "model_providers.llm-kit={"+provider+",request_max_retries=0,stream_max_retries=0}")
	c.set("model_provider", "llm-kit")
	c.disable("unbounded_connection_retries")
}

func (c *command) withoutTools(catalogue string) {
	c.Flag("--sandbox", string(harness.ReadOnly))
	c.set("model_catalog_json", catalogue)
	c.set("tools.experimental_request_user_input.enabled", false)
	c.set("project_doc_max_bytes", 0)
	c.withoutSkills()
	c.disable("shell_tool", "unified_exec", "shell_snapshot", "view_image", "code_mode_host", "sleep_tool", "tool_suggest", "skill_search", "goals")
	c.denySubagents()
	c.setNetwork(false)
	c.Apply(harness.TextOnlyMode)
}

func (c *command) withTools(req harness.Request, scratch *codingcli.Scratch) {
	c.confine(req)
	c.Env = c.Env.With("TMPDIR=" + scratch.Dir("tmp"))

	// A login shell reads the user's profile, and so gets back the keys that we removed.
	c.set("allow_login_shell", false)
	c.disable("shell_snapshot")
	c.set("shell_environment_policy.exclude", append([]string{upstreamKey}, ownKeys...))
	if req.Codex.Inherit != "" {
		c.set("shell_environment_policy.inherit", req.Codex.Inherit)
		// With "none" and no profile, no command would be found.
		c.set("shell_environment_policy.set.PATH", c.Env.Get("PATH"))
	}
	if req.Denies(harness.SubagentSpawn) {
		c.denySubagents()
	}
	if c.setNetwork(req.Network); req.Network && req.Upstream != nil {
		c.set("web_search", "disabled") // Only OpenAI runs it, and bills it apart.
	}
}

// confine uses a permission profile, since the modes of --sandbox cannot deny a read.
func (c *command) confine(req harness.Request) {
	if req.Sandbox == harness.FullAccess {
		c.Flag("--sandbox", string(harness.FullAccess))
		return
	}
	// All of /tmp would be writable, and other runs may be working there.
	base, rules := ":read-only", []string{`":slash_tmp"="read"`}
	if req.Sandbox != harness.ReadOnly {
		base = ":workspace"
		c.Flag("--add-dir", req.AddDirs...)
	}
	for _, path := range req.Hidden {
		// A path with these characters is taken for a glob, and a glob matches only files.
		pattern := strings.NewReplacer("[", "[[]", "]", "[]]", "*", "[*]", "?", "[?]").Replace(path)
		if rules = append(rules, toml(pattern)+`="deny"`); pattern != path {
			rules = append(rules, toml(pattern+"/**")+`="deny"`)
		}
	}
	c.Flag("--config", fmt.Sprintf("permissions.llm-kit={extends=%q,filesystem={%s},network={enabled=%t}}", base, strings.Join(rules, ","), req.Network))
	c.set("default_permissions", "llm-kit")
}

// denySubagents needs all three settings: each model goes by a different one.
func (c *command) denySubagents() {
	c.set("agents.enabled", false)
	c.disable("multi_agent", "multi_agent_v2")
	c.Apply(harness.NativeSubagentsDeny)
}

func (c *command) setNetwork(on bool) {
	if on {
		c.Apply(harness.NetworkEnable)
		return
	}
	c.set("web_search", "disabled") // It runs at the provider, beyond the sandbox.
	c.Apply(harness.NetworkDisable)
}

func (r *Runner) env(req harness.Request) codingcli.Env {
	env := r.program.Env.Without("OPENAI_BASE_URL")
	if req.Upstream != nil {
		return env.WithoutSecrets().With(req.Env...).With(upstreamKey + "=" + req.Upstream.Key)
	}
	return env.WithoutSecrets(ownKeys...).With(req.Env...)
}

// catalogueWithoutTools returns Codex's model catalogue, less the tools that
// come with a model and that no setting turns off.
func (r *Runner) catalogueWithoutTools(ctx context.Context, dir string, env codingcli.Env) (any, error) {
	out, err := r.program.Query(ctx, dir, env, "debug", "models", "--bundled")
	if err != nil {
		return nil, err
	}
	var catalogue struct {
		Models []codingcli.Object `json:"models"`
	}
	if err := json.Unmarshal([]byte(out.Stdout.Text), &catalogue); err != nil || len(catalogue.Models) == 0 {
		return nil, fmt.Errorf(`text-only mode needs the catalogue from "codex debug models", which gave none (status %d): %s`, out.ExitCode, out.Stderr.Text)
	}
	for _, model := range catalogue.Models {
		for _, field := range []string{"tool_mode", "multi_agent_version", "apply_patch_tool_type"} {
			delete(model, field)
		}
		if model != nil {
			model["experimental_supported_tools"] = []string{}
			model["supports_search_tool"] = false
			model["node_repl_disabled"] = true
		}
	}
	return catalogue, nil
}
