package jsonscan

import (
	"encoding/json"
	"slices"
)

// Member is a field of an object. Its slices point into the scanned text.
type Member struct {
	// Name is decoded, and Value is as written.
	Name, Value []byte
	whole       []byte
}

// Members are the fields of an object, in order.
type Members []Member

// Get returns the value of the first field of that name, or nil if there is none or it is null.
func (ms Members) Get(name string) []byte {
	for i := range ms {
		if m := &ms[i]; string(m.Name) == name && string(m.Value) != "null" {
			return m.Value
		}
	}
	return nil
}

// Edit gives a field a new value, which is JSON. A nil value removes the field.
type Edit struct {
	Name  string
	Value []byte
}

// Append appends the object to dst. Edited fields come first, and the others
// follow byte for byte. Of two edits to one field, the earlier counts.
func (ms Members) Append(dst []byte, edits []Edit) []byte {
	dst = append(dst, '{')
	empty := len(dst)
	for i, e := range edits {
		if e.Value != nil && !edited(edits[:i], e.Name) {
			dst = append(append(append(Quote(dst, e.Name), ':'), e.Value...), ',')
		}
	}
	for i := range ms {
		if !edited(edits, string(ms[i].Name)) {
			dst = append(append(dst, ms[i].whole...), ',')
		}
	}
	return append(dst[:max(empty, len(dst)-1)], '}')
}

func edited(edits []Edit, name string) bool {
	return slices.ContainsFunc(edits, func(e Edit) bool { return e.Name == name })
}

// Quote appends text to dst as a JSON string.
func Quote(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // A string always has an encoding.
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}
