package yamlfile

import (
	"bytes"
	"encoding/json"
	"strconv"

	"gopkg.in/yaml.v3"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

// ParseJSON is [Parse] for a file that must be JSON.
func ParseJSON(path string, data []byte) (*File, error) {
	data, err := textfile.Read(bytes.NewReader(data), path, MaxBytes)
	if err != nil {
		return nil, err
	}
	if !json.Valid(data) {
		return nil, jsonError(path, data)
	}
	return parse(path, data)
}

func jsonNodes(valid []byte) *yaml.Node {
	r := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(valid)), data: valid, line: 1}
	r.UseNumber()
	return r.value()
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
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null", Line: r.line}
	switch token := token.(type) {
	case string:
		n.Tag, n.Value = "!!str", token
	case bool:
		n.Tag, n.Value = "!!bool", strconv.FormatBool(token)
	case json.Number:
		n.Tag, n.Value = "!!float", token.String()
	case json.Delim:
		if n.Kind, n.Tag, n.Value = yaml.MappingNode, "!!map", ""; token == '[' {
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
