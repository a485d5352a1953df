package route

import (
	"cmp"
	"slices"
)

// DisabledReason says why an entry that the user disabled is passed over.
const DisabledReason = "it is disabled in model-overrides.yaml"

// Override is the user's passing word on a model, kept apart from its entry. A
// field that is nil says nothing.
type Override struct {
	Disabled *bool
	// ResetMode is for a quota that is known to be fresh: a halt that an earlier
	// process met is ignored, and the model goes first.
	ResetMode *bool
}

// Overrides holds overrides by coding CLI and by entry id. An entry's own wins,
// field by field.
type Overrides struct {
	Harnesses, Models map[string]Override
}

func (o Overrides) apply(e Entry) Entry {
	own, shared := o.Models[e.ID], o.Harnesses[e.Kind]
	e.Disabled = *cmp.Or(own.Disabled, shared.Disabled, new(bool))
	e.ResetMode = *cmp.Or(own.ResetMode, shared.ResetMode, new(bool))
	return e
}

// WithOverrides returns the registry with o applied to all that it looks up.
func (r *Registry) WithOverrides(o Overrides) *Registry {
	with := *r
	with.overrides, with.entries = o, make([]Entry, len(r.entries))
	for i := range r.entries {
		with.entries[i] = o.apply(r.entries[i])
	}
	return &with
}

// InTurn returns entries in the order in which a call tries them.
func InTurn(entries []Entry) []Entry {
	if !slices.ContainsFunc(entries, func(e Entry) bool { return e.ResetMode }) {
		return entries
	}
	var first, rest []Entry
	for i := range entries {
		if entries[i].ResetMode {
			first = append(first, entries[i])
		} else {
			rest = append(rest, entries[i])
		}
	}
	return append(first, rest...)
}
