package gateway

import (
	"context"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// counts is a store of allowances alone.
type counts struct {
	meter.Store
	drawn map[int64]int64
}

func (c counts) Draw(_ context.Context, d meter.Draw) (taken, left int64, _ error) {
	if left = d.Limit - c.drawn[d.Window]; left >= d.Least {
		taken = min(left, d.Most)
	}
	c.drawn[d.Window] += taken
	return taken, left - taken, nil
}

func TestAClockThatJumpsAndReturnsBlocksNoKey(t *testing.T) {
	var day int64
	a := &allowance{
		store: counts{drawn: map[int64]int64{}}, limit: 10,
		window: func(time.Time) int64 { return day }, refuse: func(int64, int64) *Refusal { return &Refusal{Reason: OverCap} },
	}
	for _, step := range []struct {
		day, amount int64
		fits        bool
	}{{5, 6, true}, {400, 10, true}, {400, 1, false}, {5, 5, false}, {5, 4, true}, {6, 10, true}} {
		day = step.day
		s, err := a.take(t.Context(), step.amount)
		if s.settle(step.amount); (err == nil) != step.fits {
			t.Errorf("%+v: %v", step, err)
		}
	}
}
