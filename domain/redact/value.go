package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// maxDepth is how deep Value looks. Anything deeper is masked whole.
const maxDepth = 200

// Value returns a copy of v with every secret masked, in keys and values alike,
// and with all that lies under a key which names a secret.
//
// Strings, numbers, map[string]any, []any, map[string]string, []string and
// json.RawMessage keep their types, and an error becomes its message. Anything
// else comes back as its decoded JSON form. What has no such form, refers to
// itself or lies over 200 levels deep is masked whole.
func (r *Redactor) Value(v any) any {
	w := walker{r, map[any]bool{}}
	return w.value(v, public)
}

type walker struct {
	*Redactor
	// open holds the containers that lead to the current value.
	open map[any]bool
}

func (w walker) value(v any, level secrecy) any {
	switch v := v.(type) {
	case nil, bool:
		return v
	case int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32, float64, json.Number:
		if level == password {
			return Mask
		}
		return v
	case string:
		return w.text(v, level)
	case []byte:
		return []byte(w.text(string(v), level))
	case error:
		return w.text(fmt.Sprint(v), level)
	case json.RawMessage:
		return w.raw(v, level)
	case map[string]string:
		return entries(w, v, level, w.text)
	case []string:
		return items(v, level, w.text)
	case map[string]any, []any:
		return w.container(v, level)
	}
	data, err := json.Marshal(v)
	if err != nil {
		return Mask
	}
	return w.value(decode(data), level)
}

func (w walker) text(s string, level secrecy) string {
	if level.hides(s) {
		return Mask
	}
	return w.String(s)
}

func (w walker) container(v any, level secrecy) any {
	ref := reflect.ValueOf(v)
	id := [2]uintptr{ref.Pointer(), uintptr(ref.Len())}
	if w.open[id] || len(w.open) >= maxDepth {
		return Mask
	}
	w.open[id] = true
	defer delete(w.open, id)
	if m, ok := v.(map[string]any); ok {
		return entries(w, m, level, w.value)
	}
	list, _ := v.([]any)
	return items(list, level, w.value)
}

// raw keeps the bytes of JSON that holds no secret.
func (w walker) raw(data json.RawMessage, level secrecy) json.RawMessage {
	if !json.Valid(data) {
		return json.RawMessage(w.text(string(data), level))
	}
	v := decode(data)
	if clean := w.value(v, level); !reflect.DeepEqual(clean, v) || w.mayHide(data) {
		data, _ = json.Marshal(clean) // What was decoded encodes.
	}
	return data
}

// mayHide reports whether a secret may lie under a repeated key, which decoding drops.
func (w walker) mayHide(data []byte) bool {
	if w.String(string(data)) != string(data) {
		return true
	}
	if !bytes.ContainsRune(data, '\\') {
		return false
	}
	_, err := canon.Decode(data) // Escapes can disguise it, so any repeated key counts.
	return err != nil
}

func decode(valid []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(valid))
	decoder.UseNumber()
	if decoder.Decode(&v) != nil {
		return Mask
	}
	return v
}

func entries[V any](w walker, m map[string]V, level secrecy, clean func(V, secrecy) V) map[string]V {
	if m == nil {
		return nil
	}
	out := make(map[string]V, len(m))
	for key, v := range m {
		own := classify(key)
		if isSchema(v) {
			own = public
		}
		out[w.String(key)] = clean(v, max(level, own))
	}
	return out
}

// isSchema reports whether v describes a field, as under "password" in a JSON
// Schema, and does not fill it.
func isSchema(v any) bool {
	m, _ := v.(map[string]any)
	_, filled := m["value"]
	return m["type"] == "string" && !filled
}

// items also reads a list as a command line, where a secret follows its flag.
func items[V any](list []V, level secrecy, clean func(V, secrecy) V) []V {
	if list == nil {
		return nil
	}
	out := make([]V, len(list))
	flag := public
	var command *login
	for i, v := range list {
		s, _ := any(v).(string)
		if strings.HasPrefix(s, "--") {
			flag = public
		}
		// The space stands for the break before the next item.
		value := command.valueAt(s + " ")
		if value > 0 && value < len(s) {
			flag = password
		}
		out[i], flag = clean(v, max(level, flag)), public
		switch {
		case value > len(s):
			flag = password
		case strings.HasPrefix(s, "-") && all(s, isWord):
			flag = classify(s)
		default:
			command = cmp.Or(loginOf(s[strings.LastIndexAny(s, `/\`)+1:]), command)
		}
	}
	return out
}
