package schema

import (
	"slices"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// A cursor is the state of reading an answer against an outline. It is a value,
// so the search can try several tokens from one place.
type cursor struct {
	container
	phase phase
	value outline // of the next value, at the root or after a key
}

// A container is the innermost open array or object. At the root it is zero.
type container struct {
	outer  *container // Its address also tells this container from all others.
	closer byte
	forms  outline
	length int
	depth  int
}

// A phase is what a cursor has just read.
type phase int

const (
	afterColon phase = iota // or nothing yet
	afterOpener
	afterComma
	afterKey
	afterValue
)

func (c cursor) done() bool { return c.depth == 0 && c.phase == afterValue }

// A member is a key that was read in a container.
type member struct {
	of   *container
	name string
}

// step returns the cursor after t, and whether t can come next.
func (s *search) step(c cursor, t token) (cursor, bool) {
	s.effort -= (1 + t.end - t.start) + len(c.forms)*len(c.forms)
	entry := c.phase == afterOpener || c.phase == afterComma
	switch {
	case t.kind == ',':
		ok := c.phase == afterValue && c.depth > 0
		c.phase = afterComma
		return c, ok
	case t.kind == ':':
		ok := c.phase == afterKey
		c.phase = afterColon
		return c, ok
	case t.isCloser():
		if t.kind != c.closer || c.phase != afterValue && c.phase != afterOpener || !s.complete(c) {
			return c, false
		}
		return cursor{container: *c.outer, phase: afterValue}, true
	case entry && c.closer == '}':
		return s.key(c, t)
	case entry:
		c.length++
		c.forms = c.forms.where(func(n *node) bool { return c.length <= n.maxItems })
		c.value = s.outlines.inside(c.forms, func(n *node) *node { return n.items })
	case c.phase != afterColon:
		return c, false
	}

	jsonType := t.jsonType()
	forms := c.value.where(func(n *node) bool { return n.takes(jsonType) })
	if jsonType == "" || len(forms) == 0 {
		return c, false
	}
	if !t.isOpener() {
		c.phase = afterValue
		return c, true
	}
	inner := container{outer: new(c.container), closer: ']', forms: forms, depth: c.depth + 1}
	if t.kind == '{' {
		inner.closer = '}'
	}
	return cursor{container: inner, phase: afterOpener}, inner.depth <= canon.MaxDepth
}

func (s *search) key(c cursor, t token) (cursor, bool) {
	if t.kind != keyToken && t.kind != stringToken {
		return c, false
	}
	// The last byte is a quote, or the colon of a key whose quote came too late.
	decoded, err := canon.Decode([]byte(s.body[t.start:t.end-1] + `"`))
	name, _ := decoded.(string)
	c.forms = c.forms.where(func(n *node) bool { return n.property(name) == nil || !n.property(name).never })
	m := member{c.outer, name}
	if err != nil || len(c.forms) == 0 || s.members[m] {
		return c, false
	}
	s.members[m], s.trail = true, append(s.trail, m)
	c.value = s.outlines.inside(c.forms, func(n *node) *node { return n.property(name) })
	c.phase = afterKey
	return c, true
}

// complete reports whether c's container has all that some form requires.
func (s *search) complete(c cursor) bool {
	missing := func(name string) bool { return !s.members[member{c.outer, name}] }
	return len(c.forms.where(func(n *node) bool {
		if c.closer == ']' {
			return c.length >= n.minItems
		}
		return !slices.ContainsFunc(n.required, missing)
	})) > 0
}

// forget drops the members that were read since the trail had the given length.
func (s *search) forget(length int) {
	for _, m := range s.trail[length:] {
		delete(s.members, m)
	}
	s.trail = s.trail[:length]
}
