package pipeline

// idSet is a set of digests in under half the memory of a map. It is the one thing
// that grows with a pipeline's rows. The zero value is empty.
type idSet struct {
	// slots is a power of two long. A digest lies in the first free slot from its own on.
	slots []rowID
	size  int
}

// add reports whether id is new.
func (s *idSet) add(id rowID) bool {
	if s.size >= len(s.slots)*3/4 {
		old := s.slots
		*s = idSet{slots: make([]rowID, max(2*len(old), 1024))}
		for _, id := range old {
			if id != 0 {
				s.add(id)
			}
		}
	}
	id = max(id, 1) // Zero marks a free slot.
	for at := id; ; at++ {
		switch slot := &s.slots[at&rowID(len(s.slots)-1)]; *slot {
		case id:
			return false
		case 0:
			*slot = id
			s.size++
			return true
		}
	}
}
