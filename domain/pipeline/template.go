package pipeline

import (
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/slots"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// template is text with slots, each after a piece of it.
type template struct {
	pieces []string
	slots  []slot
}

// slot is a place for a cell, or for the whole answer of a step with several.
type slot struct {
	column int
	// step wrote the cell. It is nil for one of the input's.
	step  *step
	whole bool
}

// parse reads text, and asks find what each name stands for.
func parse(text string, find func(name string) (slot, error)) (template, error) {
	pieces, names, err := slots.Split(text)
	t := template{pieces: pieces}
	for _, name := range names {
		s, err := find(name)
		if err != nil {
			return t, fmt.Errorf("${%s}: %w", name, err)
		}
		t.slots = append(t.slots, s)
	}
	return t, err
}

// render fills the slots from a row's cells.
func (t template) render(cells []table.Cell) string {
	if len(t.slots) == 0 {
		return t.pieces[0]
	}
	var b strings.Builder
	for i, s := range t.slots {
		b.WriteString(t.pieces[i])
		if s.whole {
			b.Write(table.AppendObject(nil, s.step.columns, s.step.cellsOf(cells)))
		} else {
			b.WriteString(plainText(cells[s.column].Text))
		}
	}
	b.WriteString(t.pieces[len(t.slots)])
	return b.String()
}

// plainText makes a cell the same however it was saved. Spaces around a single
// line are strays, while those around several may be indentation.
func plainText(text string) string {
	if !strings.ContainsAny(text, "\r\n") {
		return strings.TrimSpace(text)
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
