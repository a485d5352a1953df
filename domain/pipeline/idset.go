package pipeline

import "math/bits"

// idSet is a set of digests in about 11 bytes each. It is the one thing that grows with
// a pipeline's rows. Its parts grow apart and by little, so it is never held twice.
// The zero value is empty.
type idSet struct {
	parts [256]idTable
	size  int
}

// idTable holds a digest in the first free slot from its own on. Zero marks a free slot.
type idTable struct {
	slots []rowID
	size  int
}

func (s *idSet) has(id rowID) bool {
	t := &s.parts[byte(id)]
	return t.size > 0 && *t.slot(max(id, 1)) != 0
}

// add reports whether id is new.
func (s *idSet) add(id rowID) bool {
	t := &s.parts[byte(id)]
	if t.size >= len(t.slots)*7/8 {
		old := t.slots
		t.slots = make([]rowID, len(old)*4/3+8)
		for _, kept := range old {
			if kept != 0 {
				*t.slot(kept) = kept
			}
		}
	}
	slot := t.slot(max(id, 1))
	if *slot != 0 {
		return false
	}
	*slot = max(id, 1)
	t.size++
	s.size++
	return true
}

// slot returns where id is, or would be.
func (t *idTable) slot(id rowID) *rowID {
	at, _ := bits.Mul64(uint64(id), uint64(len(t.slots)))
	for t.slots[at] != id && t.slots[at] != 0 {
		if at++; at == uint64(len(t.slots)) {
			at = 0
		}
	}
	return &t.slots[at]
}
