package pipeline

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// A roll lists the notes that a run's rows had when a pass ended, as the first eight
// bytes of each key. Notes belong to no run, so only rolls tell which are still of use.
// Under a roll's key is the number of its pages, once all are there.
//
// A trial may be of other prompts or models than its run's, so it has a roll apart.
// A run that has had nothing but a trial has, beside that, a roll of no pages.

const rollPageBytes = 1 << 20

func rollKey(run string) string      { return "pipeline/" + run + "/roll" }
func trialRollKey(run string) string { return "pipeline/" + run + "/trial-roll" }

func rollPageKey(roll string, page int) string { return fmt.Sprintf("%s/%08x", roll, page) }

// lastSurvey is the [session.survey] that ends a pass, and stores the roll.
func (s *session) lastSurvey(ctx context.Context, each func(*row) error) (*tally, error) {
	return s.enrol(ctx, rollKey(s.unit.RunID()), each)
}

// trialSurvey is [session.lastSurvey] for a trial.
func (s *session) trialSurvey(ctx context.Context, each func(*row) error) (*tally, error) {
	t, err := s.enrol(ctx, trialRollKey(s.unit.RunID()), each)
	if err != nil || s.resumes() {
		return t, err
	}
	return t, s.unit.Commit(func(f *durable.Facts) { keep(f, rollKey(s.unit.RunID()), 0) })
}

func (s *session) enrol(ctx context.Context, roll string, each func(*row) error) (*tally, error) {
	page, pages := []byte{}, 0
	flush := func(f *durable.Facts) {
		f.Keep(rollPageKey(roll, pages), page)
		page, pages = []byte{}, pages+1
	}
	// A new rule or validator hides the later steps' answers until it has judged the row.
	// They are of use again if it accepts what is stored, so the roll takes it that it will.
	var unjudged []*row
	lookBehind := func() error {
		err := s.lookUpWith(ctx, unjudged, s.fillAsAccepted)
		for _, r := range unjudged {
			page = r.appendNotes(page)
		}
		unjudged = nil
		return err
	}
	t, err := s.survey(ctx, func(r *row) error {
		err := each(r)
		if s.awaitsVerdict(r) {
			unjudged = append(unjudged, r)
		} else {
			page = r.appendNotes(page)
		}
		if err == nil && len(unjudged) > 0 && r.last {
			err = lookBehind()
		}
		if err != nil || len(page) < rollPageBytes {
			return err
		}
		return s.unit.Commit(flush)
	})
	if err != nil {
		return nil, err
	}
	return t, s.unit.Commit(func(f *durable.Facts) {
		flush(f)
		keep(f, roll, pages)
	})
}

func (r *row) appendNotes(page []byte) []byte {
	for i := range r.questions {
		q := &r.questions[i]
		if q.note.State != "" {
			page = append(page, q.key[:8]...)
		}
		if q.shared.State != "" {
			page = append(page, q.request[:8]...)
		}
	}
	return page
}

// awaitsVerdict reports whether a row has a stored answer that is yet to be judged.
func (s *session) awaitsVerdict(r *row) bool {
	return slices.ContainsFunc(r.questions, func(q question) bool {
		from, due := s.resume(&q)
		return due && from.State == unchecked
	})
}

// fillAsAccepted is [row.fill] as if an answer that is yet to be judged had passed.
func (s *session) fillAsAccepted(r *row, q *question) {
	if from, due := s.resume(q); due && from.State == unchecked {
		q.note, q.note.State = from, accepted
	}
	r.fill(q)
}

// dropRoll comes before any work, which an earlier pass's roll would leave out.
func (s *session) dropRoll(ctx context.Context) error {
	if s.pass.Sample > 0 {
		return nil // The run's roll stays true of all but the trial's own few answers.
	}
	key := rollKey(s.unit.RunID())
	if found, err := loadJSON(ctx, s.Engine.Store(), key, new(int)); !found {
		return err
	}
	return s.unit.Commit(func(f *durable.Facts) { f.Keep(key, nil) })
}

// readRoll adds a roll to the set, and reports whether there is one, and of how many pages.
func readRoll(ctx context.Context, s store.Reader, roll string, into *idSet) (pages int, found bool, err error) {
	if found, err = loadJSON(ctx, s, roll, &pages); !found {
		return 0, false, err
	}
	for page := range pages {
		bodies, err := s.Values(ctx, rollPageKey(roll, page))
		if err != nil || bodies[0] == nil {
			return 0, false, err
		}
		for ids := bodies[0]; len(ids) >= 8; ids = ids[8:] {
			into.add(rowID(binary.BigEndian.Uint64(ids)))
		}
	}
	return pages, true, nil
}
