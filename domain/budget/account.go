// Package budget makes a spend cap hold: a call reserves the most that it can
// cost before it is sent, and settles to what it did cost.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// DefaultCap is the cap of an unattended run that names none.
const DefaultCap = 5 * money.Dollar

// The reasons for which an account refuses a call.
var (
	// ErrExhausted means that the call's worst case is more than is left.
	ErrExhausted = errors.New("the budget is used up")
	// ErrOverrun means that reservations cannot be trusted to bound the bill.
	ErrOverrun = errors.New("a call was billed above its reservation")
)

// ParseCap reads an amount of dollars, or "none" for no cap.
func ParseCap(s string) (money.USD, error) {
	if strings.EqualFold(strings.TrimSpace(s), "none") {
		return money.Unlimited, nil
	}
	limit, err := money.Parse(s)
	if err != nil {
		return 0, fmt.Errorf("%w, or none", err)
	}
	return limit, nil
}

// Cost is what ended calls count for.
type Cost struct {
	// Spent is known to have been billed.
	Spent money.USD `json:"spent,omitempty"`
	// Held may have been billed. It counts against the cap too.
	Held money.USD `json:"held,omitempty"`
}

// Plus returns the sum of two costs.
func (c Cost) Plus(d Cost) Cost {
	return Cost{min(c.Spent+d.Spent, money.Max), min(c.Held+d.Held, money.Max)}
}

// Total returns all that counts against a cap.
func (c Cost) Total() money.USD { return c.Spent + c.Held }

// Account shares one cap among concurrent calls. A nil account has no cap.
type Account struct {
	limit money.USD
	// source, if set, raises the limit.
	source Source

	mu       sync.Mutex
	cost     Cost
	reserved money.USD
	overrun  error
	// waiting is first come, first served, so small calls cannot starve a large one.
	waiting []*waiter
}

type waiter struct {
	amount  money.USD
	verdict chan error
}

// NewAccount returns an account with a cap, or [money.Unlimited], against which
// past already counts.
func NewAccount(limit money.USD, past Cost) *Account {
	return &Account{limit: limit, cost: past}
}

// Capped reports whether the account has a cap.
func (a *Account) Capped() bool { return a != nil && (a.source != nil || a.limit != money.Unlimited) }

// Left returns the most that a reservation could be granted, once others have ended.
func (a *Account) Left() money.USD {
	if !a.Capped() {
		return money.Unlimited
	}
	return a.limit - a.Cost().Total()
}

// Cost returns the total of the calls that have ended.
func (a *Account) Cost() Cost {
	if a == nil {
		return Cost{}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cost
}

// Overrun returns an [ErrOverrun] once a call has been billed above its reservation.
func (a *Account) Overrun() error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.overrun
}

// Reserve sets amount aside, and the caller must then Settle it. It waits while
// only other reservations stand in the way. It fails with [ErrExhausted] or
// [ErrOverrun] when waiting would not help.
func (a *Account) Reserve(ctx context.Context, amount money.USD) error {
	if !a.Capped() || amount == 0 {
		return a.Overrun()
	}
	a.mu.Lock()
	if err := a.topUp(ctx, amount); err != nil {
		a.mu.Unlock()
		return err
	}
	w := &waiter{amount, make(chan error, 1)}
	a.waiting = append(a.waiting, w)
	a.admit()
	a.mu.Unlock()

	select {
	case err := <-w.verdict:
		return err
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.Index(a.waiting, w); i >= 0 {
		a.waiting = slices.Delete(a.waiting, i, i+1)
	} else if <-w.verdict == nil {
		a.reserved -= amount
	}
	a.admit()
	return ctx.Err()
}

// Settle replaces a reservation with what the call cost.
func (a *Account) Settle(reserved money.USD, cost Cost) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cost = a.cost.Plus(cost)
	if !a.Capped() {
		return
	}
	a.reserved -= reserved
	if cost.Total() > reserved && a.overrun == nil {
		a.overrun = fmt.Errorf("%w (%s against %s): check the model's price, and that it obeys the output cap",
			ErrOverrun, cost.Total(), reserved)
	}
	a.admit()
}

// admit answers waiters in order, up to the first that has to go on waiting.
func (a *Account) admit() {
	for len(a.waiting) > 0 {
		w, left := a.waiting[0], a.limit-a.cost.Total()
		switch {
		case a.overrun != nil:
			w.verdict <- a.overrun
		case w.amount > left:
			w.verdict <- fmt.Errorf("%w: the next call could cost %s, and %s of %s is left",
				ErrExhausted, w.amount, max(left, 0), a.limit)
		case w.amount > left-a.reserved:
			return
		default:
			a.reserved += w.amount
			w.verdict <- nil
		}
		a.waiting = a.waiting[1:]
	}
}
