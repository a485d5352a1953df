package durable

import (
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// retainer passes the stored reservation of a call that has ended on to the next
// call, which then need not wait for a commit before it is sent. The store never
// shows less reserved than is in flight.
type retainer struct {
	mu    sync.Mutex
	calls int
	// stored is what the store shows as reserved. Spare is the part that no call is using.
	stored, spare money.USD
}

// begin returns what must be stored before a call with this worst case is sent.
func (r *retainer) begin(worst money.USD) (more money.USD) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls++; r.spare >= worst {
		r.spare -= worst
		return 0
	}
	r.stored += worst
	return worst
}

// retains reports whether a call that is ending should leave its reservation for
// another. Near the cap none does, since a crash would turn it into money held.
func (r *retainer) retains(left money.USD) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls > 1 && left/2 > r.stored
}

// end follows the commit of a call's cost. It returns what is now to be taken off
// the stored reservation, beside the call's own if that was not retained.
func (r *retainer) end(worst money.USD, retained bool) (surplus money.USD) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls--; retained {
		r.spare += worst
	} else {
		r.stored -= worst
	}
	if r.calls == 0 || !retained {
		surplus, r.stored, r.spare = r.spare, r.stored-r.spare, 0
	}
	return surplus
}
