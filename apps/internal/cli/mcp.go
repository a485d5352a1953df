package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

func (a *app) mcp() *cobra.Command {
	var config string
	probe := &cobra.Command{
		Use: "probe NAME", Short: "Connect to a configured MCP server, and list its tools", Args: cobra.ExactArgs(1),
		Long: `Connect to a configured MCP server, and list its tools. It calls none of them,
but it does start a stdio server's command. It asks before it hands a credential
to a server from a file that it merely found.

It exits with 1 if the server cannot be reached, or lacks one of its allowed tools.`,
		Example: "  llm-kit mcp probe docs",
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.configWithServer(config, args[0])
			if err != nil {
				return exit(exitRunner, err)
			}
			server, err := findToolServer(cfg, args[0])
			// To name a server is to agree that it is reached, but not that it gets a key.
			if err == nil && sendsCredential(server) {
				err = a.confirmFound(cmd.Context(), cfg, serverAsks(server))
			}
			if err != nil {
				return err
			}
			ctx, release := stoppable(cmd.Context())
			defer release()
			err = wire.Run(ctx, a.settings, func(connector toolserver.Connector) error { return a.probeToolServer(ctx, connector, server) })
			if ctx.Err() != nil {
				return exit(exitInterrupted, errors.New("interrupted"))
			}
			return orExit(exitFailed, err)
		},
	}
	probe.Flags().StringVar(&config, "config", "", "the agent's `FILE` (default $LLM_CONFIG_PATH, else llm_config.yaml)")
	a.jsonFlag(probe)
	cmd := group("mcp", "Check MCP servers", probe)
	cmd.Example = probe.Example
	return cmd
}

// configWithServer returns the agent's config, or the council's if that is named or alone has the server.
func (a *app) configWithServer(path, server string) (kit.Config, error) {
	env := a.settings.Env
	if path != "" && env.Abs(env.Dir, path) == env.Abs(env.AtCouncilRoot().Dir, kit.CouncilConfig) {
		return env.CouncilTools(path), nil
	}
	cfg, err := env.LoadConfig(path)
	if _, missing := findToolServer(cfg, server); err != nil || missing == nil || path != "" {
		return cfg, err
	}
	councils := env.CouncilTools("")
	if _, missing := findToolServer(councils, server); missing == nil {
		return councils, nil
	}
	return cfg, nil
}

func findToolServer(cfg kit.Config, name string) (toolserver.Server, error) {
	var names []string
	for _, server := range cfg.MCPServers {
		if server.Name == name {
			return server, nil
		}
		names = append(names, server.Name)
	}
	if len(names) == 0 {
		return toolserver.Server{}, fmt.Errorf("no MCP server is configured: add mcp_servers to %s", cmp.Or(cfg.Path, kit.ConfigFile))
	}
	return toolserver.Server{}, fmt.Errorf("unknown MCP server %q: %s", name, spell.Hint(name, names))
}

// probedTool is a tool as probe prints it.
type probedTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Risk        toolserver.Risk `json:"risk"`
	Allowed     bool            `json:"allowed"`
	// ExposedAs is the model's name for an allowed tool.
	ExposedAs string `json:"exposed_as,omitempty"`
}

func (a *app) probeToolServer(ctx context.Context, connector toolserver.Connector, server toolserver.Server) error {
	conn, err := connector.Connect(ctx, server)
	if err != nil {
		return err
	}
	offered, err := conn.Tools(ctx)
	if err = errors.Join(err, conn.Close()); err != nil {
		return err
	}
	tools, rows := []probedTool{}, [][]string{}
	for _, t := range offered {
		tool := probedTool{Name: t.Name, Description: a.settings.Redactor.Known(t.Description), Risk: t.Hints.Risk()}
		allowed := "no"
		if server.Allows(t.Name) {
			tool.Allowed, tool.ExposedAs, allowed = true, server.ExposedName(t.Name), "yes"
		}
		tools, rows = append(tools, tool), append(rows, []string{tool.Name, allowed, string(tool.Risk), tool.Description})
	}
	if err := a.printEither(map[string]any{"server": server.Name, "tools": tools}, []string{"TOOL", "ALLOWED", "RISK", "DESCRIPTION"}, rows); err != nil {
		return err
	}
	if len(server.AllowedTools) == 0 {
		a.notef("No tool is allowed, so a model is offered none of these.")
	}
	_, err = agent.Exposed(server, offered)
	return err
}
