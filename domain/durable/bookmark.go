package durable

import "context"

// Bookmark is where a unit's journal ended when a pass over it did. A worker that
// still has in memory all that the journal says keeps one, to be spared reading
// it again. The zero value marks nothing.
type Bookmark struct {
	run, unit string
	// created tells the run from a later one that took its id.
	created, epoch int64
	numbered       int
}

// Bookmark marks the end of the unit's journal. The unit must take no more steps.
func (u *Unit) Bookmark() Bookmark {
	u.mu.Lock()
	defer u.mu.Unlock()
	return Bookmark{u.run.ID, u.ID, u.run.CreatedAt.UnixMicro(), u.run.lease.Epoch, u.numbered}
}

// EndsAt reports whether b marks the run's only unit, and no one has owned the run since.
func (r *Run) EndsAt(b Bookmark) bool {
	return r.ID == b.run && r.CreatedAt.UnixMicro() == b.created && r.lease.Epoch == b.epoch+1 && len(r.slots) == 1 && r.byID[b.unit] != nil
}

// WorkFrom is [Run.Work] for a run of one unit. If the run [Run.EndsAt] b, the
// unit's [Past] may be left empty, so its steps must have new keys.
func (r *Run) WorkFrom(ctx context.Context, b Bookmark, worker Worker) error {
	if !r.EndsAt(b) {
		return r.Work(ctx, Pass{}, worker)
	}
	r.fresh = true
	return r.Work(ctx, Pass{}, func(ctx context.Context, u *Unit) (Verdict, error) {
		u.numbered = max(u.numbered, b.numbered)
		return worker(ctx, u)
	})
}
