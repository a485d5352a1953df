package durable

import (
	"context"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Work that is known by its content, such as a million rows, keeps its results
// as values and not in a unit's journal. They outlive the run, and cost one row each.

// Keep stores body under key, for this run and any other. A nil body removes the key.
func (f *Facts) Keep(key string, body []byte) {
	f.Values = append(f.Values, store.Value{Key: key, Body: body})
}

// Keep is [Facts.Keep] from outside any unit's work.
func (r *Run) Keep(key string, body []byte) error {
	f := r.facts("")
	f.Keep(key, body)
	return r.commit(f)
}

// Commit stores the facts that gather adds.
func (u *Unit) Commit(gather func(*Facts)) error {
	f := u.run.facts(u.ID)
	gather(f)
	return u.run.commit(f)
}

// CallAndKeep makes a model call that leaves only its charges, and what keep adds
// for each try. They commit together, so what was paid for is never lost. Knowing
// that the call need not be made again is the caller's job.
func (u *Unit) CallAndKeep(ctx context.Context, router *route.Router, call route.Call, keep func(*route.Outcome, *Facts)) error {
	call.Budget, call.Journal = u.run.account, keeper{u, keep}
	_, err := router.Do(ctx, call)
	return err
}

type keeper struct {
	unit *Unit
	keep func(*route.Outcome, *Facts)
}

func (k keeper) Begin(try route.Try) error {
	return k.reserve(try.Entry, k.unit.retainer.begin(try.Reserved))
}

func (k keeper) End(out route.Outcome) error {
	u, settled := k.unit, billed(&out)
	retained := u.retainer.retains(u.run.Cap - u.run.account.Cost().Total())
	if !retained {
		settled.Reserved = -out.Reserved
	}
	err := u.Commit(func(f *Facts) {
		f.charge(out.Entry, settled)
		k.keep(&out, f)
	})
	if err != nil {
		return err
	}
	return k.reserve(out.Entry, -u.retainer.end(out.Reserved, retained))
}

func (k keeper) reserve(model string, change money.USD) error {
	if change == 0 {
		return nil
	}
	return k.unit.Commit(func(f *Facts) { f.charge(model, store.Totals{Reserved: change}) })
}

// Hold counts amount against the cap for work that goes on without this process,
// such as a batch. Unlike a reservation, it is the same after a crash. It fails
// as [budget.Account.Reserve] does.
func (u *Unit) Hold(ctx context.Context, model string, amount money.USD, gather func(*Facts)) error {
	if err := u.run.account.Reserve(ctx, amount); err != nil {
		return err
	}
	defer u.run.account.Settle(amount, budget.Cost{Held: amount})
	return u.Commit(func(f *Facts) {
		f.charge(model, store.Totals{Held: amount})
		gather(f)
	})
}

// Redeem replaces an amount that was held with what its outcomes cost.
func (u *Unit) Redeem(model string, held money.USD, outcomes []route.Outcome, gather func(*Facts)) error {
	change := store.Totals{Held: -held}
	for i := range outcomes {
		change = change.Plus(billed(&outcomes[i]))
	}
	defer u.run.account.Settle(0, budget.Cost{Spent: change.Spent, Held: change.Held})
	return u.Commit(func(f *Facts) {
		f.charge(model, change)
		gather(f)
	})
}
