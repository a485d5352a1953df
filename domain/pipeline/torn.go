package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// takeTorn deals with a last row that seems cut off. If it is only the start of one
// that was written, it is written again, whole. Otherwise a person may have typed
// it, in an editor that adds no last line end.
func (c *comparison) takeTorn(ctx context.Context, row table.Row) error {
	cells := row.Cells
	if open := slices.IndexFunc(cells, func(cell table.Cell) bool { return strings.HasPrefix(cell.Text, `"`) }); open >= 0 && row.Fault != "" {
		cells = cells[:open] // What follows a quote that never closes is not split rightly.
	}
	for len(cells) > 0 && cells[len(cells)-1].Text == "" {
		cells = cells[:len(cells)-1]
	}
	harmless := false
	err := c.scan(ctx, c.edition, func(written entry) {
		harmless = harmless || !c.taken[written.place] && c.startsWith(written, cells)
	})
	switch {
	case err != nil, harmless:
		return err
	case row.Fault == "" && c.hasStatus(row):
		return c.take(ctx, row)
	}
	c.lose(row, cmp.Or(row.Fault, "the row is cut off, and is not as it was written"))
	return nil
}

// startsWith reports whether cells, of which the last may be cut short, begin a written row.
func (c *comparison) startsWith(written entry, cells []table.Cell) bool {
	for place, cell := range cells {
		text := ""
		if at := c.sources[place]; at >= 0 {
			text = written.texts[at]
		}
		if found := strings.TrimPrefix(cell.Text, "'"); found != strings.TrimPrefix(text, "'") && (place < len(cells)-1 || !strings.HasPrefix(text, found)) {
			return false
		}
	}
	return true
}
