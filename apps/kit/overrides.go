package kit

import (
	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// OverridesFile switches models off, or puts them first, without touching the registry.
var OverridesFile = UserFile{"model-overrides.yaml", "LLM_KIT_MODEL_OVERRIDES_FILE"}

// withOverrides applies the user's model-overrides.yaml, if there is one.
func withOverrides(env Env, registry *route.Registry) (*route.Registry, error) {
	file, err := yamlfile.Read(env.Path(OverridesFile))
	if err != nil {
		return registry, env.optional(OverridesFile, err)
	}
	top := file.Root.Fields("schema_version", "harnesses", "models")
	if version := top.Get("schema_version"); file.Root.Present() && version.Word() != "1" {
		version.Missing("the file needs schema_version: 1")
	}
	overrides := route.Overrides{Harnesses: map[string]route.Override{}, Models: map[string]route.Override{}}
	harnesses := top.Get("harnesses").Fields(route.HarnessKinds...)
	for _, kind := range route.HarnessKinds {
		overrides.Harnesses[kind] = readOverride(harnesses.Get(kind))
	}
	for _, node := range top.Get("models").Entries() {
		_, err := registry.Lookup(node.Name)
		node.Check(err)
		overrides.Models[node.Name] = readOverride(node)
	}
	return registry.WithOverrides(overrides), file.Err()
}

func readOverride(node yamlfile.Node) route.Override {
	f := node.Fields("disabled", "reset_mode")
	stated := func(key string) *bool {
		if !f.Get(key).Present() {
			return nil
		}
		return new(f.Get(key).Bool())
	}
	return route.Override{Disabled: stated("disabled"), ResetMode: stated("reset_mode")}
}
