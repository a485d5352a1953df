package durable

import (
	"math/rand/v2"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

func TestTheStoreNeverShowsLessReservedThanIsInFlight(t *testing.T) {
	var r retainer
	var calls []money.USD
	var stored, inFlight money.USD
	random, spared := rand.New(rand.NewPCG(3, 4)), 0
	for range 5000 {
		if len(calls) == 0 || random.IntN(2) == 0 {
			worst := money.USD(50 + random.IntN(50))
			more := r.begin(worst)
			if calls, stored, inFlight = append(calls, worst), stored+more, inFlight+worst; more == 0 {
				spared++
			}
		} else {
			worst, retained := calls[0], r.retains(money.USD(random.IntN(100_000)))
			if !retained {
				stored -= worst
			}
			calls, stored, inFlight = calls[1:], stored-r.end(worst, retained), inFlight-worst
		}
		if stored < inFlight || inFlight == 0 && stored != 0 {
			t.Fatalf("the store shows %d reserved, with %d in flight", stored, inFlight)
		}
	}
	if spared == 0 {
		t.Error("no call was spared its commit")
	}
}
