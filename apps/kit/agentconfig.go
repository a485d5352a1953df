package kit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/contracts/modeldecl"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// ConfigFile is the agent's config in a project, and ConfigVariable names another.
const (
	ConfigFile     = "llm_config.yaml"
	ConfigVariable = "LLM_CONFIG_PATH"
)

// The values of api.kind.
const (
	APICompletions = "completions"
	APIResponses   = "responses"
)

// Config is an agent as llm_config.yaml describes it. A program may change it, or
// write one of its own, before [Build]. Zero fields mean what they do in [agent.Config].
type Config struct {
	// Env is where models and keys are looked up. Zero means [SystemEnv].
	Env Env
	// Path is the file that was read, if any. Found means that nobody named it.
	Path  string
	Found bool

	// Models are ids in fallback order. With none, the registry's default is used.
	Models []string
	// API is [APIResponses] to reach the models by that dialect.
	API         string
	System      string
	MaxTokens   int
	Temperature *float64
	Effort      string

	// Plugins is nil if the file has no such key.
	Plugins              []PluginConfig
	MCPServers           []toolserver.Server
	Allow, Deny, Approve []string

	MaxDepth, MaxParallel, MaxResultBytes int
	CallTimeout, ToolTimeout              time.Duration
	Compaction                            agent.Compaction
	Budget                                money.USD

	// LogEvents logs each event, unless the program has a subscriber of its own.
	LogEvents bool
	// LogLevel is for the program to apply.
	LogLevel string

	// lines says where names stand in the file, for faults that only Build can see.
	lines map[place]int
}

// PluginConfig picks a plugin by its name.
type PluginConfig struct {
	Name string
	// Settings is a JSON object for an [agent.Configurable], or nil.
	Settings json.RawMessage
}

// place is a name under one of the file's keys.
type place struct{ key, name string }

// at puts the file and line of a name before an error about it.
func (c *Config) at(key, name string, err error) error {
	if line, known := c.lines[place{key, name}]; known {
		return fmt.Errorf("%s:%d: %w", c.Path, line, err)
	}
	return err
}

// LoadConfig is [Env.LoadConfig] in the process's own surroundings.
func LoadConfig(path string) (Config, error) {
	env, err := SystemEnv()
	if err != nil {
		return Config{}, err
	}
	return env.LoadConfig(path)
}

// LoadConfig reads the file at path or, with "", the one that LLM_CONFIG_PATH
// names, or else the project's llm_config.yaml. Only that last may be absent.
func (e Env) LoadConfig(path string) (Config, error) {
	named := cmp.Or(path, e.Get(ConfigVariable))
	c := Config{Env: e, Path: e.Abs(e.Dir, cmp.Or(named, ConfigFile)), Found: named == "", MaxDepth: 3, lines: map[place]int{}}
	file, err := yamlfile.Read(c.Path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && c.Found:
		c.Path, c.Found = "", false
		return c, nil
	case missing && path == "":
		return Config{}, fmt.Errorf("%s names a file that does not exist: %w", ConfigVariable, err)
	case err != nil:
		return Config{}, err
	}
	top := file.Root.Fields(
		"model", "api", "system_prompt", "max_tokens", "temperature", "effort", "budget", "plugins", "mcp_servers", "tools",
		"max_tool_call_depth", "max_parallel_tools", "max_result_bytes", "completion_timeout", "tool_timeout",
		"compactor", "log_events", "log_level")
	c.readModel(top)
	c.readLimits(top)
	c.readTools(top.Get("tools").Fields("allow", "deny", "approve"))
	if top.Get("plugins").Present() {
		c.Plugins = []PluginConfig{}
	}
	for _, item := range top.Get("plugins").Items() {
		c.readPlugin(item)
	}
	for _, node := range top.Get("mcp_servers").Entries() {
		c.MCPServers = append(c.MCPServers, readToolServer(e, filepath.Dir(c.Path), node))
		c.lines[place{"mcp_servers", node.Name}] = node.Line()
	}
	c.Compaction = readCompactor(top.Get("compactor"))
	c.LogEvents = top.Get("log_events").Bool()
	c.LogLevel = top.Get("log_level").OneOf("debug", "info", "warn", "warning", "error", "critical")
	if err := file.Err(); err != nil {
		return Config{}, err
	}
	return c, nil
}

func (c *Config) readModel(top yamlfile.Fields) {
	if model := top.Get("model"); model.Present() {
		var ids []string
		if model.IsList() {
			ids = model.Words()
		} else {
			ids = []string{model.Word()}
		}
		var err error
		c.Models, err = modeldecl.Parse(ids)
		model.Check(err)
		for _, id := range c.Models {
			c.lines[place{"model", id}] = model.Line()
		}
	}
	kind := top.Get("api").Fields("kind").Get("kind")
	c.API = kind.OneOf(APICompletions, APIResponses)
	c.lines[place{"api", c.API}] = kind.Line()
	c.System, c.Effort = top.Get("system_prompt").Word(), top.Get("effort").Word()
	c.MaxTokens, c.Temperature = top.Get("max_tokens").Int(1, maxCount), top.Get("temperature").Float(0, 2)
}

func (c *Config) readLimits(top yamlfile.Fields) {
	if depth := top.Get("max_tool_call_depth"); depth.Present() {
		c.MaxDepth = cmp.Or(depth.Int(0, 10_000), agent.NoRounds)
	}
	c.MaxParallel, c.MaxResultBytes = top.Get("max_parallel_tools").Int(1, 1024), top.Get("max_result_bytes").Int(256, 64<<20)
	c.CallTimeout, c.ToolTimeout = top.Get("completion_timeout").Duration(), top.Get("tool_timeout").Duration()
	if limit := readCap(top.Get("budget")); limit != nil {
		c.Budget = SessionCap(*limit)
	}
}

// SessionCap returns a cap that a user gave as a [Config.Budget], in which zero
// would mean none. A cap of zero allows free calls only.
func SessionCap(limit money.USD) money.USD { return max(limit, 1) }

// CapFor returns the Budget for a session, and whether that is the file's word for a
// new one. Limit is any cap that the user named, and sessions is nil if none is stored.
// The file may lower a stored cap, but not raise it, since it need not be the one that
// the session began with.
func (c Config) CapFor(ctx context.Context, sessions store.Reader, id string, limit *money.USD) (_ money.USD, fresh bool, _ error) {
	if limit != nil {
		return SessionCap(*limit), false, nil
	}
	if sessions != nil {
		if session, err := sessions.Run(ctx, id); !errors.Is(err, store.ErrNoRun) {
			return min(c.Budget, session.Cap), false, err
		}
	}
	return cmp.Or(c.Budget, budget.DefaultCap), true, nil
}

func (c *Config) readTools(f yamlfile.Fields) {
	names := func(key string) (list []string) {
		node := f.Get(key)
		if node.IsList() {
			list = []string{} // An empty allow list is not an absent one.
		}
		for _, item := range node.Items() {
			name := strings.TrimSpace(item.Word())
			if name == "" && !item.IsList() && !item.IsMap() {
				item.Fail("%s is empty", item.Name)
			}
			list, c.lines[place{key, name}] = append(list, name), item.Line()
		}
		return list
	}
	c.Allow, c.Deny, c.Approve = names("allow"), names("deny"), names("approve")
}

func (c *Config) readPlugin(item yamlfile.Node) {
	name, p := item, PluginConfig{}
	if item.IsMap() {
		f := item.Fields("name", "settings", "import")
		if python := f.Get("import"); python.Present() {
			python.Fail("import names a Python module, which cannot be loaded here: " +
				"write the plugin in Go and pass it to kit.Build, or run it as an MCP server under mcp_servers")
			return
		}
		name = f.Get("name")
		if settings := f.Get("settings"); settings.IsMap() {
			p.Settings = settings.JSON()
		} else if settings.Present() {
			settings.Want("a mapping")
		}
	}
	switch p.Name = strings.TrimSpace(name.Word()); {
	case p.Name == "":
		name.Missing("a plugin needs a name")
	case slices.ContainsFunc(c.Plugins, func(other PluginConfig) bool { return other.Name == p.Name }):
		name.Fail("plugin %s is listed twice", p.Name)
	}
	c.Plugins, c.lines[place{"plugins", p.Name}] = append(c.Plugins, p), item.Line()
}

func readCompactor(node yamlfile.Node) agent.Compaction {
	const tokens, window = "tokens", "sliding_window"
	f := node.Fields("kind", "max_turns", "max_tokens", "summarize")
	kind, turns := f.Get("kind").OneOf(tokens, window, "none", "null"), f.Get("max_turns")
	c := agent.Compaction{
		MaxTurns: turns.Int(0, maxCount), MaxTokens: f.Get("max_tokens").Int(256, maxCount), Summarize: f.Get("summarize").Bool(),
	}
	nullKind := node.IsMap() && slices.ContainsFunc(node.Entries(), func(n yamlfile.Node) bool { return n.Name == "kind" && !n.Present() })
	switch {
	case nullKind || kind == "none" || kind == "null":
		return agent.Compaction{MaxTokens: agent.NoTokenLimit}
	case kind == window && !turns.Present():
		c.MaxTurns = 20
	case kind == tokens && turns.Present():
		turns.Fail("max_turns is for the kind %s", window)
	}
	return c
}
