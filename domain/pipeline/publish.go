package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// errChanged means that the output was saved by someone else while its draft was being written.
var errChanged = errors.New("it keeps being changed by another program")

// header returns the output's columns. Last come those of a person's that the pipeline does not have.
func (s *session) header() []string {
	header := slices.Concat(s.columns, s.ownColumns())
	for _, name := range s.edits.Columns {
		if indexOf(header, name) < 0 {
			header = append(header, name)
		}
	}
	return header
}

// output appends a row's cells in the output to cells.
func (s *session) output(cells []table.Cell, header []string, r *row) []table.Cell {
	status, reason := r.status()
	if r.Fault != "" {
		reason = fmt.Sprintf("line %d of the input: %s", r.Line, reason)
	}
	cells = append(append(cells, r.Cells...), table.Text(status), table.Text(reason))
	if s.key < 0 {
		cells = append(cells, table.Text(r.id.String()))
	}
	for len(cells) < len(header) {
		cells = append(cells, table.Cell{Kind: table.Absent})
	}
	r.edit.apply(header, cells)
	return cells
}

// allowed returns an obstacle, unless the pass was told to go ahead all the same.
func (s *session) allowed(obstacle error) error {
	if s.pass.Overwrite || s.pass.Sample > 0 {
		return nil
	}
	return obstacle
}

// publish replaces the output, and reports on what it holds.
func (s *session) publish(ctx context.Context) (t *tally, err error) {
	for range 3 {
		if t, err = s.publishOnce(ctx); !errors.Is(err, errChanged) {
			return t, err
		}
	}
	return nil, fmt.Errorf("%s was not written: %w", s.document, err)
}

func (s *session) publishOnce(ctx context.Context) (*tally, error) {
	if err := s.reconcile(ctx); err != nil {
		return nil, err
	}
	header := s.header()
	next := &edition{Columns: header, Inputs: s.inputs, Key: s.key, Over: s.version}
	if s.key < 0 {
		next.Key = slices.Index(header, IDColumn)
	}
	if s.last != nil {
		next.Shelf = 1 - s.last.Shelf
	}
	// The other shelf is about to be written over, so no edition may still claim it.
	if err := s.enter(s.last, nil, nil); err != nil {
		return nil, err
	}
	draft, err := s.Output.Draft(ctx, header)
	if err != nil {
		return nil, err
	}
	defer draft.Close()

	copier, cells := &copier{session: s, edition: next}, []table.Cell(nil)
	t, err := s.lastSurvey(ctx, func(r *row) error {
		cells = s.output(cells[:0], header, r)
		if err := draft.Write(cells); err != nil || s.document == nil {
			return err
		}
		return copier.add(r.id, cells)
	})
	if err != nil {
		return nil, err
	}
	if err := s.allowed(t.Obstacle); err != nil {
		return nil, err
	}
	if next.Version, err = draft.Seal(); err != nil {
		return nil, err
	}
	if s.document == nil {
		return t, draft.Commit()
	}
	next.Edits = edits{Rows: map[rowID]*edit{}, Columns: s.edits.Columns}
	for id := range t.matched {
		next.Edits.Rows[id] = s.edits.Rows[id]
	}
	copier.endLeaf()
	if err := s.enter(s.last, next, copier.flush); err != nil {
		return nil, err
	}
	if err := s.replace(ctx, draft, next.Version, t.Obstacle != nil || s.discarded); err != nil {
		return nil, err
	}
	t.Obstacle = nil
	return t, s.enter(next, nil, func(f *durable.Facts) {
		for leaf := 0; s.last != nil && leaf < s.last.Leaves; leaf++ {
			f.Keep(s.leafKey(s.last.Shelf, leaf), nil)
		}
	})
}

// enter stores the ledger, together with what more adds.
func (s *session) enter(current, next *edition, more func(*durable.Facts)) error {
	s.ledger.Current, s.ledger.Next = current, next
	return s.unit.Commit(func(f *durable.Facts) {
		if more != nil {
			more(f)
		}
		keep(f, s.ledgerKey(), s.ledger)
	})
}

// replace commits a draft, unless the output is the same already or has changed since it was read.
func (s *session) replace(ctx context.Context, draft table.Draft, version string, loses bool) error {
	switch now, err := s.document.Version(ctx); {
	case err != nil:
		return err
	case now != s.version:
		return errChanged
	case now == version:
		return nil
	case now != "" && loses:
		backup, err := s.document.Backup(ctx)
		if err != nil {
			return fmt.Errorf("%s was left as it is, since it could not be backed up: %w", s.document, err)
		}
		s.say("%s as it was is kept in %s.", s.document, backup)
	}
	return draft.Commit()
}
