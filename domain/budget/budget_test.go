package budget_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func TestFault26ReservationsAreAtomic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const worst = 30 * money.Cent
		account := budget.NewAccount(money.Dollar, budget.Cost{})
		var started, refused atomic.Int32
		for range 20 {
			go func() {
				if err := account.Reserve(t.Context(), worst); errors.Is(err, budget.ErrExhausted) {
					refused.Add(1)
				} else if err == nil {
					started.Add(1)
				}
			}()
		}
		expect := func(wantStarted, wantRefused int32) {
			t.Helper()
			if synctest.Wait(); started.Load() != wantStarted || refused.Load() != wantRefused {
				t.Fatalf("%d started and %d refused, want %d and %d", started.Load(), refused.Load(), wantStarted, wantRefused)
			}
		}
		expect(3, 0)
		account.Settle(worst, budget.Cost{Spent: 5 * money.Cent})
		expect(4, 0)
		account.Settle(worst, budget.Cost{Held: worst})
		account.Settle(worst, budget.Cost{Spent: worst})
		expect(4, 0)
		account.Settle(worst, budget.Cost{Spent: worst})
		expect(4, 16)
	})
}

func TestCapHoldsUnderAnyMix(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			const limit = 10_000
			account := budget.NewAccount(limit, budget.Cost{Held: 100})
			var exposed atomic.Int64 // What is billed, and the worst of what is in flight.
			exposed.Store(100)
			var calls sync.WaitGroup
			for i := range uint64(200) {
				calls.Go(func() {
					random := rand.New(rand.NewPCG(seed, i))
					ctx, stop := context.WithTimeout(t.Context(), time.Duration(random.IntN(50)))
					defer stop()
					worst := money.USD(1 + random.IntN(900))
					if account.Reserve(ctx, worst) != nil {
						return
					}
					if now := exposed.Add(int64(worst)); now > limit {
						t.Errorf("seed %d: %d could be billed", seed, now)
					}
					time.Sleep(time.Duration(random.IntN(9)))
					bill := money.USD(random.Int64N(int64(worst) + 1))
					exposed.Add(int64(bill - worst))
					account.Settle(worst, budget.Cost{Spent: bill})
				})
			}
			calls.Wait()
			// A reservation that leaked would make this wait for ever.
			left := limit - account.Cost().Total()
			if err := account.Reserve(t.Context(), left); err != nil || int64(limit-left) != exposed.Load() {
				t.Errorf("seed %d: %d left after %d billed: %v", seed, left, exposed.Load(), err)
			}
		})
	}
}

func TestOverrunStopsEvenFreeCalls(t *testing.T) {
	account := budget.NewAccount(money.Dollar, budget.Cost{})
	if err := account.Reserve(t.Context(), 10); err != nil {
		t.Fatal(err)
	}
	account.Settle(10, budget.Cost{Spent: 11})
	for _, amount := range []money.USD{0, 1} {
		if err := account.Reserve(t.Context(), amount); !errors.Is(err, budget.ErrOverrun) {
			t.Errorf("reserving %d: %v", amount, err)
		}
	}
}

func TestPrice(t *testing.T) {
	price := budget.Price{Input: 3 * money.Dollar, Output: 15 * money.Dollar, CacheHit: 30 * money.Cent, CacheWrite: 375 * money.Cent}
	for usage, want := range map[llm.Usage]money.USD{
		{Input: 20, CacheRead: 80, CacheWrite: 4, Output: 10, Reasoning: 9}: 60_000 + 24_000 + 15_000 + 150_000,
		{Input: -5, Output: 1}:                        15_000,
		{Input: math.MaxInt64, Output: math.MaxInt64}: money.Max,
	} {
		if got := price.Cost(usage); got != want {
			t.Errorf("%+v costs %d, want %d", usage, got, want)
		}
	}
	if got := (budget.Price{Input: 1}).Cost(llm.Usage{Input: 1}); got != 1 {
		t.Errorf("a fraction of a nano-dollar became %d", got)
	}
	// At worst each byte is a token, and each is written to a cache.
	req := llm.Request{System: "ab", Messages: []*llm.Message{llm.UserText("日本語")}, MaxTokens: 7}
	if worst, bill := price.Worst(req), price.Cost(llm.Usage{CacheWrite: 11 + 200, Output: 7}); worst < bill {
		t.Errorf("the worst case is %d, and the bill can be %d", worst, bill)
	}
}
