package gateway_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func TestAFullTierIsWaitedForBeforeTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, gateway.Config{SpillAfter: 3 * time.Second}, 1, 1, 0)
		c, began := r.caller("app"), time.Now()
		go r.want(c, takes(2*time.Second, 1), "a")
		synctest.Wait()
		go r.want(c, takes(time.Minute, 1), "a") // The slot comes free in time.
		synctest.Wait()
		go r.want(c, takes(time.Minute, 1), "b")
		time.Sleep(time.Second / 2)
		if r.want(c, takes(0, 1), "c"); time.Since(began) != 6500*time.Millisecond {
			t.Errorf("two full tiers were waited for until %s", time.Since(began))
		}
		time.Sleep(time.Hour)
	})
}

func TestKeysTakeTurnsAndAFloodLosesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, gateway.Config{QueueLength: 5}, 1)
		callers := map[rune]*gateway.Caller{'F': r.caller("flood"), 'q': r.caller("quiet")}
		var mu sync.Mutex
		var served, refused string
		for _, who := range "FFFFFFFqq" {
			go func() {
				got := r.ask(t.Context(), callers[who], takes(10*time.Second, 1))
				mu.Lock()
				defer mu.Unlock()
				if got == "busy" {
					refused += string(who)
				} else {
					served += string(who)
				}
			}()
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		mu.Lock()
		defer mu.Unlock()
		if served != "FFqFqF" || refused != "FFF" {
			t.Errorf("served %s and refused %s", served, refused)
		}
	})
}

func TestAWaitEndsWithItsLimitOrItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, gateway.Config{QueueWait: time.Minute}, 1)
		c := r.caller("app")
		go r.want(c, takes(2*time.Minute, 1), "a")
		synctest.Wait()
		r.want(c, nil, "busy")
		leaving, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		if got := r.ask(leaving, c, nil); got != "cancelled" || r.Waiting(r.group) != 0 {
			t.Errorf("got %s, and %d still wait", got, r.Waiting(r.group))
		}
		r.want(c, takes(0, 1), "a")
	})
}

func TestAFailedServerRestsAndIsTriedLater(t *testing.T) {
	for name, c := range map[string]struct {
		failure llm.Error
		// tried is who is asked by requests at 0, 10, 20 and 40 seconds.
		tried string
	}{
		"dead":             {llm.Error{Kind: llm.Unreachable}, "ab b ab ab"},
		"asks for a pause": {llm.Error{Kind: llm.Backpressure, RetryAfter: 30 * time.Second}, "ab b b ab"},
		"one failure":      {llm.Error{Kind: llm.Server}, "ab ab ab ab"},
		"a bad request":    {llm.Error{Kind: llm.BadRequest}, "a a a a"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, gateway.Config{}, 0, 0)
			caller, tried := r.caller("app"), ""
			for _, pause := range []int{0, 10, 10, 20} {
				time.Sleep(time.Duration(pause) * time.Second)
				r.ask(t.Context(), caller, func(tier string) (*llm.Usage, *llm.Error) {
					if tried += tier; tier == "a" {
						return nil, &c.failure
					}
					return nil, nil
				})
				tried += " "
			}
			if strings.TrimSpace(tried) != c.tried {
				t.Errorf("%s: tried %s, want %s", name, tried, c.tried)
			}
		})
	}
}

func TestTheOnlyServerRestsOnlyIfItAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, gateway.Config{}, 0)
		c := r.caller("app")
		fails := func(e llm.Error) server { return func(string) (*llm.Usage, *llm.Error) { return nil, &e } }
		r.want(c, fails(llm.Error{Kind: llm.Unreachable}), "unreachable")
		r.want(c, takes(0, 1), "a")
		r.want(c, fails(llm.Error{Kind: llm.Backpressure, RetryAfter: time.Minute}), "backpressure", "rate_limit")
		time.Sleep(time.Minute)
		r.want(c, takes(0, 1), "a")
	})
}
