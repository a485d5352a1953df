// Package canon reads JSON strictly and writes it in canonical form: keys
// sorted, no whitespace, ASCII only. Equal values give equal bytes, so the form
// serves for digests, size limits and replay comparison.
//
// The bytes are those of Python's json.dumps with sort_keys and compact
// separators. Integers have no size limit, and 1.0 is not 1.
package canon

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxDepth is how deep arrays and objects may nest, in reading and in writing.
const MaxDepth = 256

// Error is a fault at one place in a JSON value.
type Error struct {
	// Pointer is the JSON pointer of the place. It is empty for the whole value.
	Pointer string
	Reason  string
}

// Errorf returns an [*Error] at pointer.
func Errorf(pointer, format string, args ...any) error {
	return &Error{Pointer: pointer, Reason: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Pointer == "" {
		return e.Reason
	}
	return fmt.Sprintf("at %.200s: %s", e.Pointer, e.Reason)
}

// under moves a fault in a member to its place in the container. Building the
// pointer on the way out keeps it off the path that succeeds.
func (e *Error) under(member string) *Error {
	e.Pointer = Child("", member) + e.Pointer
	return e
}

func tooDeep() *Error {
	return &Error{Reason: fmt.Sprintf("nested more than %d levels deep", MaxDepth)}
}

// Child returns the JSON pointer of a member of the value at parent.
func Child(parent, member string) string {
	return parent + "/" + strings.ReplaceAll(strings.ReplaceAll(member, "~", "~0"), "/", "~1")
}

// Format returns JSON text in canonical form. It refuses what [Decode] refuses.
func Format(data []byte) ([]byte, error) {
	v, err := Decode(data)
	if err != nil {
		return nil, err
	}
	return Append(make([]byte, 0, len(data)), v)
}

// Digest returns the SHA-256 of v's canonical form, in lowercase hex.
func Digest(v any) (string, error) {
	data, err := Marshal(v)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:]), nil
}

// Len returns the length of s as the contracts count it: in code points.
func Len(s string) int {
	n := 0
	for ; s != ""; n++ {
		_, size := decodeRune(s)
		s = s[size:]
	}
	return n
}

// Cut returns the first n code points of s.
func Cut(s string, n int) string {
	end := 0
	for ; n > 0 && end < len(s); n-- {
		_, size := decodeRune(s[end:])
		end += size
	}
	return s[:end]
}

// Clip is [Cut], followed by mark if anything was cut off.
func Clip(s string, n int, mark string) string {
	if cut := Cut(s, n); len(cut) < len(s) {
		return cut + mark
	}
	return s
}

// JSON can spell half a surrogate pair, and UTF-8 cannot. So that such a string
// survives a round trip, the half is held in the three bytes that UTF-8's
// pattern would give it (the encoding known as WTF-8).

func decodeRune(s string) (r rune, size int) {
	if len(s) >= 3 && s[0] == 0xED && s[1]&0xE0 == 0xA0 && s[2]&0xC0 == 0x80 {
		return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F), 3
	}
	return utf8.DecodeRuneInString(s)
}

func appendRune(dst []byte, r rune) []byte {
	if utf8.ValidRune(r) {
		return utf8.AppendRune(dst, r)
	}
	return append(dst, 0xED, 0x80|byte(r>>6&0x3F), 0x80|byte(r&0x3F))
}
