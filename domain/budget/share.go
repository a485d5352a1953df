package budget

import (
	"context"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// blockCalls is how many more calls an account asks its source for, so that it
// seldom has to ask.
const blockCalls = 64

// Source raises an account's limit to least or more, but not above most, if it can.
// It returns the limit, raised or not.
type Source func(ctx context.Context, least, most money.USD) (money.USD, error)

// NewShare returns an account that has no cap of its own, and draws blocks from one
// that it shares with other processes.
func NewShare(source Source, past Cost) *Account { return &Account{source: source, cost: past} }

// topUp asks the source for more, unless amount fits beside all that is reserved or
// waiting. The caller holds the mutex, so that no other call can take the room.
func (a *Account) topUp(ctx context.Context, amount money.USD) error {
	if a.source == nil {
		return nil
	}
	need := a.cost.Total() + a.reserved + amount
	for _, w := range a.waiting {
		need += w.amount
	}
	if need <= a.limit {
		return nil
	}
	limit, err := a.source(ctx, need, need+min(amount, money.Max/blockCalls)*blockCalls)
	a.limit = max(a.limit, limit)
	return err
}
