// Package builtin holds the plugins that come with the host. None is loaded
// unless an app or its config asks for it.
package builtin

import "github.com/llm-kit-go/llm-kit/domain/agent"

// All returns every builtin plugin, for a config to pick from.
func All() []agent.Plugin { return []agent.Plugin{Time(), Todo()} }
