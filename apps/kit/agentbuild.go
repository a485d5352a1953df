package kit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/builtin"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// Options is what a program adds to a [Config]. All of it is optional.
type Options struct {
	// Plugins are those that the config may pick, beside the builtins, whose
	// names they can take over. One that it does not pick is not loaded, and a
	// config that is silent on plugins is refused.
	Plugins []agent.Plugin
	// Tools are offered whatever plugins the config picks.
	Tools []agent.Tool
	// Store keeps sessions. Without one they are in memory.
	Store store.Store
	// Recent is as in [agent.Config].
	Recent *agent.Recent
	// MCP connects the config's mcp_servers.
	MCP     toolserver.Connector
	OnEvent func(context.Context, agent.Event)

	// Model answers in place of the config's models, as a scripted one does in a test.
	Model llm.Model
	// Price is what Model costs, which a config with a budget needs.
	Price *budget.Price
	// Backends and Router are for a program that has them already. Otherwise
	// they are made from the user's files.
	Backends *Backends
	Router   *route.Router
	Consent  route.Consent
}

// ValidateConfig returns the error that [Build] would, short of starting or
// dialling an MCP server. Keys are looked for only when a model is called.
func ValidateConfig(ctx context.Context, cfg Config, opts Options) error {
	_, err := cfg.assemble(ctx, opts)
	return err
}

// Build returns the agent that cfg describes, which the caller must Close. It
// connects the MCP servers, and so starts their commands: ctx bounds only that.
func Build(ctx context.Context, cfg Config, opts Options) (*agent.Agent, error) {
	whole, err := cfg.assemble(ctx, opts)
	if err != nil {
		return nil, err
	}
	servers, err := agent.Connect(ctx, opts.MCP, cfg.MCPServers...)
	if err != nil {
		return nil, err
	}
	whole.Plugins = append(whole.Plugins, servers.Plugins()...)
	a, err := agent.New(whole)
	if err != nil {
		return nil, errors.Join(err, servers.Close())
	}
	return a, nil
}

// assemble returns the agent's config less its MCP servers, checked as it will
// be with them.
func (c Config) assemble(ctx context.Context, opts Options) (agent.Config, error) {
	whole := agent.Config{
		Model: opts.Model, Price: opts.Price, Consent: opts.Consent, System: c.System,
		Request: llm.Request{MaxTokens: c.MaxTokens, Temperature: c.Temperature, Effort: c.Effort},
		Tools:   opts.Tools, Allow: c.Allow, Deny: c.Deny, Approve: c.Approve,
		MaxDepth: c.MaxDepth, MaxParallel: c.MaxParallel, MaxResultBytes: c.MaxResultBytes,
		CallTimeout: c.CallTimeout, ToolTimeout: c.ToolTimeout, Compaction: c.Compaction,
		Budget: c.Budget, Store: opts.Store, Recent: opts.Recent, OnEvent: opts.OnEvent, Remedy: limitRemedy,
	}
	if c.LogEvents && whole.OnEvent == nil {
		whole.OnEvent = agent.LogEvents(slog.Default())
	}
	var modelErr, pluginErr error
	if opts.Model == nil {
		modelErr = c.route(ctx, opts, &whole)
	}
	whole.Plugins, pluginErr = c.pick(slices.Concat(opts.Plugins, builtin.All()))
	if err := errors.Join(modelErr, pluginErr); err != nil {
		return whole, err
	}

	trial := whole
	trial.Plugins = slices.Clone(whole.Plugins)
	for _, server := range c.MCPServers {
		if err := server.Check(); err != nil {
			return whole, err
		}
		if opts.MCP == nil {
			return whole, c.at("mcp_servers", server.Name, errors.New("this program cannot reach MCP servers: it must pass a connector as Options.MCP"))
		}
		trial.Plugins = append(trial.Plugins, agent.Unconnected(server))
	}
	_, err := agent.New(trial)
	if unknown, ok := errors.AsType[*agent.UnknownToolError](err); ok {
		err = c.at(unknown.List, unknown.Name, unknown)
	}
	return whole, errors.Join(err, c.undecided(opts.Plugins))
}

// undecided refuses to guess about a program's plugins. Left out, the agent would answer
// without its tools, and loaded, it might have some that the config was meant to withhold.
func (c Config) undecided(offered []agent.Plugin) error {
	if c.Plugins != nil || len(offered) == 0 {
		return nil
	}
	return fmt.Errorf("the config does not say which of this program's plugins to load: write plugins: [%s] in %s, or plugins: [] for none",
		strings.Join(pluginNames(offered), ", "), cmp.Or(c.Path, ConfigFile))
}

func pluginNames(plugins []agent.Plugin) []string {
	names := make([]string, len(plugins))
	for i, p := range plugins {
		names[i] = p.Name()
	}
	return names
}

// route gives whole the call path and the entries of the config's models.
func (c Config) route(ctx context.Context, opts Options, whole *agent.Config) (err error) {
	backends := opts.Backends
	if backends == nil {
		if c.Env.Dir == "" {
			if c.Env, err = SystemEnv(); err != nil {
				return err
			}
		}
		backends = &Backends{Keys: Keys{Env: c.Env, Redactor: redact.New()}}
		if backends.Registry, err = LoadRegistry(c.Env); err != nil {
			return err
		}
	}
	for _, id := range c.Models {
		if _, err := backends.Registry.Lookup(id); err != nil {
			return c.at("model", id, err)
		}
	}
	entries, err := backends.Choose(ctx, c.Models)
	if err != nil {
		return fmt.Errorf("%w\nAn agent's model can also be given as model: in %s", err, ConfigFile)
	}
	for i := range entries {
		switch e := &entries[i]; {
		case c.API != APIResponses || e.Kind == route.KindReplay:
		case e.Dialect == llm.DialectChat || e.Dialect == llm.DialectResponses:
			e.Dialect = llm.DialectResponses
		default:
			return c.at("api", c.API, fmt.Errorf("model %s does not speak the Responses API: leave api.kind out", e.ID))
		}
	}
	whole.Router, whole.Models = opts.Router, entries
	// A program with a router of its own takes the troubles from that, and decides who may see them.
	if opts.Router == nil {
		whole.Router, whole.Remedy = NewRouter(*backends, nil), backends.Keys.agentRemedy
	}
	return nil
}

// pick returns the config's plugins, with their settings applied.
func (c Config) pick(known []agent.Plugin) (picked []agent.Plugin, err error) {
	names := pluginNames(known)
	for _, wanted := range c.Plugins {
		i := slices.Index(names, wanted.Name)
		var fault error
		if i < 0 {
			fault = fmt.Errorf("unknown plugin %q: %s", wanted.Name, spell.Hint(wanted.Name, names))
		} else {
			picked, fault = append(picked, known[i]), configure(known[i], wanted)
		}
		if fault != nil {
			err = errors.Join(err, c.at("plugins", wanted.Name, fault))
		}
	}
	return picked, err
}

func configure(p agent.Plugin, wanted PluginConfig) error {
	if wanted.Settings == nil {
		return nil
	}
	configurable, ok := p.(agent.Configurable)
	if !ok {
		return fmt.Errorf("plugin %s takes no settings", wanted.Name)
	}
	if err := configurable.Configure(wanted.Settings); err != nil {
		return fmt.Errorf("the settings of plugin %s: %w", wanted.Name, err)
	}
	return nil
}
