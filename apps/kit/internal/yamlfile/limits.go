package yamlfile

import (
	"bytes"
	"fmt"

	"gopkg.in/yaml.v3"
)

const (
	// MaxBytes limits a file.
	MaxBytes = 64 << 20
	// maxMarks limits the signs that can each start a value.
	maxMarks = 8_000_000
	// maxExpanded limits a file once its aliases are followed.
	maxExpanded = 4 * MaxBytes
	// nodeCost is what any value counts for in that, beside its text.
	nodeCost = 16
	// maxDepth limits nesting, and so also ends an alias that contains itself.
	maxDepth = 100
)

// checkMarks bounds the number of values before any is parsed. The parser holds them
// all, and one that takes two bytes in the file takes a hundred times that in memory.
func checkMarks(path string, data []byte) error {
	marks := 0
	for _, mark := range []byte(",:-?[{") {
		marks += bytes.Count(data, []byte{mark})
	}
	if marks > maxMarks {
		return fmt.Errorf("%s is over the limit of %d commas, colons, dashes, question marks and brackets: split it up", path, maxMarks)
	}
	return nil
}

// extent is how large and how deep a value is, with its aliases followed.
type extent struct{ size, depth int }

// checkExtent measures each anchored value once, so a small file that would expand
// without end is refused at once.
func checkExtent(path string, root *yaml.Node) error {
	known := map[*yaml.Node]extent{}
	var measure func(n *yaml.Node, level int) (extent, error)
	measure = func(n *yaml.Node, level int) (extent, error) {
		line := n.Line
		if n.Kind == yaml.AliasNode {
			n = n.Alias
		}
		e, measured := known[n]
		if !measured {
			e = extent{nodeCost + len(n.Value), 1}
		}
		for i := 0; !measured && level <= maxDepth && i < len(n.Content) && e.size <= maxExpanded; i++ {
			child, err := measure(n.Content[i], level+1)
			if err != nil {
				return e, err
			}
			e = extent{e.size + child.size, max(e.depth, child.depth+1)}
		}
		switch {
		case level+e.depth-1 > maxDepth:
			return e, fmt.Errorf("%s:%d: values nest more than %d deep", path, line, maxDepth)
		case e.size > maxExpanded:
			return e, fmt.Errorf("%s:%d: with its aliases followed, the file is over the limit of %d MiB", path, line, maxExpanded>>20)
		case n.Anchor != "":
			known[n] = e
		}
		return e, nil
	}
	_, err := measure(root, 1)
	return err
}
