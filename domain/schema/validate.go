package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

func fits(root *node, value any) bool {
	w := walker{verdicts: map[visit]bool{}}
	return w.fits(root, value, nil)
}

func faults(root *node, value any) []Fault {
	w := walker{verdicts: map[visit]bool{}}
	if w.fits(root, value, nil) {
		return nil
	}
	w.fits(root, value, &place{})
	slices.SortFunc(w.faults, func(a, b Fault) int {
		return cmp.Or(strings.Compare(a.Pointer, b.Pointer), strings.Compare(a.Keyword, b.Keyword))
	})
	return w.faults
}

// A walker applies nodes to the parts of one value.
type walker struct {
	// verdicts keeps a union of recursive schemas from taking exponential time.
	verdicts map[visit]bool
	faults   []Fault
}

// A visit is a node and what it was applied to: a *place, or a value's identity.
type visit struct {
	node *node
	to   any
}

// A place is a position in the value. Walking without one gives only a verdict,
// which is quicker, and is all that a branch of a union needs.
type place struct {
	parent   *place
	name     string
	children map[string]*place
	failed   []string // keywords
}

func (p *place) child(name string) *place {
	if p == nil {
		return nil
	}
	if p.children == nil {
		p.children = map[string]*place{}
	}
	if p.children[name] == nil {
		p.children[name] = &place{parent: p, name: name}
	}
	return p.children[name]
}

func (p *place) pointer() string {
	if p.parent == nil {
		return ""
	}
	return canon.Child(p.parent.pointer(), p.name)
}

// fits reports whether value satisfies n. Given a place, it records every fault.
func (w *walker) fits(n *node, value any, at *place) bool {
	if !n.shared {
		return w.apply(n, value, at)
	}
	v := visit{n, value}
	switch value.(type) {
	case map[string]any, []any:
		v.to = identity{reflect.TypeOf(value), reflect.ValueOf(value).Pointer()}
	}
	if at != nil {
		v.to = at
	}
	ok, known := w.verdicts[v]
	if !known {
		ok = w.apply(n, value, at)
		w.verdicts[v] = ok
	}
	return ok
}

// identity tells apart the objects and arrays of a value.
type identity struct {
	kind    reflect.Type
	address uintptr
}

// A verdict gathers the results of the checks on one value.
type verdict struct {
	*walker
	at *place
	ok bool
}

// settled reports whether further checks could add nothing.
func (v *verdict) settled() bool { return !v.ok && (v.at == nil || len(v.faults) >= MaxFaults) }

func (v *verdict) require(n *node, value any, at *place) {
	if n != nil && !v.settled() && !v.fits(n, value, at) {
		v.ok = false
	}
}

// fail records a fault. The predicate is worked out only if it is needed.
func (v *verdict) fail(at *place, keyword string, predicate func() string) {
	v.ok = false
	if v.settled() || slices.Contains(at.failed, keyword) {
		return
	}
	at.failed = append(at.failed, keyword)
	pointer, subject := at.pointer(), "The value"
	if pointer != "" {
		subject = fmt.Sprintf("The value at %.200s", pointer)
	}
	v.faults = append(v.faults, Fault{pointer, keyword, subject + " " + predicate() + "."})
}

func says(predicate string) func() string { return func() string { return predicate } }

func (w *walker) apply(n *node, value any, at *place) bool {
	v := verdict{w, at, true}
	if n.never {
		v.fail(at, "false", says("is not allowed"))
	}
	for _, r := range n.rules {
		if !v.settled() && r.check(value) != nil {
			v.fail(at, r.keyword, func() string { return "must " + r.demand + ", but is " + show(value) })
		}
	}
	v.require(n.ref, value, at)
	for _, part := range n.allOf {
		v.require(part, value, at)
	}
	v.union("anyOf", n.anyOf, value)
	v.union("oneOf", n.oneOf, value)
	switch value := value.(type) {
	case map[string]any:
		v.members(n, value)
	case []any:
		for i := 0; n.items != nil && i < len(value) && !v.settled(); i++ {
			if at == nil || !w.fits(n.items, value[i], nil) { // Only a failing item needs a place.
				v.require(n.items, value[i], at.child(strconv.Itoa(i)))
			}
		}
	}
	// Asked earlier, the library might report a fault that is already located.
	if v.ok && n.whole != nil {
		if err := n.whole.check(value); err != nil {
			v.fail(at, n.whole.keyword, func() string { return fmt.Sprintf("does not fit the schema (%.300s)", cause(err)) })
		}
	}
	return v.ok
}

func (v *verdict) union(keyword string, branches []*node, value any) {
	if branches == nil || v.settled() {
		return
	}
	matches := 0
	for _, branch := range branches {
		if v.fits(branch, value, nil) {
			if matches++; keyword == "anyOf" {
				return
			}
		}
	}
	switch {
	case matches == 0:
		v.fail(v.at, keyword, func() string {
			return fmt.Sprintf("must fit one of the schema's %d alternatives, but is %s", len(branches), show(value))
		})
	case matches > 1:
		v.fail(v.at, keyword, says("must fit only one of the schema's alternatives, but fits several"))
	}
}

func (v *verdict) members(n *node, object map[string]any) {
	for _, name := range n.required {
		if _, ok := object[name]; !ok && !v.settled() {
			v.fail(v.at.child(name), "required", says("is required, but is missing"))
		}
	}
	names := maps.Keys(object)
	if v.at != nil {
		names = slices.Values(slices.Sorted(names)) // Which faults make the cut must not vary.
	}
	for name := range names {
		switch declared := n.properties[name]; {
		case v.settled():
			return
		case declared == nil && n.additional != nil && n.additional.never:
			v.fail(v.at.child(name), "additionalProperties", says("is not allowed, since the schema has no such property"))
		default:
			v.require(n.property(name), object[name], v.at.child(name))
		}
	}
}

// cause strips the library's trail of schema paths from an error.
func cause(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first
}

// show returns a value as JSON that is short enough for a message.
func show(v any) string { return showUpTo(v, 80) }

func showUpTo(v any, most int) string {
	// Canonical JSON would escape all but ASCII, which is harder to read and to copy.
	text, err := canon.AppendReadable(nil, v)
	if err != nil {
		return err.Error()
	}
	return canon.Clip(string(text), most, "...")
}
