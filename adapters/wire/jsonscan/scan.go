// Package jsonscan checks a JSON text and finds its outermost values in one pass,
// without decoding them. It lets a large body be passed on with a few fields changed.
package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
	"slices"
)

const (
	// MaxDepth limits how deep arrays and objects may nest.
	MaxDepth = 256
	// MaxMembers limits the outermost object's fields, or the outermost array's items.
	MaxMembers = 1024
)

// Visitor sees each field whose value is a string, at any depth. Its name is
// decoded, and its value is as written, with the quotes.
type Visitor func(name, value []byte)

// Object appends the fields of the object in data to dst. Visit may be nil.
func Object(dst Members, data []byte, visit Visitor) (Members, error) {
	return (&scanner{data: data, members: dst, visit: visit}).scan('{')
}

// Array returns the items of the array in data, as members without names.
func Array(data []byte) (Members, error) { return (&scanner{data: data}).scan('[') }

// Walk visits a value that has been scanned, but not the objects in fields with one of the opaque names.
// A name that ends in [] stands for a field's array.
func Walk(value []byte, visit Visitor, opaque ...string) {
	s := scanner{data: value, visit: visit, walking: true, opaque: opaque}
	s.value(s.peek(), 0)
}

func (s *scanner) scan(open byte) (Members, error) {
	switch {
	case s.peek() != open:
		s.fail("expected " + string(open))
	case !s.container(1):
	case s.peek() != 0 || s.at < len(s.data):
		s.fail("expected the end")
	}
	if s.problem != "" {
		return nil, fmt.Errorf("%s at byte %d", s.problem, min(s.at, len(s.data)))
	}
	return s.members, nil
}

// scanner's methods each pass over one thing, and report whether it was there.
type scanner struct {
	data    []byte
	at      int
	members Members
	visit   Visitor
	problem string
	// A walk keeps no members, and so has no limit on them.
	walking bool
	opaque  []string
}

func (s *scanner) fail(problem string) bool {
	s.problem = problem
	return false
}

// peek skips blanks and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) container(depth int) bool {
	if depth > MaxDepth {
		return s.fail(fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth))
	}
	object, end := s.data[s.at] == '{', s.data[s.at]+2 // A closing bracket is two codes after its opening one.
	if s.at++; s.peek() == end {
		s.at++
		return true
	}
	for s.member(object, depth) {
		c := s.peek()
		if c != ',' && c != end {
			return s.fail("expected , or " + string(end))
		}
		if s.at++; c == end {
			return true
		}
	}
	return false
}

func (s *scanner) member(named bool, depth int) bool {
	var name []byte
	first := s.peek()
	start := s.at
	if named {
		if first != '"' {
			return s.fail("expected a field's name")
		}
		if !s.text() {
			return false
		}
		if name = Text(s.data[start:s.at]); s.peek() != ':' {
			return s.fail("expected :")
		}
		s.at++
		first = s.peek()
	}
	if s.walking && s.isOpaque(name, first) {
		return s.passOver(depth)
	}
	from := s.at
	if !s.value(first, depth) {
		return false
	}
	if named && first == '"' && s.visit != nil {
		s.visit(name, s.data[from:s.at])
	}
	if depth > 1 || s.walking {
		return true
	}
	s.members = append(s.members, Member{Name: name, Value: s.data[from:s.at], whole: s.data[start:s.at]})
	return len(s.members) <= MaxMembers || s.fail(fmt.Sprintf("more than the limit of %d fields or items", MaxMembers))
}

func (s *scanner) passOver(depth int) bool {
	visit := s.visit
	s.visit = nil
	found := s.container(depth + 1)
	s.visit = visit
	return found
}

func (s *scanner) isOpaque(name []byte, first byte) bool {
	return first == '{' && slices.Contains(s.opaque, string(name)) || first == '[' && slices.Contains(s.opaque, string(name)+"[]")
}

func (s *scanner) value(first byte, depth int) bool {
	switch first {
	case '"':
		return s.text()
	case '{', '[':
		return s.container(depth + 1)
	case 't':
		return s.word("true")
	case 'f':
		return s.word("false")
	case 'n':
		return s.word("null")
	}
	return s.number() || s.fail("expected a value")
}

func (s *scanner) word(word string) bool {
	if end := s.at + len(word); end <= len(s.data) && string(s.data[s.at:end]) == word {
		s.at = end
		return true
	}
	return s.fail("expected " + word)
}

func (s *scanner) number() bool {
	s.skip('-')
	if !s.skip('0') && !s.digits() || s.skip('.') && !s.digits() {
		return false
	}
	if s.skip('e') || s.skip('E') {
		_ = s.skip('+') || s.skip('-')
		return s.digits()
	}
	return true
}

func (s *scanner) skip(c byte) bool {
	found := s.at < len(s.data) && s.data[s.at] == c
	if found {
		s.at++
	}
	return found
}

func (s *scanner) digits() bool {
	from := s.at
	for s.at < len(s.data) && s.data[s.at]-'0' <= 9 {
		s.at++
	}
	return s.at > from
}

func (s *scanner) text() bool {
	data, at := s.data, s.at+1
	for {
		if at = nextSpecial(data, at); at < len(data) && data[at] == '"' {
			s.at = at + 1
			return true
		}
		n := escapeLength(data[at:])
		if n == 0 {
			s.at = at
			return s.fail("a string is not closed, or has a control character or a bad escape")
		}
		at += n
	}
}

// nextSpecial finds the next quote, backslash or control character. Nearly all
// of a long request is plain text, so it tests eight bytes at a time: subtracting
// n from a byte below n sets that byte's top bit.
func nextSpecial(data []byte, at int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(data); at += 8 {
		w := binary.LittleEndian.Uint64(data[at : at+8])
		if found := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - ' '*ones)) &^ w & tops; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != '"' && data[at] != '\\' && data[at] >= ' ' {
		at++
	}
	return at
}

// escapeLength returns 0 unless data starts with an escape.
func escapeLength(data []byte) int {
	if len(data) < 2 || data[0] != '\\' {
		return 0
	}
	switch data[1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 2
	case 'u':
		if len(data) >= 6 && isHex(data[2]) && isHex(data[3]) && isHex(data[4]) && isHex(data[5]) {
			return 6
		}
	}
	return 0
}

func isHex(c byte) bool { return c-'0' <= 9 || c|0x20-'a' <= 5 }

// Text returns the content of a scanned string, or nil for any other value.
func Text(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal(value, &text) // It has been checked.
	return []byte(text)
}
