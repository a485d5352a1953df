package route

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Retry is the allowance for failures that may pass. Each model of a call has
// its own, and no other layer adds to it.
type Retry struct {
	// Tries is how often one model is asked. Zero means 3.
	Tries int
	// Patience is how long throttling is waited out, in all, without using up
	// tries. With zero, a throttled try counts like any other.
	Patience time.Duration
	// Outages extends Patience to a server that cannot be reached, where no other
	// model could take over. It is for a server that is known to have been there.
	Outages bool
}

const (
	defaultTries = 3
	// longestWait is the longest Retry-After that is waited for without patience.
	longestWait = time.Minute
)

// allowance is what is left of a [Retry] for one model.
type allowance struct {
	Retry
	failed, throttled int
	waited            time.Duration
}

// next says whether to try again after a failure, and how long to wait first.
// The wait is never shorter than the provider asked for.
func (a *allowance) next(e *llm.Error) (time.Duration, bool) {
	throttle := IsThrottle(e.Kind)
	if a.Patience > 0 && (throttle || a.Outages && e.Kind == llm.Unreachable) {
		wait := backoff(e, 2*time.Second, a.throttled)
		a.throttled++
		if wait > a.Patience-a.waited {
			return 0, false
		}
		a.waited += wait
		return wait, true
	}
	a.failed++
	if !IsPassing(e.Kind) || e.Final || a.failed >= cmp.Or(a.Tries, defaultTries) || e.RetryAfter > max(a.Patience, longestWait) {
		return 0, false
	}
	return backoff(e, time.Second/2, a.failed-1), true
}

// IsPassing reports whether the same request may well succeed a little later.
func IsPassing(kind llm.ErrorKind) bool {
	return IsThrottle(kind) || kind == llm.Server || kind == llm.Unreachable || kind == llm.Timeout || kind == llm.Truncated
}

// IsThrottle reports whether a provider turned a call away for being too soon.
func IsThrottle(kind llm.ErrorKind) bool { return kind == llm.RateLimited || kind == llm.Backpressure }

// backoff doubles first up to a minute. Its jitter keeps calls that failed
// together from returning together.
func backoff(e *llm.Error, first time.Duration, doublings int) time.Duration {
	if e.RetryAfter > 0 {
		return e.RetryAfter + rand.N(min(e.RetryAfter/4, time.Second)+1)
	}
	wait := min(first<<min(doublings, 10), time.Minute)
	return wait*3/4 + rand.N(wait/2)
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
