package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// ErrUnknownModel is the cause of a failed lookup.
var ErrUnknownModel = errors.New("unknown model")

// Registry names the models that can be called. It does not change once made.
type Registry struct {
	// Default is the id that the user chose for calls that name none, if any.
	Default string

	entries []Entry
	byID    map[string]int
	// own counts the user's entries, which come first.
	own       int
	overrides Overrides
}

// NewRegistry returns the user's entries followed by the built-in ones whose
// ids they leave free.
func NewRegistry(user ...Entry) *Registry {
	r := &Registry{byID: map[string]int{}}
	r.add(user)
	r.own = len(r.entries)
	r.add(builtIn())
	for i := range r.entries {
		r.linkTiers(&r.entries[i])
	}
	for i := range r.entries {
		r.linkUpstream(&r.entries[i])
	}
	return r
}

// With returns the registry with a project's entries added, which win over the user's.
func (r *Registry) With(entries ...Entry) *Registry {
	with := NewRegistry(slices.Concat(entries, r.Own())...).WithOverrides(r.overrides)
	with.Default = r.Default
	return with
}

func (r *Registry) add(entries []Entry) {
	for _, e := range entries {
		if _, taken := r.byID[e.ID]; !taken {
			r.byID[e.ID] = len(r.entries)
			r.entries = append(r.entries, e)
		}
	}
}

func (r *Registry) linkTiers(e *Entry) {
	e.tiers = nil
	for i := range r.entries {
		if tier := &r.entries[i]; e.FrontDoor && tier != e && tier.Group != "" && tier.Group == e.Model {
			e.tiers = append(e.tiers, *tier)
		}
	}
}

// linkUpstream leaves an entry with a bad Via unlinked, and it then cannot be opened.
func (r *Registry) linkUpstream(e *Entry) {
	if e.Via == "" {
		return
	}
	upstream, err := r.LookupUpstream(e.Via)
	if err != nil {
		return
	}
	// OpenCode's own spelling has its name for the provider in front.
	if e.Model == "" || strings.HasSuffix(e.Model, "/"+upstream.Model) {
		e.Model = upstream.Model
	}
	upstream.SetModel(e.Model)
	e.upstream = &upstream
}

// LookupUpstream is Lookup for an entry that a coding CLI is to run on.
func (r *Registry) LookupUpstream(id string) (Entry, error) {
	e, err := r.Lookup(id)
	if err == nil && e.Dialect == "" {
		err = fmt.Errorf("a coding CLI runs only on an HTTP service, and %q is none", id)
	}
	return e, err
}

// Own returns the user's entries.
func (r *Registry) Own() []Entry { return slices.Clone(r.entries[:r.own]) }

// Entries returns the entries that have an id of their own.
func (r *Registry) Entries() []Entry { return slices.Clone(r.entries) }

// Lookup returns the entry with this id, or else reads the id as kind/model.
func (r *Registry) Lookup(id string) (Entry, error) {
	if i, ok := r.byID[id]; ok {
		return r.entries[i], nil
	}
	ids := make([]string, len(r.entries))
	for i := range r.entries {
		ids[i] = r.entries[i].ID
	}
	kind, model, split := strings.Cut(id, "/")
	e, known := NewEntry(id, kind, model)
	_, nearID := spell.Nearest(id, ids)
	switch {
	case known && kind == KindCompatible:
		return Entry{}, fmt.Errorf("%w %q: this kind has no address of its own, so give it a registry entry with a base_url", ErrUnknownModel, id)
	case known && model != "":
		return r.overrides.apply(e), nil
	case known:
		return Entry{}, fmt.Errorf("%w %q: name a model of this kind, as %s/MODEL", ErrUnknownModel, id, kind)
	case nearID:
		return Entry{}, fmt.Errorf("%w %q: %s", ErrUnknownModel, id, spell.Hint(id, ids))
	case split:
		return Entry{}, fmt.Errorf("%w %q: there is no kind %q: %s", ErrUnknownModel, id, kind, spell.Hint(kind, Kinds()))
	}
	return Entry{}, fmt.Errorf("%w %q: write KIND/MODEL, or %s", ErrUnknownModel, id, spell.Hint(id, ids))
}

// Resolve looks up each id, in order.
func (r *Registry) Resolve(ids []string) ([]Entry, error) {
	entries := make([]Entry, len(ids))
	for i, id := range ids {
		var err error
		if entries[i], err = r.Lookup(id); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// builtIn returns the ids that work with no registry file. None is a default.
func builtIn() []Entry {
	var entries []Entry
	add := func(id, kind, model string) *Entry {
		e, _ := NewEntry(id, kind, model)
		entries = append(entries, e)
		return &entries[len(entries)-1]
	}
	for _, id := range []string{"haiku", "sonnet", "opus", "fable"} {
		add(id, KindClaude, id)
	}
	add("sol", KindCodex, "gpt-6.1-sol").DefaultEffort = "high"
	add("luna", KindCodex, "gpt-6-luna").DefaultEffort = "high"

	aliases := map[string]string{
		"gpt-mini":    "openai/gpt-4o-mini",
		"qwen":        "qwen/qwen3-32b",
		"gemini-lite": "google/gemini-2.5-flash-lite",
	}
	add("openrouter", "openrouter", aliases["gpt-mini"]).Aliases = aliases
	for _, alias := range []string{"gpt-mini", "qwen", "gemini-lite"} {
		add("or-"+alias, "openrouter", aliases[alias]).Effort = ""
	}
	return entries
}
