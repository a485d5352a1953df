package wire

import (
	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// MCP provides the way to tool servers.
func MCP() fx.Option {
	return fx.Module("mcp", fx.Provide(func(keys kit.Keys) toolserver.Connector {
		return mcp.Connector{Env: keys.Env.Vars, Credential: keys.Resolve}
	}))
}
