package yamlfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Render writes v, by way of its JSON form, as YAML that is to replace old. The
// comments in old stay with the keys and the list items, known by their "id",
// that v still has.
func Render(v any, old []byte) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var before yaml.Node
	document := yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{jsonNodes(text)}}
	if err := restyle(&document); err != nil {
		return nil, err
	}
	if yaml.Unmarshal(old, &before) == nil {
		carryComments(&before, &document)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = cmp.Or(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}

// restyle leaves each value's type to be told from how it is written.
func restyle(n *yaml.Node) error {
	if n.Tag == "!!str" && strings.Contains(n.Value, "\n") && strings.TrimLeft(n.Value, " \t\n") != n.Value {
		n.Style = yaml.DoubleQuotedStyle // As a block, the library would lose the space at its start.
		return nil
	}
	if n.Tag == "!!str" {
		return n.Encode(n.Value) // It quotes what some reader would take for another type, such as "no".
	}
	n.Tag = ""
	for _, child := range n.Content {
		if err := restyle(child); err != nil {
			return err
		}
	}
	return nil
}

func carryComments(from, to *yaml.Node) {
	to.HeadComment, to.LineComment, to.FootComment = from.HeadComment, from.LineComment, from.FootComment
	if from.Kind != to.Kind {
		return
	}
	if to.Kind != yaml.ScalarNode {
		to.Style = from.Style // A comment after a one-line list or mapping has no other place.
	}
	earlier := map[string]*yaml.Node{}
	for i, child := range from.Content {
		earlier[label(from, i)] = child
	}
	for i, child := range to.Content {
		if twin := earlier[label(to, i)]; twin != nil {
			carryComments(twin, child)
		}
	}
}

// label names a node's i-th child in a way that outlasts a change of order.
func label(n *yaml.Node, i int) string {
	if n.Kind == yaml.MappingNode {
		return strconv.Itoa(i%2) + n.Content[i-i%2].Value
	}
	child := n.Content[i]
	for j := 0; n.Kind == yaml.SequenceNode && child.Kind == yaml.MappingNode && j < len(child.Content); j += 2 {
		if child.Content[j].Value == "id" {
			return child.Content[j+1].Value
		}
	}
	return child.Value
}
