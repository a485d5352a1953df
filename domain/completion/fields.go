package completion

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// Protocol returns the protocol that a request names: 1 or 2.
func Protocol(request []byte) (int, error) {
	value, err := canon.Decode(request)
	if err != nil {
		return 0, Refuse(KindProtocol, "the request is not valid JSON: %v", err)
	}
	object, _ := value.(map[string]any)
	switch object["protocol"] {
	case json.Number("1"):
		return 1, nil
	case json.Number("2"):
		return 2, nil
	}
	return 0, Refuse(KindProtocol, `the request must be a JSON object with "protocol": 1 or "protocol": 2`)
}

// fields reads one JSON object, in which null counts as absent. Reading goes on
// after a fault, with zero values, and only the first fault is kept.
type fields struct {
	// prefix leads each key in a message, as in "options.".
	prefix string
	values map[string]json.RawMessage
	// kind is that of a refusal for a value of the wrong type.
	kind  Kind
	first *error
}

func newFields(prefix string, values map[string]json.RawMessage) fields {
	return fields{prefix, values, KindProtocol, new(error)}
}

// readRequest starts on a request of the given protocol.
func readRequest(request []byte, protocol int, keys map[string]string) fields {
	f := newFields("", nil)
	if json.Unmarshal(request, &f.values) != nil || get[int](f, "protocol", "a number") != protocol {
		f.fail(KindProtocol, `the request must be a JSON object with "protocol": %d`, protocol)
	}
	return f.only(slices.Sorted(maps.Keys(keys))...)
}

func (f fields) err() error { return *f.first }

func (f fields) fail(kind Kind, format string, args ...any) {
	*f.first = cmp.Or(*f.first, Refuse(kind, format, args...))
}

// as returns f with another kind of refusal for values of the wrong type.
func (f fields) as(kind Kind) fields {
	f.kind = kind
	return f
}

func (f fields) want(key, what string) { f.fail(f.kind, "%s%s must be %s", f.prefix, key, what) }

func (f fields) only(keys ...string) fields {
	for _, key := range slices.Sorted(maps.Keys(f.values)) {
		if !slices.Contains(keys, key) {
			f.fail(f.kind, "unknown key %.80q: %s", f.prefix+key, spell.Hint(key, keys))
		}
	}
	return f
}

func (f fields) has(key string) bool { return f.values[key] != nil && string(f.values[key]) != "null" }

func get[T any](f fields, key, what string) (value T) {
	if f.has(key) && json.Unmarshal(f.values[key], &value) != nil {
		f.want(key, what)
	}
	return value
}

func (f fields) text(key string) string { return get[string](f, key, "a string") }

func (f fields) flag(key string) bool { return get[bool](f, key, "true or false") }

// name reads text that is absent or not empty.
func (f fields) name(key string) string {
	name := f.text(key)
	if f.has(key) && name == "" {
		f.want(key, "a string that is not empty")
	}
	return name
}

func (f fields) prompt() string {
	prompt := f.text("prompt")
	if strings.TrimSpace(prompt) == "" {
		f.want("prompt", "a string that is not blank")
	}
	return prompt
}

func (f fields) object(key string) fields {
	f.values = get[map[string]json.RawMessage](f, key, "an object")
	f.prefix += key + "."
	return f
}

func (f fields) maxTokens() int {
	const key, what = "max_tokens", "a whole number from 1 to 2147483647"
	n := get[int32](f, key, what)
	if f.has(key) && n < 1 {
		f.want(key, what)
	}
	return int(n)
}

func (f fields) seconds(key string) time.Duration {
	const what, forever = "a number of seconds above zero", 100 * 365 * 24 * time.Hour
	s := get[float64](f, key, what)
	if f.has(key) && s <= 0 {
		f.want(key, what)
	}
	return time.Duration(math.Ceil(min(s, forever.Seconds()) * float64(time.Second)))
}
