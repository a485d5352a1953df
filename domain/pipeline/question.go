package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// question is one step of one row.
type question struct {
	step *step
	// edited means that a person wrote all its cells, so that no model need.
	edited bool
	// posed means that the steps it needs are settled, and the rest is filled in.
	posed          bool
	system, prompt string
	// request is the key of what is sent, and key that of what is sent and how it
	// is judged. With nothing to judge it they are one. Otherwise request holds
	// the first answer that any row accepted, for others to try before they pay.
	request, key string
	note, shared note
}

func (q *question) settled() bool { return q.edited || q.note.State == accepted }

// pose words a question about a row, if it can be yet and is not already.
func (s *session) pose(r *row, q *question) bool {
	st := q.step
	if q.posed || q.edited || slices.ContainsFunc(st.needs, func(need *step) bool { return !r.questions[need.no].settled() }) {
		return false
	}
	q.posed, q.system, q.prompt = true, st.system.render(r.Cells), st.prompt.render(r.Cells)
	q.request = digest(st.asks, q.system, q.prompt)
	if q.key = q.request; st.judges != "" {
		parts := []string{q.request, st.judges}
		for _, rule := range st.rules {
			parts = append(parts, rule.value.render(r.Cells))
		}
		if len(st.Validators) > 0 {
			parts = append(parts, string(table.AppendObject(nil, s.columns, r.Cells[:s.inputs])))
		}
		q.key = digest(parts...)
	}
	return true
}

// lookUp brings the rows as far as the store and the edits can, with no call.
func (s *session) lookUp(ctx context.Context, page []*row) error {
	if s.submitting { // Someone is waiting, and the worker that leads looks them up anyway.
		return ctx.Err()
	}
	return s.lookUpWith(ctx, page, (*row).fill)
}

// lookUpWith goes step by step, and has fill put in each answer that later steps are to see.
func (s *session) lookUpWith(ctx context.Context, page []*row, fill func(*row, *question)) error {
	asOf := s.flights.writes.Load()
	for _, r := range page {
		if r.asOf = asOf; r.Fault == "" {
			r.questions = make([]question, len(s.steps))
		}
	}
	for _, st := range s.steps {
		var posed []*question
		for _, r := range page {
			if r.Fault != "" {
				continue
			}
			q := &r.questions[st.no]
			if q.step, q.edited = st, r.edit.covers(st.columns); s.pose(r, q) {
				posed = append(posed, q)
			}
		}
		if err := s.load(ctx, posed...); err != nil {
			return err
		}
		for _, r := range page {
			if r.Fault == "" {
				fill(r, &r.questions[st.no])
			}
		}
	}
	return nil
}

// load reads the questions' notes.
func (s *session) load(ctx context.Context, questions ...*question) error {
	keys := make([]string, 0, len(questions))
	for _, q := range questions {
		if keys = append(keys, q.key); q.request != q.key {
			keys = append(keys, q.request)
		}
	}
	notes, err := fetch[note](ctx, s, keys...)
	if err != nil {
		return err
	}
	next := func(st *step) (n note) {
		// An answer from a fallback that has since been dropped is none.
		if n, notes = notes[0], notes[1:]; n.State != abandoned && !st.trusts(n.By) {
			return note{}
		}
		return n
	}
	for _, q := range questions {
		if q.note = next(q.step); q.request != q.key {
			q.shared = next(q.step)
		}
	}
	return nil
}

// fill puts a question's answer in the row's cells, and a person's edits over it.
func (r *row) fill(q *question) {
	cells := q.step.cellsOf(r.Cells)
	if q.note.State == accepted {
		copy(cells, q.step.cells(q.note.Answer))
	}
	r.edit.apply(q.step.columns, cells)
}

// resume returns the note from which this session would go on with a question,
// and whether it has anything to do.
func (s *session) resume(q *question) (from note, due bool) {
	from = q.note
	ours := from.Run == s.stamp || !s.pass.Retry && strings.HasPrefix(from.Run, s.runID+"@")
	switch {
	case q.settled(), from.State == abandoned && ours:
		return from, false
	case ours, from.State == unchecked:
		return from, true
	case q.shared.State == accepted, q.shared.State == unchecked:
		return note{State: unchecked, Answer: q.shared.Answer, By: q.shared.By, Talks: from.Talks}, true
	}
	return note{Talks: from.Talks}, true
}

// due reports whether this session has work to do on a row.
func (s *session) due(r *row) bool {
	if status, _ := r.status(); status == OK || s.pass.Retry && status != Failed || !s.chosen(r) {
		return false
	}
	return slices.ContainsFunc(r.questions, func(q question) bool {
		_, due := s.resume(&q)
		return q.posed && due
	})
}

// chosen reports whether a row is among those that the pass is limited to.
func (s *session) chosen(r *row) bool {
	return (s.pass.Limit == 0 || r.no < s.pass.Limit) && (s.sample == nil || s.sample[r.id])
}
