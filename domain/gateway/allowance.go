package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

const (
	// A block is what is drawn beyond the need of the moment. A crash forfeits it,
	// so it is at most one of this many parts of the limit,
	blockParts = 100
	// and at most this many times the request that drew it.
	blockRequests = 10_000
	// idleRefund is how long an unused block is kept from other processes.
	idleRefund = time.Second
	// refusalLife is how long the store's no is believed, which spares it a flood.
	refusalLife = 250 * time.Millisecond
	// longestWait limits the wait for other requests' reservations.
	longestWait = 5 * time.Minute
)

// allowance is one limit of one key. The store counts what is drawn from it, before
// it is used, so the limit holds across processes and crashes. This process draws
// in blocks, and spends them from memory.
type allowance struct {
	store  meter.Store
	limit  int64
	window func(time.Time) int64
	refuse func(amount, left int64) *Refusal

	mu sync.Mutex
	id meter.Allowance
	// free is drawn and unused, or negative if more was used than drawn. Out is with
	// requests in flight, and returning is on its way back to the store.
	free, out, returning int64
	// left is what the store had at leftAt.
	left           int64
	leftAt, usedAt time.Time
	// changed, if anyone waits, is closed when more may be had.
	changed chan struct{}
}

// share is part of an allowance, in the hands of a request. The zero share is of no allowance.
type share struct {
	from           *allowance
	window, amount int64
}

// take sets amount aside, and the share must then be settled. It waits while only
// this process's own doings stand in the way. A nil allowance has no limit.
func (a *allowance) take(ctx context.Context, amount int64) (share, error) {
	if a == nil || amount == 0 {
		return share{}, nil
	}
	var giveUp <-chan time.Time
	for {
		s, changed, err := a.tryTake(ctx, amount)
		if changed == nil {
			return s, err
		}
		if giveUp == nil {
			giveUp = time.After(longestWait)
		}
		select {
		case <-changed:
		case <-giveUp:
			return share{}, &Refusal{Reason: Busy, Message: "this key's other requests have reserved all of its cap", RetryAfter: time.Second}
		case <-ctx.Done():
			return share{}, ctx.Err()
		}
	}
}

func (a *allowance) tryTake(ctx context.Context, amount int64) (_ share, changed <-chan struct{}, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	// It may be an earlier one, if the clock was put right.
	if window := a.window(now); window != a.id.Window {
		a.id.Window, a.free, a.out, a.returning, a.leftAt = window, 0, 0, 0, time.Time{}
	}
	// While a debt is on its way to the store, the store would give too much.
	if need := amount - a.free; need > 0 && a.returning >= 0 && (need <= a.left || now.Sub(a.leftAt) >= refusalLife) {
		block := a.limit / blockParts
		if amount < block/blockRequests {
			block = amount * blockRequests
		}
		// A draw whose answer is lost is forfeit, so a client that leaves does not interrupt it.
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer stop()
		taken, left, err := a.store.Draw(ctx, meter.Draw{Allowance: a.id, Limit: a.limit, Least: need, Most: need + block})
		if err != nil {
			return share{}, nil, err
		}
		a.free, a.left, a.leftAt = a.free+taken, left, time.Now()
	}
	if amount <= a.free {
		a.free, a.out, a.usedAt = a.free-amount, a.out+amount, now
		return share{a, a.id.Window, amount}, nil, nil
	}
	pending := a.returning
	if a.id.Measure == meter.Money { // A worst case comes back, for the most part. A rate does not.
		pending += a.out
	}
	if left := a.free + a.left + pending; a.returning >= 0 && amount > left {
		return share{}, nil, a.refuse(amount, left)
	}
	if a.changed == nil {
		a.changed = make(chan struct{})
	}
	return share{}, a.changed, nil
}

// settle keeps what was used of the share, and frees the rest.
func (s share) settle(used int64) {
	a := s.from
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if s.window == a.id.Window {
		a.out, a.free = max(a.out-s.amount, 0), a.free+s.amount-min(used, a.limit)
	}
	a.wake()
}

func (a *allowance) wake() {
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}

// surplus gives up what the store should have back, or be told of: all that is free
// if the key is idle or all is set, and otherwise what goes beyond one block.
func (a *allowance) surplus(all bool) meter.Refund {
	a.mu.Lock()
	defer a.mu.Unlock()
	amount := a.free
	switch {
	case a.changed != nil && !all: // Requests are waiting for it.
		amount = 0
	case amount > 0 && !all && time.Since(a.usedAt) < idleRefund:
		amount = max(amount-a.limit/blockParts, 0)
	}
	a.free, a.returning = a.free-amount, a.returning+amount
	return meter.Refund{Allowance: a.id, Amount: amount}
}

// returned takes the news that the store has a surplus.
func (a *allowance) returned(r meter.Refund) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.Window == a.id.Window {
		a.returning, a.leftAt = 0, time.Time{} // Only one is ever on its way.
	}
	a.wake()
}
