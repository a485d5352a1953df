package durable

import (
	"context"
	"errors"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// A unit that is too large for one machine hands pieces of its work to others, as
// shares: runs of their own, which spend from its cap and obey its cancels.

var errNoShares = errors.New("this store is for one machine, and has no shares")

// CanShare reports whether the store is one through which machines share a run.
func (e *Engine) CanShare() bool {
	_, can := e.store.(store.Sharer)
	return can
}

func (e *Engine) sharer() (store.Sharer, error) {
	if s, can := e.store.(store.Sharer); can {
		return s, nil
	}
	return nil, errNoShares
}

// Share queues a share, and returns its id. Its one unit is named as this one is.
// This unit must not spend again until no share is due, and it has called Recount.
func (u *Unit) Share(ctx context.Context, kind string, definition []byte) (string, error) {
	s, err := u.run.engine.sharer()
	if err != nil {
		return "", err
	}
	share := store.Run{ID: NewID(), Kind: kind, Definition: definition}
	return share.ID, s.AddShare(ctx, u.run.ID, u.run.lease.Epoch, share, store.Unit{ID: u.ID, State: Pending, UpdatedAt: time.Now()})
}

// Shares returns the run's shares that are due, whichever owner queued them, and those named.
func (u *Unit) Shares(ctx context.Context, also ...string) ([]store.Share, error) {
	s, err := u.run.engine.sharer()
	if err != nil {
		return nil, err
	}
	return s.Shares(ctx, u.run.ID, also...)
}

// Recount makes what the shares have cost count against the cap in this process
// too. The run must have no call in flight.
func (u *Unit) Recount(ctx context.Context) error {
	totals, err := u.run.engine.store.Totals(ctx, u.run.ID)
	if err == nil {
		u.run.account = budget.NewAccount(u.run.Cap, budget.Cost{Spent: totals.Spent, Held: totals.Held + totals.Reserved})
	}
	return err
}

// ResumeShare is [Engine.Resume] for a share.
func (e *Engine) ResumeShare(ctx context.Context, id string) (*Run, error) {
	s, err := e.sharer()
	if err != nil {
		return nil, err
	}
	r, err := e.Resume(ctx, id)
	if err == nil && r.Cap != money.Unlimited {
		r.source = func(ctx context.Context, least, most money.USD) (money.USD, error) {
			return s.Fund(ctx, id, r.lease.Epoch, least, most)
		}
	}
	return r, err
}

func (r *Run) newAccount() *budget.Account {
	if r.source != nil {
		return budget.NewShare(r.source, r.cost)
	}
	return budget.NewAccount(r.Cap, r.cost)
}
