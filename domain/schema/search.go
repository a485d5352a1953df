package schema

import (
	"bytes"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// A search reads an answer until a token cannot come next, tries each slip that
// could explain that, and reads on from each. Text that reads well is never edited.
type search struct {
	root     *node
	outlines outlines
	// effort is the work left, in about the time that reading a byte takes.
	effort int

	block
	first   int // where the value starts in the block
	members map[member]bool
	trail   []member

	found     *candidate
	ambiguous bool
}

// A candidate is a repair that fits the schema.
type candidate struct {
	text      string
	canonical []byte
	block     block
	edits     []Edit
}

func newSearch(root *node, size int) *search {
	return &search{root: root, outlines: outlines{}, effort: 1<<21 + 32*size, members: map[member]bool{}}
}

// A path is one way of reading the block so far.
type path struct {
	cursor
	edits []Edit // Offsets count bytes in the block.
}

func (p path) with(op string, token byte, offset int) path {
	p.edits = append(slices.Clip(p.edits), Edit{op, string(token), offset})
	return p
}

// A mark is a token and the path that came before it.
type mark struct {
	path
	token
}

func (s *search) in(b block) {
	s.block, s.first = b, 0
	p := path{cursor: cursor{value: s.outlines.of(s.root)}}
	var openers []byte
	for _, t := range []token{{kind: '{'}, {kind: '['}} {
		if _, ok := s.step(p.cursor, t); ok {
			openers = append(openers, t.kind)
		}
	}
	// What comes before the opener is prose, unless it could be part of the value.
	if at := strings.IndexAny(b.body, string(openers)); at > 0 && !allTokens(b.body[:at]) {
		s.first, p.edits = at, []Edit{{"strip", "leading", 0}}
	}
	s.read(p, s.first)
}

func (s *search) over() bool { return s.ambiguous || s.effort < 0 }

// read follows p from pos to the end of the block, or to a token that it must mend.
func (s *search) read(p path, pos int) {
	defer s.forget(len(s.trail))
	var last, beforeLast mark
	for !s.over() && len(p.edits) <= MaxEdits {
		t := tokenAt(s.body, pos)
		s.effort -= t.start - pos
		if p.done() && t.kind == endToken {
			s.judge(p.edits)
			return
		}
		if p.done() && s.isAfterword(pos) {
			s.judge(append(slices.Clip(p.edits), Edit{"strip", "trailing", pos}))
			return
		}
		if s.isMisquotedKey(p.cursor, t) {
			colon := t.end - 2
			if key, ok := s.step(p.cursor, token{keyToken, t.start, colon + 1}); ok {
				p, pos = path{key, p.edits}.with("insert", '"', colon), colon
				continue
			}
		}
		next, ok := s.step(p.cursor, t)
		if !ok {
			s.mend(mark{p, t}, last, beforeLast)
			return
		}
		beforeLast, last = last, mark{p, t}
		p.cursor, pos = next, t.end
	}
}

// isAfterword reports whether what follows the value is prose, and not more data.
func (s *search) isAfterword(pos int) bool {
	rest := s.body[pos:]
	s.effort -= len(rest) / 8
	brackets := "{}"
	if s.body[pos-1] == ']' {
		brackets = "[]"
	}
	t := tokenAt(rest, 0)
	afterComma := t.kind == ','
	for t.kind == ',' || t.isCloser() {
		t = tokenAt(rest, t.end)
	}
	data := t.isOpener() || strings.HasPrefix(rest[t.start:], `"`) || afterComma && t.jsonType() != ""
	return !data && !strings.ContainsAny(rest, brackets)
}

// isMisquotedKey reports whether t is the start of {"key:"value"}.
func (s *search) isMisquotedKey(c cursor, t token) bool {
	return c.closer == '}' && (c.phase == afterOpener || c.phase == afterComma) &&
		t.kind == stringToken && s.body[t.end-2] == ':'
}

// mend tries every slip that would explain why the token at stuck cannot come
// next. Of two slips that give the same value, the first is reported.
func (s *search) mend(stuck, last, beforeLast mark) {
	if stuck.kind == endToken || stuck.kind == junkToken {
		return // Cut off, or not a slip of punctuation.
	}
	// Something may be missing before it, on either side of a comma.
	from, comma, previous := stuck.path, -1, last
	if last.kind == ',' {
		from, comma, previous = last.path, last.start, beforeLast
	}
	s.closeBefore(from, comma, stuck.token)

	// The token itself may be wrong.
	switch {
	case stuck.kind == ',' && stuck.phase == afterKey:
		stuck.phase = afterColon
		s.read(stuck.with("replace", ':', stuck.start), stuck.end)
	case stuck.isOpener():
		other := strings.Trim("{[", string(stuck.kind))[0]
		if p, ok := s.insert(stuck.with("delete", stuck.kind, stuck.start), other, stuck.end); ok {
			s.read(p, stuck.end)
		}
	case stuck.isCloser():
		if comma >= 0 {
			from = from.with("delete", ',', comma)
		}
		if p, ok := s.insert(from, from.closer, stuck.start); ok && stuck.kind != from.closer {
			s.read(p.with("delete", stuck.kind, stuck.start), stuck.end)
		}
		if stuck.phase == afterValue {
			s.read(stuck.with("delete", stuck.kind, stuck.start), stuck.end)
		}
	}

	// A container may have been closed too early.
	if previous.isCloser() && !stuck.isCloser() {
		s.resume(previous.with("delete", previous.kind, previous.start), comma, stuck.token)
	}
}

// closeBefore resumes at t after closing any number of containers. They close
// before the comma that precedes t, if there is one.
func (s *search) closeBefore(p path, comma int, t token) {
	at := t.start
	if comma >= 0 {
		at = comma
	}
	for ok := true; ok && len(p.edits) <= MaxEdits; p, ok = s.insert(p, p.closer, at) {
		s.resume(p, comma, t)
	}
}

// resume reads on from t, with a comma before it exactly if one is due, and
// with any openers that it lacks.
func (s *search) resume(p path, comma int, t token) {
	ok := true
	switch {
	case t.isCloser() && comma >= 0:
		p = p.with("delete", ',', comma)
	case comma >= 0:
		p.cursor, ok = s.step(p.cursor, token{kind: ','})
	case p.phase == afterValue && !t.isCloser() && t.kind != ',':
		p, ok = s.insert(p, ',', t.start)
	}
	for ; ok && len(p.edits) <= MaxEdits; p, ok = s.insert(p, '[', t.start) {
		s.readIfNext(p, t)
		if t.kind == keyToken {
			if inObject, ok := s.insert(p, '{', t.start); ok {
				s.readIfNext(inObject, t)
			}
		}
		// Where the schema is silent, any number of brackets would fit.
		if t.isCloser() || s.nextValue(p.cursor).allowsAnything() {
			return
		}
	}
}

func (s *search) nextValue(c cursor) outline {
	if c.closer == ']' {
		return s.outlines.inside(c.forms, func(n *node) *node { return n.items })
	}
	return c.value
}

// readIfNext reads on only if the edits have made room for t, so that mending ends.
func (s *search) readIfNext(p path, t token) {
	trail := len(s.trail)
	_, ok := s.step(p.cursor, t)
	s.forget(trail)
	if ok {
		s.read(p, t.start)
	}
}

func (s *search) insert(p path, kind byte, offset int) (path, bool) {
	s.effort -= len(p.edits)
	next, ok := s.step(p.cursor, token{kind: kind})
	return path{next, p.edits}.with("insert", kind, offset), ok
}

// judge keeps a repair if it fits the whole schema.
func (s *search) judge(edits []Edit) {
	s.effort -= 4 * len(s.body)
	text := edited(s.body, s.first, edits)
	v, err := canon.Decode([]byte(text))
	if err != nil || !fits(s.root, native(v)) {
		return
	}
	canonical, _ := canon.Marshal(v) // What decodes also encodes.
	switch {
	case s.found != nil && !bytes.Equal(canonical, s.found.canonical):
		s.ambiguous = true
	case s.found == nil || len(edits) < len(s.found.edits):
		s.found = &candidate{text, canonical, s.block, edits}
	}
}
