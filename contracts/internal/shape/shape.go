// Package shape holds the checks on decoded JSON that the contracts share.
package shape

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// NameRule says in words what [IsName] accepts.
const NameRule = "lowercase letters, digits and hyphens, starting with a letter"

// IsName reports whether s matches [a-z][a-z0-9-]*.
func IsName(s string) bool {
	return s != "" && 'a' <= s[0] && s[0] <= 'z' && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-'
	})
}

// IsCount reports whether v is an integer of any size that is not negative.
func IsCount(v any) bool {
	if i, ok := Int64(v); ok {
		return i >= 0
	}
	n, ok := Plain(v).(json.Number)
	return ok && canon.IsInteger(n) && !strings.HasPrefix(string(n), "-")
}

// Int64 returns v if it is an integer that fits.
func Int64(v any) (int64, bool) {
	if i, ok := v.(int64); ok {
		return i, true
	}
	n, _ := Plain(v).(json.Number)
	i, err := n.Int64()
	return i, err == nil
}

// Text returns v if it is a string, and "" otherwise.
func Text(v any) string {
	s, _ := Plain(v).(string)
	return s
}

// Plain returns a Go value as it would be after writing and decoding it, so
// that one check serves both. A value with no JSON form is returned as it is.
func Plain(v any) any {
	switch v.(type) {
	case nil, string, json.Number:
		return v
	}
	data, err := canon.Append(nil, v)
	if err != nil {
		return v
	}
	plain, _ := canon.Decode(data) // Canonical JSON always decodes.
	return plain
}

// Object returns v, which is at pointer, if it is an object whose keys are all
// allowed and include the first few, as many as required says. Of several
// unknown keys it names the first in sorted order.
func Object(v any, pointer string, allowed []string, required int) (map[string]any, error) {
	members, ok := v.(map[string]any)
	if !ok {
		return nil, Want(pointer, "an object", v)
	}
	var unknown []string
	for key := range members {
		if !slices.Contains(allowed, key) {
			unknown = append(unknown, key)
		}
	}
	if unknown != nil {
		return nil, &UnknownKeyError{pointer, slices.Min(unknown), allowed}
	}
	for _, key := range allowed[:required] {
		if _, ok := members[key]; !ok {
			return nil, Missing(canon.Child(pointer, key))
		}
	}
	return members, nil
}

// UnknownKeyError is a key that an object does not allow. It wraps a [*canon.Error].
type UnknownKeyError struct {
	Object, Key string // Object is a pointer.
	Allowed     []string
}

func (e *UnknownKeyError) Error() string { return e.Unwrap().Error() }

func (e *UnknownKeyError) Unwrap() error {
	return canon.Errorf(canon.Child(e.Object, e.Key), "the key is not allowed; the keys are %s", strings.Join(e.Allowed, ", "))
}

// Missing returns the fault of a required key that is absent.
func Missing(pointer string) error { return canon.Errorf(pointer, "the key is required") }

// Want returns the fault of a value that is not what its place takes.
func Want(pointer, what string, got any) error {
	return canon.Errorf(pointer, "must be %s, not %s", what, Describe(got))
}

// Describe returns v as JSON that is short enough for a message.
func Describe(v any) string {
	const most = 60
	data, err := canon.Marshal(v)
	switch {
	case err != nil:
		return "a value with no JSON form"
	case len(data) > most:
		return string(data[:most]) + "..."
	}
	return string(data)
}
