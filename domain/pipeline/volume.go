package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// volume is a table that is kept in the store, a page under each key. It is never
// changed, only replaced. Its JSON form is a stored format.
type volume struct {
	Key     string   `json:"key"`
	Columns []string `json:"columns"`
	Pages   int      `json:"pages"`
}

func (v *volume) pageKey(page int) string { return fmt.Sprintf("%s/%08x", v.Key, page) }

// discard removes the pages of a volume that has been replaced.
func (v *volume) discard(f *durable.Facts) {
	for page := range v.Pages {
		f.Keep(v.pageKey(page), nil)
	}
}

func (v *volume) source(s store.Reader, name string) table.Source {
	return paged{name, v.Columns, v.Pages, func(ctx context.Context, page int) (rows []table.Row, err error) {
		found, err := loadJSON(ctx, s, v.pageKey(page), &rows)
		if err == nil && !found {
			err = fmt.Errorf("%s were replaced while they were being read: try again", name)
		}
		return rows, err
	}}
}

func loadJSON(ctx context.Context, s store.Reader, key string, into any) (found bool, err error) {
	bodies, err := s.Values(ctx, key)
	if err != nil || bodies[0] == nil {
		return false, err
	}
	if err := json.Unmarshal(bodies[0], into); err != nil {
		return false, fmt.Errorf("a value in the store is damaged: %w", err)
	}
	return true, nil
}

// pile gathers rows until there are enough to store or send together.
type pile struct {
	rows []table.Row
	size int
}

// add copies a row, and reports whether the pile is full.
func (p *pile) add(r table.Row, cells []table.Cell, most int) bool {
	r.Cells = slices.Clone(cells)
	for _, c := range cells {
		p.size += len(c.Text)
	}
	p.rows = append(p.rows, r)
	return len(p.rows) >= most || p.size >= pageBytes
}

func (p *pile) take() []table.Row {
	rows := p.rows
	*p = pile{}
	return rows
}

// binder writes a volume.
type binder struct {
	volume
	unit *durable.Unit
	pile pile
}

func (s *session) newBinder(name string, columns []string) *binder {
	return &binder{volume: volume{Key: "pipeline/" + s.stamp + "/" + name, Columns: columns}, unit: s.unit}
}

func (b *binder) add(r table.Row, cells []table.Cell) error {
	if !b.pile.add(r, cells, 4*pageRows) {
		return nil
	}
	return b.unit.Commit(b.flush)
}

func (b *binder) flush(f *durable.Facts) {
	if rows := b.pile.take(); len(rows) > 0 {
		keep(f, b.pageKey(b.Pages), rows)
		b.Pages++
	}
}

// paged is a [table.Source] that is loaded a page at a time.
type paged struct {
	name    string
	columns []string
	pages   int
	load    func(ctx context.Context, page int) ([]table.Row, error)
}

func (p paged) String() string { return p.name }

func (p paged) Open(ctx context.Context, _ []string) (table.Reader, error) {
	return &pagedReader{paged: p, ctx: ctx}, nil
}

type pagedReader struct {
	paged
	ctx  context.Context // A reader's Next takes none.
	page int
	rows []table.Row
}

func (r *pagedReader) Columns() []string { return r.columns }
func (r *pagedReader) Close() error      { return nil }

func (r *pagedReader) Next() (row table.Row, err error) {
	for ; len(r.rows) == 0; r.page++ {
		if r.page == r.pages {
			return row, io.EOF
		}
		if r.rows, err = r.load(r.ctx, r.page); err != nil {
			return row, err
		}
	}
	row, r.rows = r.rows[0], r.rows[1:]
	return row, nil
}
