package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// JSON encodes values, separated by commas. It panics on a value that has no
// encoding, so raw JSON from a caller must have been checked first.
func JSON[T any](values ...T) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	for _, v := range values {
		if buf.Len() > 0 {
			buf.WriteByte(',')
		}
		if err := enc.Encode(v); err != nil {
			panic(fmt.Sprintf("wire: encoding a %T: %v", v, err))
		}
		buf.Truncate(buf.Len() - 1) // The encoder's line feed.
	}
	return buf.Bytes()
}

// Unmarshal decodes a provider's JSON into v. A field of an unexpected type is
// left zero, since compatible servers bend types. The decoder is Go 1.27's
// encoding/json, which takes half the time of 1.26's.
func Unmarshal(data []byte, v any) error {
	syntax, ok := errors.AsType[*jsonv1.SyntaxError](jsonv1.Unmarshal(data, v))
	switch {
	case !ok:
		return nil
	case strings.HasPrefix(syntax.Error(), "unexpected end"):
		return Errorf(llm.Truncated, "the reply broke off inside its JSON")
	}
	return Errorf(llm.Malformed, "the reply is not valid JSON: %v at byte %d", syntax, syntax.Offset)
}

// Text is a string as servers send it. Any other value but null stands for its
// own JSON, so a numeric id or an object of arguments is not lost.
type Text string

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
	case data[0] != '"':
		*t = Text(strings.ToValidUTF8(string(data), "\ufffd"))
	case bytes.IndexByte(data, '\\') < 0:
		*t = Text(strings.ToValidUTF8(string(data[1:len(data)-1]), "\ufffd"))
	default:
		text, _ := jsontext.AppendUnquote(make([]byte, 0, len(data)), data) // It mends what is not Unicode.
		*t = Text(text)
	}
	return nil
}

// Count is a number as servers send it: 12, 12.0 or "12". Anything else,
// like a number that no real count could be, is unknown.
type Count struct {
	N     int64
	Known bool
}

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Count) UnmarshalJSON(data []byte) error {
	if n, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64); err == nil && n >= 0 && n < 1e15 {
		*c = Count{N: int64(n), Known: true}
	}
	return nil
}

// Present reports whether a raw field holds more than a blank.
func Present(raw json.RawMessage) bool {
	switch string(raw) {
	case "", "null", `""`, "{}", "[]", "false":
		return false
	}
	return true
}

func isObject(raw []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) && json.Valid(raw)
}
