package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// ErrWouldLose means that replacing the output would lose something of a person's.
// [Pass.Overwrite] goes ahead, after a backup.
var ErrWouldLose = errors.New("it was left as it is")

// ErrNoRecord comes with [ErrWouldLose] for an output that another store, or a person, wrote.
var ErrNoRecord = errors.New("this store has no record of writing it")

// edits are the cells of the output that are a person's. Its JSON form is a stored format.
type edits struct {
	Rows map[rowID]*edit `json:"rows,omitempty"`
	// Columns are those in which a person has written, or which a person added.
	Columns []string `json:"columns,omitempty"`
}

// edit is what a person wrote in one row. A nil edit has no cells.
type edit struct {
	// Name is the row's key, for messages.
	Name string `json:"name"`
	// Cells are by the folded name of their column.
	Cells map[string]table.Cell `json:"cells"`
}

func (e *edit) covers(columns []string) bool {
	return e != nil && !slices.ContainsFunc(columns, func(name string) bool {
		_, has := e.Cells[table.Fold(name)]
		return !has
	})
}

func (e *edit) apply(columns []string, cells []table.Cell) {
	if e == nil {
		return
	}
	for i, name := range columns {
		if cell, has := e.Cells[table.Fold(name)]; has {
			cells[i] = cell
		}
	}
}

func (e edits) clone() edits {
	c := edits{Rows: make(map[rowID]*edit, len(e.Rows)), Columns: slices.Clone(e.Columns)}
	for id, row := range e.Rows {
		c.Rows[id] = &edit{row.Name, maps.Clone(row.Cells)}
	}
	return c
}

func (e *edits) addColumn(name string) {
	if indexOf(e.Columns, name) < 0 {
		e.Columns = append(e.Columns, name)
	}
}

func (e *edits) set(id rowID, name, column string, cell table.Cell) {
	if e.Rows[id] == nil {
		e.Rows[id] = &edit{name, map[string]table.Cell{}}
	}
	e.Rows[id].Cells[table.Fold(column)] = cell
	e.addColumn(column)
}

func (e *edits) unset(id rowID, column string) {
	if row := e.Rows[id]; row != nil {
		if delete(row.Cells, table.Fold(column)); len(row.Cells) == 0 {
			delete(e.Rows, id)
		}
	}
}

// reconcile finds out what people have done to the output since it was written.
// It does nothing if the output is as it was the last time.
func (s *session) reconcile(ctx context.Context) error {
	if s.document == nil {
		return nil
	}
	version, err := s.document.Version(ctx)
	if err != nil || s.reconciled && version == s.version {
		return err
	}
	s.reconciled, s.version, s.obstacle = true, version, nil
	editions := slices.DeleteFunc([]*edition{s.ledger.Next, s.ledger.Current}, func(e *edition) bool {
		return e == nil || e == s.ledger.Next && e.Over == version && version != "" // It never took the output's place.
	})
	untouched := slices.IndexFunc(editions, func(e *edition) bool { return version == "" || version == e.Version })
	switch {
	case untouched >= 0:
		s.last, s.edits = editions[untouched], editions[untouched].Edits
	case len(editions) > 0:
		err = s.harvest(ctx, editions)
	case version != "":
		s.obstacle = fmt.Errorf("%s exists, and %w, so %w", s.document, ErrNoRecord, ErrWouldLose)
	}
	if s.pass.DiscardEdits {
		s.discarded, s.edits = len(s.edits.Rows)+len(s.edits.Columns) > 0, edits{}
	}
	return err
}

// harvest takes the edits from an output that has changed. If it may stem from
// several editions, it is taken to stem from the one that it differs from least.
func (s *session) harvest(ctx context.Context, editions []*edition) error {
	var best *comparison
	for _, e := range editions {
		c, err := s.compare(ctx, e)
		if err != nil {
			return err
		}
		if best == nil || c.differences < best.differences {
			best = c
		}
	}
	s.last, s.edits = best.edition, best.edits
	if best.fault != nil {
		s.obstacle = fmt.Errorf("%w. It may hold edits, so %w", best.fault, ErrWouldLose)
	}
	return nil
}

// orphans is the obstacle of edited rows that the input no longer has, if there are any.
func (s *session) orphans(matched map[rowID]bool) error {
	var names []string
	for id, row := range s.edits.Rows {
		if !matched[id] {
			names = append(names, cmp.Or(row.Name, "one with no key"))
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	if extra := len(names) - 5; extra > 0 {
		names = append(names[:5], fmt.Sprintf("and %d more", extra))
	}
	return fmt.Errorf("%s has edited rows that %s no longer has (%s), so %w", s.document, s.Input, strings.Join(names, ", "), ErrWouldLose)
}
