package canon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode reads one JSON value as nil, bool, string, [json.Number], []any or
// map[string]any. Besides bad syntax it refuses invalid UTF-8, a repeated key,
// a float too large for float64 and nesting beyond [MaxDepth], with an [*Error].
func Decode(data []byte) (any, error) { return decode(data, 0) }

func decode(data []byte, depth int) (any, error) {
	d := decoder{data: data}
	v, err := d.value(depth)
	if err != nil {
		return nil, err
	}
	if d.skipSpace(); d.pos < len(data) {
		return nil, d.expected("the end of the text")
	}
	return v, nil
}

// Members yields each key of a JSON object with the text of its value, in the
// order written, which [Decode] loses. It stops at anything that is not JSON.
func Members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		d := decoder{data: object}
		for more := d.token("{"); more; more = d.token(",") {
			v, err := d.value(1)
			key, isKey := v.(string)
			if err != nil || !isKey || !d.token(":") {
				return
			}
			start := d.pos
			if _, err := d.value(1); err != nil || !yield(key, object[start:d.pos]) {
				return
			}
		}
	}
}

// IsInteger reports whether n is written as an integer. 1.0 and 1e2 are not.
func IsInteger(n json.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

type decoder struct {
	data []byte
	pos  int
}

func (d *decoder) value(depth int) (any, *Error) {
	d.skipSpace()
	switch c := d.peek(); {
	case c == '"':
		return d.text()
	case c == '-' || isDigit(c):
		return d.number()
	case (c == '{' || c == '[') && depth >= MaxDepth:
		return nil, tooDeep()
	case d.take("{"):
		return d.object(depth + 1)
	case d.take("["):
		return d.array(depth + 1)
	case d.take("true"):
		return true, nil
	case d.take("false"):
		return false, nil
	case d.take("null"):
		return nil, nil
	}
	return nil, d.expected("a value")
}

func (d *decoder) object(depth int) (map[string]any, *Error) {
	members := map[string]any{}
	for !d.token("}") {
		if len(members) > 0 && !d.token(",") {
			return nil, d.expected("',' or '}'")
		}
		if d.skipSpace(); d.peek() != '"' {
			return nil, d.expected("a key in double quotes")
		}
		key, err := d.text()
		if err != nil {
			return nil, err
		}
		if _, repeated := members[key]; repeated {
			return nil, (&Error{Reason: "the key is repeated"}).under(key)
		}
		if !d.token(":") {
			return nil, d.expected("':'")
		}
		if members[key], err = d.value(depth); err != nil {
			return nil, err.under(key)
		}
	}
	return members, nil
}

func (d *decoder) array(depth int) ([]any, *Error) {
	items := []any{}
	for !d.token("]") {
		if len(items) > 0 && !d.token(",") {
			return nil, d.expected("',' or ']'")
		}
		item, err := d.value(depth)
		if err != nil {
			return nil, err.under(strconv.Itoa(len(items)))
		}
		items = append(items, item)
	}
	return items, nil
}

func (d *decoder) number() (json.Number, *Error) {
	start := d.pos
	d.take("-")
	ok := d.take("0") || d.digits()
	if ok && d.take(".") {
		ok = d.digits()
	}
	if ok && (d.take("e") || d.take("E")) {
		_ = d.take("+") || d.take("-")
		ok = d.digits()
	}
	if !ok {
		return "", d.expected("a digit")
	}
	n := json.Number(d.data[start:d.pos])
	if !IsInteger(n) {
		if _, err := n.Float64(); err != nil {
			return "", &Error{Reason: fmt.Sprintf("the number %.40s is too large", n)}
		}
	}
	return n, nil
}

func (d *decoder) digits() bool {
	start := d.pos
	for isDigit(d.peek()) {
		d.pos++
	}
	return d.pos > start
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (d *decoder) text() (string, *Error) {
	d.pos++ // the opening quote
	var unescaped []byte
	for start := d.pos; ; {
		switch c := d.peek(); {
		case c == '"':
			rest := d.data[start:d.pos]
			d.pos++
			if unescaped == nil {
				return string(rest), nil
			}
			return string(append(unescaped, rest...)), nil
		case c == '\\':
			unescaped = append(unescaped, d.data[start:d.pos]...)
			r, err := d.escape()
			if err != nil {
				return "", err
			}
			unescaped, start = appendRune(unescaped, r), d.pos
		case c < ' ':
			return "", d.expected("a closing quote")
		case c < utf8.RuneSelf:
			d.pos++
		default:
			_, size := utf8.DecodeRune(d.data[d.pos:])
			if size == 1 {
				return "", d.expected("UTF-8")
			}
			d.pos += size
		}
	}
}

func (d *decoder) escape() (rune, *Error) {
	if r, ok := d.unicodeEscape(); ok {
		d.pos += 6
		if low, ok := d.unicodeEscape(); ok {
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				d.pos += 6
				return pair, nil
			}
		}
		return r, nil
	}
	d.pos++
	if d.take("/") {
		return '/', nil
	}
	i := strings.IndexByte(escapeLetters, d.peek())
	if i < 0 {
		return 0, d.expected(`an escape such as \n or \u00e9`)
	}
	d.pos++
	return rune(escapedBytes[i]), nil
}

// unicodeEscape reads \uXXXX without moving past it.
func (d *decoder) unicodeEscape() (rune, bool) {
	rest := d.data[d.pos:]
	if len(rest) < 6 || rest[0] != '\\' || rest[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(rest[2:6]), 16, 16)
	return rune(n), err == nil
}

// peek returns the next byte, or 0 at the end.
func (d *decoder) peek() byte {
	if d.pos < len(d.data) {
		return d.data[d.pos]
	}
	return 0
}

// take moves past s if it comes next.
func (d *decoder) take(s string) bool {
	if !bytes.HasPrefix(d.data[d.pos:], []byte(s)) {
		return false
	}
	d.pos += len(s)
	return true
}

// token is take after any whitespace.
func (d *decoder) token(s string) bool {
	d.skipSpace()
	return d.take(s)
}

func (d *decoder) skipSpace() {
	for c := d.peek(); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = d.peek() {
		d.pos++
	}
}

func (d *decoder) expected(what string) *Error {
	found := "the end of the text"
	if _, size := utf8.DecodeRune(d.data[d.pos:]); size > 0 {
		found = strconv.Quote(string(d.data[d.pos : d.pos+size]))
	}
	return &Error{Reason: fmt.Sprintf("not JSON: expected %s at byte %d, found %s", what, d.pos, found)}
}
