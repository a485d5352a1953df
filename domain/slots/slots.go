// Package slots reads prompts that hold ${name} slots. $${ stands for ${ itself.
package slots

import (
	"errors"
	"strings"
)

// Split returns the names in a text's slots, and the pieces before, between and after them.
func Split(text string) (pieces, names []string, err error) {
	var piece strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return append(pieces, piece.String()+text), names, nil
		}
		piece.WriteString(before)
		if strings.HasSuffix(before, "$") {
			piece.WriteString("{")
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed || strings.Contains(name, "\n") {
			return nil, nil, errors.New("a ${ is never closed: write $${ if it is meant as text")
		}
		pieces, names, text = append(pieces, piece.String()), append(names, name), rest
		piece.Reset()
	}
}
