package durable

import (
	"cmp"
	"context"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/route"
)

// crew hands a run's units to its workers during one pass. The run's mutex guards it.
type crew struct {
	Pass
	run    *Run
	worker Worker
	ctx    context.Context // A decision starts work from outside the pass.

	// next is the first unit that has not had its turn.
	next int
	// again holds units that were passed over or left waiting, and may now go on.
	again []*slot
	// behind holds units by the id of one that must end before they start.
	behind  map[string][]*slot
	working int
	// done is closed when no unit is running and none can start.
	done chan struct{}

	waits   string
	failure error
}

// hire starts as many workers as there are room and work for. The caller holds the mutex.
func (c *crew) hire() {
	for c.working < max(c.Parallel, 1) {
		s, ctx := c.take()
		if s == nil {
			break
		}
		c.working++
		go c.work(ctx, s)
	}
	if c.working == 0 {
		c.run.crew = nil
		close(c.done)
	}
}

func (c *crew) work(ctx context.Context, s *slot) {
	for s != nil {
		c.note(c.execute(ctx, s))
		c.run.mu.Lock()
		if s, ctx = c.take(); s == nil {
			c.working--
		}
		c.hire()
		c.run.mu.Unlock()
	}
}

// stopped reports whether no more units may start.
func (c *crew) stopped() bool {
	select {
	case <-c.Drain:
		return true
	default:
		return c.failure != nil || c.ctx.Err() != nil
	}
}

// take returns the next unit to run and its context, or nil. The caller holds the mutex.
func (c *crew) take() (*slot, context.Context) {
	for !c.stopped() {
		var s *slot
		switch {
		case len(c.again) > 0:
			s, c.again = c.again[0], c.again[1:]
		case c.next < len(c.run.slots):
			s, c.next = c.run.slots[c.next], c.next+1
		default:
			return nil, nil
		}
		if IsFinal(s.State) || s.end != nil || s.stop != nil || c.holdBack(s) {
			continue
		}
		ctx, stop := context.WithCancelCause(c.ctx)
		s.stop, s.woken = stop, false
		return s, ctx
	}
	return nil, nil
}

// holdBack puts s behind the first unit that it needs and that has not ended, if there is one.
func (c *crew) holdBack(s *slot) bool {
	needs := c.Needs[s.ID]
	at := slices.IndexFunc(needs, func(id string) bool { return c.run.byID[id] != nil && !IsFinal(c.run.byID[id].State) })
	if at >= 0 {
		c.behind[needs[at]] = append(c.behind[needs[at]], s)
	}
	return at >= 0
}

// offer gives units another turn. The caller holds the mutex. A nil crew is between passes.
func (c *crew) offer(slots ...*slot) {
	if c != nil && len(slots) > 0 {
		c.again = append(c.again, slots...)
		c.hire()
	}
}

// release lets go the units behind one that has ended. The caller holds the mutex.
func (c *crew) release(id string) {
	if c != nil && len(c.behind) > 0 {
		freed := c.behind[id]
		delete(c.behind, id)
		c.offer(freed...)
	}
}

// note keeps the first failure, and the first reason to wait. After a want of
// funds the other units still get their turn, as they may need less.
func (c *crew) note(err error) {
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	if route.NeedsFunds(err) {
		c.waits = cmp.Or(c.waits, err.Error())
	} else {
		c.failure = cmp.Or(c.failure, err)
	}
}
