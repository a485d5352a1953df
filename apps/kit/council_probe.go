package kit

import (
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// nearestCouncil returns an empty project if there is no valid one. Validate says why.
func nearestCouncil(env Env, registry *route.Registry) *council.Project {
	p, err := LoadCouncil(env.AtCouncilRoot(), registry)
	if err != nil {
		return &council.Project{}
	}
	return p
}

// CouncilTools returns the MCP servers of the project's council as an agent's
// config, for a probe. It counts as found unless named is the council's file.
func (e Env) CouncilTools(named string) Config {
	cfg := Config{Path: CouncilConfig, Found: named == ""}
	if registry, err := LoadRegistry(e); err == nil {
		for _, s := range nearestCouncil(e, registry).Servers {
			cfg.MCPServers = append(cfg.MCPServers, s.Server)
		}
	}
	return cfg
}

// probed is [Backends.Endpoint] that also knows the providers of the project's council.
// They come last, so that a config which came with a clone cannot stand in for the user's own.
func (b Backends) probed(id string) (route.Entry, error) {
	e, err := b.Endpoint(id)
	if err == nil {
		return e, nil
	}
	provider := nearestCouncil(b.Keys.Env, b.Registry).Providers[id]
	if provider == nil {
		return e, err
	}
	e = council.Candidate{Provider: provider}.Entry()
	if e.ID = id; provider.Diverts() {
		return route.Entry{}, fmt.Errorf("%s would send your credential %s to %s: only a run's network gate can allow that", CouncilConfig, provider.Credential, e.BaseURL)
	}
	return e, nil
}
