package table

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// FromJSON returns the cell for a valid JSON value.
func FromJSON(value []byte) Cell {
	switch value = bytes.TrimSpace(value); value[0] {
	case '"':
		if !bytes.ContainsRune(value, '\\') {
			return Text(string(value[1 : len(value)-1]))
		}
		var s string
		_ = json.Unmarshal(value, &s) // It is valid.
		return Text(s)
	case '[', '{':
		var compact bytes.Buffer
		_ = json.Compact(&compact, value)
		return Cell{Text: compact.String(), Kind: JSON}
	case 't', 'f':
		return Cell{Text: string(value), Kind: Bool}
	case 'n':
		return Cell{Kind: Null}
	}
	return Cell{Text: string(value), Kind: Number}
}

// AppendObject appends a row as one JSON object.
func AppendObject(dst []byte, columns []string, cells []Cell) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for i, c := range cells {
		if c.Kind == Absent {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = c.AppendJSON(append(appendString(dst, columns[i]), ':'))
	}
	return append(dst, '}')
}

// AppendJSON appends the cell as a JSON value.
func (c Cell) AppendJSON(dst []byte) []byte {
	switch {
	case c.Kind == Null || c.Kind == Absent:
		return append(dst, "null"...)
	// A number that is shown with leading zeros is not valid, and so keeps them.
	case (c.Kind == Number || c.Kind == Bool || c.Kind == JSON) && json.Valid([]byte(c.Text)):
		return append(dst, c.Text...)
	}
	return appendString(dst, c.Text)
}

func appendString(dst []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(dst, '"'), s...), '"')
	}
	dst, _ = canon.AppendReadable(dst, s) // A string always encodes.
	return dst
}
