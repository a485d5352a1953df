package durable

import (
	"cmp"
	"slices"
)

// Later says that the step is cheap to do again, as when its result follows from
// the journal. It then commits with the unit's next write, which saves a sync, and
// a crash before that loses it. It is not for a [Unit.Part].
func (f *Facts) Later() { f.later = true }

// Emit adds an event about the unit to its next write. So one that is emitted during
// a step commits with that step's result.
func (u *Unit) Emit(name string, payload map[string]any) {
	f := u.run.facts(u.ID)
	f.Emit(0, name, payload)
	u.postpone(f)
}

// postpone keeps f's records and events for the next write.
func (u *Unit) postpone(f *Facts) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.postponed = append(u.postponed, f)
}

// carry puts what was postponed at the head of f, which is about to commit.
func (u *Unit) carry(f *Facts) *Facts {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, earlier := range slices.Backward(u.postponed) {
		f.Records, f.Events = slices.Concat(earlier.Records, f.Records), slices.Concat(earlier.Events, f.Events)
		f.err = cmp.Or(earlier.err, f.err)
	}
	u.postponed = nil
	return f
}
