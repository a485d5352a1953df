package schema

import (
	"cmp"
	"slices"
)

// An outline is what a schema says of one value's structure, as alternatives.
// It tells Repair early where an answer went wrong. It may allow too much, since
// each repair is validated in the end, but never too little.
type outline []form

// A form is one alternative: nodes that all apply. With none it allows anything.
type form []*node

// maxForms bounds an outline and each of its forms. A larger one allows anything.
const maxForms = 32

func anything() outline { return outline{nil} }

// outlines keeps the outline of each node.
type outlines map[*node]outline

func (known outlines) of(n *node) outline {
	if n == nil {
		return anything()
	}
	o, ok := known[n]
	if ok || n.never {
		return o
	}
	o = anything()
	if n.types != nil || n.properties != nil || n.required != nil || n.additional != nil || n.items != nil {
		o = outline{{n}}
	}
	o = o.and(known.of(n.ref))
	for _, part := range n.allOf {
		o = o.and(known.of(part))
	}
	for _, branches := range [][]*node{n.anyOf, n.oneOf} {
		var either outline
		for _, branch := range branches {
			either = either.or(known.of(branch))
		}
		if branches != nil {
			o = o.and(either)
		}
	}
	known[n] = o
	return o
}

func (o outline) allowsAnything() bool { return len(o) == 1 && o[0] == nil }

func (o outline) or(other outline) outline {
	if o == nil || other.allowsAnything() {
		return other
	}
	if o.allowsAnything() {
		return o
	}
	o = slices.Clip(o)
	for _, f := range other {
		if !slices.ContainsFunc(o, func(g form) bool { return slices.Equal(f, g) }) {
			o = append(o, f)
		}
	}
	if len(o) > maxForms {
		return anything()
	}
	return o
}

func (o outline) and(other outline) outline {
	if o.allowsAnything() {
		return other
	}
	if other.allowsAnything() || len(o)*len(other) > maxForms {
		return o
	}
	var both outline
	for _, f := range o {
		for _, g := range other {
			all := slices.Concat(f, g)
			both = append(both, all[:min(len(all), maxForms)])
		}
	}
	return both
}

// where returns the forms whose every node passes a test.
func (o outline) where(test func(*node) bool) outline {
	fails := func(f form) bool { return slices.ContainsFunc(f, func(n *node) bool { return !test(n) }) }
	if !slices.ContainsFunc(o, fails) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), fails)
}

// inside returns the outline of a member of o's value, given each node's schema for it.
func (known outlines) inside(o outline, member func(*node) *node) outline {
	var either outline
	for _, f := range o {
		all := anything()
		for _, n := range f {
			all = all.and(known.of(member(n)))
		}
		either = either.or(all)
	}
	return either
}

func (n *node) takes(jsonType string) bool {
	return n.types == nil || slices.Contains(n.types, jsonType) ||
		jsonType == "number" && slices.Contains(n.types, "integer")
}

func (n *node) property(name string) *node { return cmp.Or(n.properties[name], n.additional) }
