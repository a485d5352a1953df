package yamlfile

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// Node is a value in a file, or the place of one that is absent. Null is absent.
type Node struct {
	// Name is the key that the value stands under.
	Name string

	file *File
	node *yaml.Node
	line int
	// misspelt marks the stand-in for a key that was misspelt.
	misspelt bool
}

func (n Node) child(name string, value *yaml.Node) Node {
	c := Node{Name: name, file: n.file, node: value, line: value.Line}
	if value.Kind == yaml.AliasNode {
		c.node = value.Alias
	}
	if c.node.ShortTag() == "!!null" && c.node.Kind == yaml.ScalarNode {
		c.node = nil
	}
	return c
}

// Present reports whether there is a value.
func (n Node) Present() bool { return n.node != nil }

// Line is where the value stands, or else the mapping that lacks it.
func (n Node) Line() int { return n.line }

// IsList reports whether the value is a sequence.
func (n Node) IsList() bool { return n.Present() && n.node.Kind == yaml.SequenceNode }

// IsMap reports whether the value is a mapping.
func (n Node) IsMap() bool { return n.Present() && n.node.Kind == yaml.MappingNode }

// Fail records a fault at the value.
func (n Node) Fail(format string, args ...any) {
	n.file.faults = append(n.file.faults, fault{n.line, fmt.Sprintf(format, args...)})
}

// Check records err, if there is one, as a fault in the value.
func (n Node) Check(err error) {
	if err != nil {
		n.Fail("%s: %v", n.Name, err)
	}
}

// Want records that the value should have been something else.
func (n Node) Want(what string) {
	got := "a mapping"
	switch {
	case n.IsList():
		got = "a list"
	case !n.IsMap() && len(n.node.Value) > 12: // It could be a key, pasted in the wrong place.
		got = "text"
	case !n.IsMap():
		got = fmt.Sprintf("%q", n.node.Value)
	}
	name := n.Name
	if name == "" {
		name = "the file"
	}
	n.Fail("%s must be %s, not %s", name, what, got)
}

// Items returns the values of a list.
func (n Node) Items() []Node {
	if !n.IsList() {
		if n.Present() {
			n.Want("a list")
		}
		return nil
	}
	items := make([]Node, len(n.node.Content))
	for i, item := range n.node.Content {
		items[i] = n.child("an item of "+n.Name, item)
	}
	return items
}

// Entries returns the values of a mapping, in order and with << merged in.
func (n Node) Entries() []Node {
	if !n.IsMap() {
		if n.Present() {
			n.Want("a mapping")
		}
		return nil
	}
	var entries, merged []Node
	lines := map[string]int{}
	for pair := range slices.Chunk(n.node.Content, 2) {
		value := n.child(pair[0].Value, pair[1])
		value.line = pair[0].Line
		switch first, repeated := lines[value.Name]; {
		case pair[0].ShortTag() == "!!merge" && value.IsList():
			for _, item := range value.Items() {
				merged = append(merged, item.Entries()...)
			}
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, value.Entries()...)
		case pair[0].Kind != yaml.ScalarNode:
			value.Fail("a key must be plain text: if this is a value that starts with { or [, quote it")
		case repeated:
			value.Fail("%q is given twice, first on line %d", value.Name, first)
		default:
			lines[value.Name] = value.line
			entries = append(entries, value)
		}
	}
	for _, value := range merged {
		if _, given := lines[value.Name]; !given {
			lines[value.Name] = value.line
			entries = append(entries, value)
		}
	}
	return entries
}

// Fields is a mapping with a fixed set of keys.
type Fields struct {
	// Node is the mapping itself.
	Node
	values []Node
}

// Fields reads a mapping that may have only the given keys.
func (n Node) Fields(keys ...string) Fields {
	f := Fields{Node: n}
	for _, value := range n.Entries() {
		if slices.Contains(keys, value.Name) {
			f.values = append(f.values, value)
			continue
		}
		value.Fail("unknown key %q: %s", value.Name, spell.Hint(value.Name, keys))
		// Read as what was meant, it is not also reported as missing.
		if meant, ok := spell.Nearest(value.Name, keys); ok {
			f.values = append(f.values, Node{Name: meant, file: n.file, line: value.line, misspelt: true})
		}
	}
	return f
}

// Get returns the value under a key. Further keys are other spellings of it, and
// only one may be used.
func (f Fields) Get(keys ...string) Node {
	found := Node{Name: keys[0], file: f.file, line: f.line}
	for _, value := range f.values {
		switch {
		case !slices.Contains(keys, value.Name):
		case !found.Present():
			found = value
		case value.Present():
			value.Fail("%q and %q mean the same: keep one", found.Name, value.Name)
		}
	}
	return found
}

// Missing records that a value which is needed is absent, unless a fault already
// explains why.
func (n Node) Missing(format string, args ...any) {
	if !n.misspelt {
		n.Fail(format, args...)
	}
}

// Or returns n if it was given, and otherwise other. If neither was, a fault is
// recorded at n.
func (n Node) Or(other Node) Node {
	if !n.Present() && !n.misspelt && (other.Present() || other.misspelt) {
		return other
	}
	return n
}

// IsBlank reports whether the value is text with nothing in it but spaces.
func (n Node) IsBlank() bool {
	return n.Present() && n.node.Kind == yaml.ScalarNode && strings.TrimSpace(n.node.Value) == ""
}
