package gateway_test

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// The clock starts at midnight on the first of January.
func TestACapStartsAfreshWithItsPeriod(t *testing.T) {
	const day = 24 * time.Hour
	for period, wants := range map[meter.Period][2]string{meter.Daily: {"a", "a"}, meter.Monthly: {"spend_cap", "a"}, meter.Total: {"spend_cap", "spend_cap"}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, gateway.Config{}, 0)
			c := r.holder(r.meter, r.secret(meter.Key{Name: "app", Cap: 250, Period: period}))
			r.want(c, takes(0, 60), "a", "a", "a", "spend_cap")
			// Weeks of a meter's ticks would take long, even on this clock.
			r.closeMeters()
			time.Sleep(day)
			r.want(c, takes(0, 60), wants[0])
			time.Sleep(30 * day)
			r.want(c, takes(0, 60), wants[1])
		})
	}
}

func TestRateLimitsAreSharedByProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, gateway.Config{}, 0)
		secret := r.secret(meter.Key{Name: "few", Cap: money.Unlimited, RequestsPerMinute: 3})
		here, there := r.holder(r.meter, secret), r.holder(r.openMeter(), secret)
		r.want(here, takes(0, 1), "a", "a")
		r.want(there, takes(0, 1), "a", "rate_limit")
		wordy := r.holder(r.meter, r.secret(meter.Key{Name: "wordy", Cap: money.Unlimited, TokensPerMinute: 1000}))
		r.want(wordy, takes(time.Second, 600), "a", "a", "rate_limit")
		time.Sleep(time.Minute)
		r.want(there, takes(0, 1), "a")
		r.want(wordy, takes(0, 1), "a")
	})
}

func TestARequestWaitsWhileOnlyReservationsStandInItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, gateway.Config{}, 0)
		c, began := r.holder(r.meter, r.secret(meter.Key{Name: "app", Cap: 350})), time.Now()
		var asking sync.WaitGroup
		for range 9 {
			asking.Go(func() { r.want(c, takes(time.Second, 5), "a") })
		}
		if asking.Wait(); time.Since(began) != 3*time.Second {
			t.Errorf("three at a time would take 3s, and these took %s", time.Since(began))
		}
	})
}

func TestTheStoreEndsWithExactlyWhatWasBilled(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			const limit = 30_000
			r := newRig(t, gateway.Config{}, 0)
			secret := r.secret(meter.Key{Name: "app", Cap: limit})
			callers := []*gateway.Caller{r.holder(r.meter, secret), r.holder(r.openMeter(), secret), r.holder(r.openMeter(), secret)}
			var billed atomic.Int64
			var asking sync.WaitGroup
			for i := range 30 {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				asking.Go(func() {
					for range 40 {
						r.ask(t.Context(), callers[i%3], func(string) (*llm.Usage, *llm.Error) {
							used := 1 + random.Int64N(100)
							billed.Add(used)
							time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
							return &llm.Usage{Input: used}, nil
						})
					}
				})
			}
			asking.Wait()
			time.Sleep(2 * time.Second)
			_ = r.store.locked(func() {
				drawn := r.store.drawn[meter.Allowance{Key: "app", Measure: meter.Money}]
				if drawn != billed.Load() || drawn > limit || drawn < limit*95/100 {
					t.Errorf("seed %d: billed %d, and the store counts %d of %d", seed, billed.Load(), drawn, limit)
				}
			})
		})
	}
}

func TestAStoreOutageLosesNoRecordAndLiftsNoCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, gateway.Config{}, 0)
		c := r.holder(r.meter, r.secret(meter.Key{Name: "app", Cap: 1000}))
		_ = r.store.locked(func() { r.store.down = true })
		r.want(c, nil, "busy")
		for i := range gateway.MaxBacklog {
			if r.meter.Record(meter.Request{}); i%10_000 == 0 {
				time.Sleep(time.Second)
			}
		}
		if r.meter.Ready() == nil {
			t.Error("it takes requests on with a full backlog")
		}
		_ = r.store.locked(func() { r.store.down = false })
		time.Sleep(time.Second)
		r.want(c, takes(0, 1), "a")
		_ = r.store.locked(func() {
			if r.store.requests != gateway.MaxBacklog || r.meter.Ready() != nil {
				t.Errorf("the store has %d records, and %d wait", r.store.requests, r.meter.Backlog())
			}
		})
	})
}
