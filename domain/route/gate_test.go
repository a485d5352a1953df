package route

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// fill enters the gate until it is full, and returns the ways out.
func fill(t *testing.T, g *Gate) (leaves []func(*Outcome)) {
	for {
		ctx, stop := context.WithTimeout(t.Context(), time.Millisecond)
		leave, err := g.enter(ctx, "m")
		if stop(); err != nil {
			return leaves
		}
		leaves = append(leaves, leave)
	}
}

func TestGateHalvesOnceARoundAndGrowsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, throttled := NewGate(8), &Outcome{Err: &llm.Error{Kind: llm.RateLimited}}
		round := func(out *Outcome) int {
			leaves := fill(t, g)
			for _, leave := range leaves {
				leave(out)
			}
			return len(leaves)
		}
		for _, want := range []int{8, 4, 2, 1, 1} {
			if got := round(throttled); got != want {
				t.Fatalf("%d calls were let in, want %d", got, want)
			}
		}
		for range 20 {
			round(&Outcome{})
		}
		if got := round(nil); got != 8 {
			t.Errorf("after many answers %d calls were let in, want the ceiling", got)
		}
	})
}

func TestGateMakesAllWaitOutARetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := NewGate(4), time.Now()
		leave, _ := g.enter(t.Context(), "m")
		leave(&Outcome{Err: &llm.Error{Kind: llm.RateLimited, RetryAfter: time.Minute}, Wait: time.Minute})
		for _, tc := range []struct {
			model string
			wait  time.Duration
		}{{"other", 0}, {"m", time.Minute}} {
			if _, err := g.enter(t.Context(), tc.model); err != nil || time.Since(start) != tc.wait {
				t.Errorf("%s was entered after %s (%v), want %s", tc.model, time.Since(start), err, tc.wait)
			}
		}
	})
}
