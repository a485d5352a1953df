package tablefile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// sampleRows is how far down a header is looked for.
const sampleRows = 30

// grid makes a table of bare rows of cells: it finds the header, drops what is
// blank, and gives every row the header's width.
type grid struct {
	io.Closer
	read    func() (table.Row, error)
	sample  []table.Row
	above   []table.Row
	columns []string
	// margin is how many blank columns lie left of the table.
	margin int
	// fit ranks this reading of a file against others. Higher is better.
	fit []int
}

func newGrid(read func() (table.Row, error), file io.Closer, expect []string) (*grid, error) {
	g := &grid{Closer: file, read: read}
	for size := 0; len(g.sample) < sampleRows && (size < MaxRowBytes || len(g.sample) < 2); {
		row, err := g.filledRow()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, c := range row.Cells {
			size += len(c.Text)
		}
		g.sample = append(g.sample, row)
	}
	if len(g.sample) == 0 {
		return nil, errors.New("it is empty: the first row must name the columns")
	}
	at, found := findHeader(g.sample, expect)
	header := g.sample[at].Cells
	if len(header) == maxColumns && g.sample[at].Fault != "" {
		return nil, fmt.Errorf("line %d: %s", g.sample[at].Line, g.sample[at].Fault)
	}
	g.margin = len(header)
	width, even := span(header), 0
	for _, row := range g.sample[at:] {
		g.margin = min(g.margin, slices.IndexFunc(row.Cells, isFilled))
		if len(row.Cells) == len(header) && row.Fault == "" {
			even++
			width = max(width, span(row.Cells)) // A column may have cells and no name.
		}
	}
	for i, c := range header[g.margin:width] {
		name := strings.TrimSpace(strings.Trim(c.Text, "\ufeff"))
		if name == "" {
			name = fmt.Sprint("column_", i+1)
		}
		g.columns = append(g.columns, name)
	}
	for i, row := range g.sample[:at] {
		if row = g.shape(row); i >= g.blockOf(at) && g.isDataLike(row, expect) {
			row.Fault = fmt.Sprintf("it looks like a row of data, and stands above the header on line %d: "+
				"move it below that or, if it is a title, put an empty row after it", g.sample[at].Line)
		} else {
			row.Fault = ""
		}
		g.above = append(g.above, row)
	}
	g.sample, g.fit = g.sample[at+1:], []int{found, min(filled(header), 2), even, filled(header)}
	return g, nil
}

// blockOf returns the first of the sample's rows that no empty row parts from the one at end.
func (g *grid) blockOf(end int) int {
	for ; end > 0; end-- {
		before := g.sample[end-1]
		next := before.Line + 1
		for _, c := range before.Cells {
			if c.Kind == table.Plain { // Only in a text file does a cell take up lines.
				next += strings.Count(c.Text, "\n")
			}
		}
		if g.sample[end].Line > next {
			break
		}
	}
	return end
}

// isDataLike reports whether a row fills most columns, or all that are expected.
// One cell alone is a title, unless the table has one column.
func (g *grid) isDataLike(row table.Row, expect []string) bool {
	n, named, given := filled(row.Cells), 0, 0
	for i, column := range g.columns {
		if slices.ContainsFunc(expect, func(name string) bool { return table.Fold(name) == table.Fold(column) }) {
			named++
			given += filled(row.Cells[i : i+1])
		}
	}
	return 2*n > len(g.columns) || n > 1 && named > 0 && given == named
}

// findHeader returns the row that names the most of the expected columns, and how
// many. A title that happens to name one is told apart by standing alone.
func findHeader(sample []table.Row, expect []string) (at, found int) {
	widths := make([]int, len(sample))
	for i, row := range sample {
		widths[i] = filled(row.Cells)
	}
	slices.Sort(widths)
	usual := widths[len(widths)/2]

	// lastIn holds, by expected name, the last row that had it.
	lastIn := make(map[string]int, len(expect))
	for _, name := range expect {
		lastIn[table.Fold(name)] = -1
	}
	var best []int
	for i, row := range sample {
		named := 0
		for _, c := range row.Cells {
			name := table.Fold(c.Text)
			if last, expected := lastIn[name]; expected && last < i {
				lastIn[name], named = i, named+1
			}
		}
		// With nothing else to go by, it is the first row about as wide as most.
		wide := min(filled(row.Cells), usual/2+1)
		if named > 0 {
			wide = min(wide, 2)
		}
		if rank := []int{named, wide}; slices.Compare(rank, best) > 0 {
			at, best = i, rank
		}
	}
	return at, best[0]
}

func isFilled(c table.Cell) bool { return strings.TrimSpace(c.Text) != "" }

func filled(cells []table.Cell) (n int) {
	for _, c := range cells {
		if isFilled(c) {
			n++
		}
	}
	return n
}

// span is the number of cells up to the last that is filled.
func span(cells []table.Cell) int {
	n := len(cells)
	for n > 0 && !isFilled(cells[n-1]) {
		n--
	}
	return n
}

func (g *grid) filledRow() (table.Row, error) {
	for {
		if row, err := g.read(); err != nil || span(row.Cells) > 1 || span(row.Cells) == 1 && !isPadding(row.Cells[0].Text) {
			return row, err
		}
	}
}

func (g *grid) Columns() []string { return g.columns }

func (g *grid) Above() []table.Row { return g.above }

func (g *grid) Next() (row table.Row, err error) {
	if len(g.sample) > 0 {
		row, g.sample = g.sample[0], g.sample[1:]
	} else if row, err = g.filledRow(); err != nil {
		return row, err
	}
	return g.shape(row), nil
}

// shape gives a row the header's width.
func (g *grid) shape(row table.Row) table.Row {
	end := g.margin + len(g.columns)
	if short := end - len(row.Cells); short > 0 {
		row.Cells = append(row.Cells, make([]table.Cell, short)...)
	}
	if outside := slices.DeleteFunc(slices.Concat(row.Cells[:g.margin], row.Cells[end:]), func(c table.Cell) bool { return !isFilled(c) }); len(outside) > 0 {
		texts := make([]string, len(outside))
		for i, c := range outside {
			texts[i] = c.Text
		}
		row.Fault = fmt.Sprintf("it has cells under no column of the header (%q): name their column, or quote text that holds a separator", texts)
	}
	row.Cells = row.Cells[g.margin:end]
	return row
}
