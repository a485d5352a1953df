package durable

import "slices"

// Asked reports whether the unit has put the question with this id, in this go or
// an earlier one.
func (u *Unit) Asked(id string) bool {
	u.run.mu.Lock()
	defer u.run.mu.Unlock()
	s := u.run.byID[u.ID]
	return s != nil && slices.Contains(s.questions, id)
}
