package pipeline

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// A roll lists the notes that a run's rows had when its last pass ended, as the first
// eight bytes of each key. Notes belong to no run, so only rolls tell which are still
// of use. Under rollKey is the number of its pages, once all are there.

const rollPageBytes = 1 << 20

func rollKey(run string) string { return "pipeline/" + run + "/roll" }

func rollPageKey(run string, page int) string { return fmt.Sprintf("%s/%08x", rollKey(run), page) }

// lastSurvey is the [session.survey] that ends a pass, and stores the roll.
func (s *session) lastSurvey(ctx context.Context, each func(*row) error) (*tally, error) {
	run, page, pages := s.unit.RunID(), []byte{}, 0
	flush := func(f *durable.Facts) {
		f.Keep(rollPageKey(run, pages), page)
		page, pages = []byte{}, pages+1
	}
	t, err := s.survey(ctx, func(r *row) error {
		for i := range r.questions {
			q := &r.questions[i]
			if q.note.State != "" {
				page = append(page, q.key[:8]...)
			}
			if q.shared.State != "" {
				page = append(page, q.request[:8]...)
			}
		}
		if err := each(r); err != nil || len(page) < rollPageBytes {
			return err
		}
		return s.unit.Commit(flush)
	})
	if err != nil {
		return nil, err
	}
	return t, s.unit.Commit(func(f *durable.Facts) {
		flush(f)
		keep(f, rollKey(run), pages)
	})
}

// dropRoll comes before any work, which an earlier pass's roll would leave out.
func (s *session) dropRoll(ctx context.Context) error {
	key := rollKey(s.unit.RunID())
	if pages, err := fetchOne[int](ctx, s, key); err != nil || pages == 0 {
		return err
	}
	return s.unit.Commit(func(f *durable.Facts) { f.Keep(key, nil) })
}

// readRoll adds a run's roll to the set, and reports whether it has one.
func readRoll(ctx context.Context, s store.Reader, run string, into *idSet) (found bool, err error) {
	var pages int
	if found, err = loadJSON(ctx, s, rollKey(run), &pages); !found {
		return false, err
	}
	for page := range pages {
		bodies, err := s.Values(ctx, rollPageKey(run, page))
		if err != nil || bodies[0] == nil {
			return false, err
		}
		for ids := bodies[0]; len(ids) >= 8; ids = ids[8:] {
			into.add(rowID(binary.BigEndian.Uint64(ids)))
		}
	}
	return true, nil
}
