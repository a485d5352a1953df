package route

import (
	"cmp"
	"slices"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Trouble is a failure that lies in how an entry is set up, and not in one request.
type Trouble struct {
	Entry Entry
	Err   *llm.Error
}

// troubles holds the latest [Trouble] of each entry that has not answered since.
type troubles struct{ byID sync.Map }

func (t *troubles) note(e *Entry, err *llm.Error) {
	switch {
	case err == nil || IsVerdict(err.Kind):
		t.byID.Delete(e.ID)
	case IsTrouble(err):
		t.byID.Store(e.ID, Trouble{*e, err})
	}
}

// IsTrouble reports whether a failure is a [Trouble].
func IsTrouble(err *llm.Error) bool {
	return err.Kind == llm.Auth || err.Kind == llm.Unreachable || IsNotFound(err)
}

// IsNotFound reports whether a service knows no such model, or no such path.
func IsNotFound(err *llm.Error) bool { return err.Kind == llm.BadRequest && err.Status == 404 }

// TakeTroubles returns and forgets the entries that last failed for how they are set
// up. A program can so advise once on each, however many of its calls failed.
func (r *Router) TakeTroubles() (all []Trouble) {
	for id := range r.troubles.byID.Range {
		found, _ := r.troubles.byID.LoadAndDelete(id)
		if t, ok := found.(Trouble); ok {
			all = append(all, t)
		}
	}
	slices.SortFunc(all, func(a, b Trouble) int { return cmp.Compare(a.Entry.ID, b.Entry.ID) })
	return all
}
