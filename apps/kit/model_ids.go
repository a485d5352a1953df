package kit

import (
	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/contracts/modeldecl"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// readModelIDs reads one model or a list of them, in a file that lies in dir.
func readModelIDs(env Env, registry *route.Registry, dir string, node yamlfile.Node) []string {
	if !node.Present() {
		return nil
	}
	places := []yamlfile.Node{node}
	if node.IsList() {
		places = node.Items()
	}
	ids := make([]string, len(places))
	for i, place := range places {
		if ids[i] = place.Text(); place.Present() && ids[i] == "" && !place.IsBlank() {
			return nil
		}
	}
	ids, err := modeldecl.Parse(ids)
	node.Check(err)
	for i, id := range ids {
		if _, err := registry.Lookup(id); err != nil {
			places[i].Fail("%v", err)
		}
	}
	return env.AnchorModels(registry, dir, ids)
}

// AnchorModels returns ids with the path in each replay/FILE made absolute, so
// that they mean the same from any directory.
func (e Env) AnchorModels(registry *route.Registry, base string, ids []string) []string {
	anchored := make([]string, len(ids))
	for i, id := range ids {
		anchored[i] = id
		if entry, err := registry.Lookup(id); err == nil && entry.Kind == route.KindReplay && id == entry.Kind+"/"+entry.Model {
			anchored[i] = entry.Kind + "/" + e.Abs(base, entry.Model)
		}
	}
	return anchored
}
