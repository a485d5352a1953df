package pipeline

import (
	"cmp"
	"context"

	"github.com/llm-kit-go/llm-kit/domain/durable"
)

// A call that itself kills the process must not be paid for without end. Noting
// every call before it is made would put a commit in front of each. But rows are
// begun in order, so those that a crash finds in flight are the first that are due
// afterwards, and only their calls need be counted.

// suspects returns how many of the rows that are due may have been in flight at a crash.
func (s *session) suspects() int {
	if !s.resumes() {
		return 0
	}
	return 2 * s.concurrency
}

// askSuspect counts a call as lost until it returns, and gives up on a question
// that has been lost too often.
func (s *session) askSuspect(ctx context.Context, r *row, q *question) error {
	key := s.ledgerKey() + "/lost/" + q.key
	lost, err := fetchOne[int](ctx, s, key)
	if err != nil {
		return err
	}
	if lost >= durable.MaxLost {
		q.note = s.reject(q.note, durable.ErrLost.Error(), policy{})
		return s.unit.Commit(func(f *durable.Facts) {
			keep(f, q.key, q.note)
			f.Keep(key, nil)
		})
	}
	if err := s.unit.Commit(func(f *durable.Facts) { keep(f, key, lost+1) }); err != nil {
		return err
	}
	err = s.call(ctx, r, q)
	return cmp.Or(err, s.unit.Commit(func(f *durable.Facts) { f.Keep(key, nil) }))
}
