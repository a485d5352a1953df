package canon

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Marshal returns the canonical form of v, or an [*Error].
//
// It takes what [Decode] returns, Go's numbers, strings, slices, pointers and
// string-keyed maps, and [json.RawMessage]. A float is always written as one
// (2.0), a nil map or slice is empty, and invalid UTF-8 in a string becomes
// U+FFFD. Structs and types that marshal themselves go through encoding/json
// first, and follow its rules.
func Marshal(v any) ([]byte, error) { return Append(make([]byte, 0, 512), v) }

// Append is [Marshal] onto the end of dst.
func Append(dst []byte, v any) ([]byte, error) {
	dst, err := appendValue(dst, v, 0)
	if err != nil {
		return nil, err
	}
	return dst, nil
}

func appendValue(dst []byte, v any, depth int) ([]byte, *Error) {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...), nil
	case string:
		return appendString(dst, v), nil
	case bool:
		return strconv.AppendBool(dst, v), nil
	case int:
		return strconv.AppendInt(dst, int64(v), 10), nil
	case int64:
		return strconv.AppendInt(dst, v, 10), nil
	case float64:
		return appendFloat(dst, v, 64)
	case json.Number:
		return appendNumber(dst, v)
	case map[string]any:
		return appendObject(dst, v, depth)
	case []any:
		return appendArray(dst, v, depth)
	case json.RawMessage:
		if v == nil {
			return append(dst, "null"...), nil
		}
		return appendText(dst, v, depth)
	case json.Marshaler, encoding.TextMarshaler, []byte:
		return appendMarshaled(dst, v, depth)
	}
	return appendReflected(dst, reflect.ValueOf(v), depth)
}

func appendObject(dst []byte, members map[string]any, depth int) ([]byte, *Error) {
	if depth >= MaxDepth {
		return nil, tooDeep()
	}
	keys := make([]string, 0, 16) // Small objects sort on the stack.
	for key := range members {
		if !isText(key) {
			// Replacing its bytes could make it equal to another key.
			return nil, &Error{Reason: fmt.Sprintf("the key %.40q is not UTF-8", key)}
		}
		keys = append(keys, key)
	}
	slices.Sort(keys) // UTF-8 sorts as its code points do.

	dst = append(dst, '{')
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(appendString(dst, key), ':')
		var err *Error
		if dst, err = appendValue(dst, members[key], depth+1); err != nil {
			return nil, err.under(key)
		}
	}
	return append(dst, '}'), nil
}

func appendArray(dst []byte, items []any, depth int) ([]byte, *Error) {
	if depth >= MaxDepth {
		return nil, tooDeep()
	}
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		var err *Error
		if dst, err = appendValue(dst, item, depth+1); err != nil {
			return nil, err.under(strconv.Itoa(i))
		}
	}
	return append(dst, ']'), nil
}

func appendReflected(dst []byte, v reflect.Value, depth int) ([]byte, *Error) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return appendString(dst, v.String()), nil
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10), nil
	case v.CanFloat():
		return appendFloat(dst, v.Float(), v.Type().Bits())
	case kind == reflect.Slice || kind == reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = v.Index(i).Interface()
		}
		return appendArray(dst, items, depth)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		members := make(map[string]any, v.Len())
		for key, member := range v.Seq2() {
			members[key.String()] = member.Interface()
		}
		return appendObject(dst, members, depth)
	case kind == reflect.Pointer && !v.IsNil():
		// A chain of pointers can loop without nesting. encoding/json notices.
		if to := v.Elem().Kind(); to != reflect.Pointer && to != reflect.Interface && to != reflect.Struct {
			return appendValue(dst, v.Elem().Interface(), depth)
		}
	}
	return appendMarshaled(dst, v.Interface(), depth)
}

func appendMarshaled(dst []byte, v any, depth int) ([]byte, *Error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, &Error{Reason: err.Error()}
	}
	return appendText(dst, text, depth)
}

func appendText(dst, text []byte, depth int) ([]byte, *Error) {
	v, err := decode(text, depth)
	if fault, ok := errors.AsType[*Error](err); ok {
		return nil, fault
	}
	return appendValue(dst, v, depth)
}

func appendNumber(dst []byte, n json.Number) ([]byte, *Error) {
	d := decoder{data: []byte(n)}
	if _, err := d.number(); err != nil || d.pos < len(n) {
		return nil, &Error{Reason: fmt.Sprintf("%.40q is not a finite JSON number", n)}
	}
	switch {
	case n == "-0":
		return append(dst, '0'), nil
	case IsInteger(n):
		return append(dst, n...), nil
	}
	f, _ := n.Float64() // d.number has tried this.
	return appendFloat(dst, f, 64)
}

// appendFloat writes the fewest digits that read back as f, with a point or an
// exponent so that it stays a float.
func appendFloat(dst []byte, f float64, bits int) ([]byte, *Error) {
	switch abs := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return nil, &Error{Reason: fmt.Sprintf("%v is not a finite JSON number", f)}
	case abs >= 1e16 || 0 < abs && abs < 1e-4:
		return strconv.AppendFloat(dst, f, 'e', -1, bits), nil
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst, nil
}

// The bytes that have a two-character escape, and the letter of each.
const (
	escapedBytes  = "\"\\\b\f\n\r\t"
	escapeLetters = `"\bfnrt`
)

func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		plain := 0
		for plain < len(s) && ' ' <= s[plain] && s[plain] <= '~' && s[plain] != '"' && s[plain] != '\\' {
			plain++
		}
		dst, s = append(dst, s[:plain]...), s[plain:]
		if s == "" {
			return append(dst, '"')
		}
		r, size := decodeRune(s)
		switch i := strings.IndexByte(escapedBytes, s[0]); {
		case i >= 0:
			dst = append(dst, '\\', escapeLetters[i])
		case r > 0xFFFF:
			high, low := utf16.EncodeRune(r)
			dst = appendUnit(appendUnit(dst, high), low)
		default:
			dst = appendUnit(dst, r)
		}
		s = s[size:]
	}
}

func appendUnit(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// isText reports whether appendString writes s without replacing any of it.
func isText(s string) bool {
	if utf8.ValidString(s) {
		return true
	}
	for s != "" {
		r, size := decodeRune(s)
		if r == utf8.RuneError && size == 1 {
			return false
		}
		s = s[size:]
	}
	return true
}
