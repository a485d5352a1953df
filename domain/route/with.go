package route

import "slices"

// With returns the registry with a project's entries added, which win over the user's.
func (r *Registry) With(entries ...Entry) *Registry {
	with := NewRegistry(slices.Concat(entries, r.Own())...).WithOverrides(r.overrides)
	with.Default = r.Default
	return with
}
