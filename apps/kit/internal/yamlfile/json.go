package yamlfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// ParseJSON is [Parse] for a file that must be JSON. The YAML parser would take
// much that is not, and refuses some that is, such as an escaped emoji.
func ParseJSON(path string, data []byte) (*File, error) {
	data = AsUTF8(data)
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s: save this file as UTF-8 or UTF-16", path)
	}
	if !json.Valid(data) {
		fault, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
		line := 1 + bytes.Count(data[:max(fault.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: this is not valid JSON: %w", path, line, fault)
	}
	r := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	r.UseNumber()
	f := &File{Path: path}
	f.Root = Node{file: f}.child("", r.value())
	return f, nil
}

// AsUTF8 drops a byte order mark, and converts the UTF-16 that one announces.
func AsUTF8(data []byte) []byte {
	for mark, order := range map[string]binary.ByteOrder{"\xff\xfe": binary.LittleEndian, "\xfe\xff": binary.BigEndian} {
		if rest, ok := bytes.CutPrefix(data, []byte(mark)); ok {
			units := make([]uint16, len(rest)/2)
			for i := range units {
				units[i] = order.Uint16(rest[2*i:])
			}
			return []byte(string(utf16.Decode(units)))
		}
	}
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// jsonReader turns valid JSON into nodes that know their lines.
type jsonReader struct {
	*json.Decoder
	data []byte
	// line is that of the byte at counted.
	line    int
	counted int64
}

func (r *jsonReader) value() *yaml.Node {
	token, _ := r.Token() // The text is valid.
	r.line += bytes.Count(r.data[r.counted:r.InputOffset()], []byte("\n"))
	r.counted = r.InputOffset()
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: r.line}
	switch token := token.(type) {
	case string:
		n.Tag, n.Value = "!!str", token
	case bool:
		n.Tag, n.Value = "!!bool", strconv.FormatBool(token)
	case json.Number:
		n.Tag, n.Value = "!!float", token.String()
	case json.Delim:
		if n.Kind, n.Tag = yaml.MappingNode, "!!map"; token == '[' {
			n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
		}
		for r.More() {
			n.Content = append(n.Content, r.value())
		}
		_, _ = r.Token() // The closing bracket.
	}
	return n
}

// Scalar is [Node.Word] for a caller that only looks: any other value is "", and no fault.
func (n Node) Scalar() string {
	if !n.Present() {
		return ""
	}
	return n.node.Value
}
