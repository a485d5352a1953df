package route

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// RateLimit is the most that an entry is sent in any minute. Zero is no limit.
type RateLimit struct {
	Requests, Tokens int64
}

// throttle waits until the target's rate limit has room for its request. The
// function that it returns corrects the count once the reply is in.
func (r *Router) throttle(ctx context.Context, t *target) (func(*llm.Response), error) {
	if t.Limit == (RateLimit{}) {
		return func(*llm.Response) {}, nil
	}
	// As with money, the worst case is taken first, or parallel calls would overshoot.
	counted, err := r.pace(ctx, &t.Entry, budget.InputBound(t.request)+int64(cmp.Or(t.request.MaxTokens, DefaultMaxOutput)))
	return func(resp *llm.Response) {
		if resp != nil {
			counted(resp.Usage)
		}
	}, err
}

func (r *Router) pace(ctx context.Context, e *Entry, tokens int64) (func(*llm.Usage), error) {
	l, _ := r.limiters.get(e.ID, func() (*limiter, error) { return newLimiter(e.Limit), nil })
	correct, err := l.takeFrom(ctx, r.pacer, e.ID, tokens)
	return func(usage *llm.Usage) {
		if usage != nil && !usage.Partial {
			correct(usage.Total())
		}
	}, err
}

// limiter counts the last minute's requests one by one. A token bucket would
// let through twice the limit in some minutes, and could not give tokens back.
type limiter struct {
	limit RateLimit
	// turn admits one waiter at a time, in order of arrival.
	turn chan struct{}
	// freed wakes that waiter when a count is corrected.
	freed chan struct{}

	mu     sync.Mutex
	window []*use
	tokens int64
}

type use struct {
	at      time.Time
	tokens  int64
	expired bool
}

func newLimiter(limit RateLimit) *limiter {
	return &limiter{limit: limit, turn: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
}

func (l *limiter) take(ctx context.Context, tokens int64) (*use, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for {
		u, wait := l.admit(tokens)
		if u != nil {
			return u, nil
		}
		select {
		case <-time.After(wait):
		case <-l.freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// admit counts a request if it fits, and otherwise says when to look again. One
// that is larger than the whole limit goes alone.
func (l *limiter) admit(tokens int64) (*use, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for len(l.window) > 0 && now.Sub(l.window[0].at) >= time.Minute {
		l.tokens -= l.window[0].tokens
		l.window[0].expired = true
		l.window = l.window[1:]
	}
	full := l.limit.Requests > 0 && int64(len(l.window)) >= l.limit.Requests ||
		l.limit.Tokens > 0 && l.tokens+tokens > l.limit.Tokens
	if full && len(l.window) > 0 {
		return nil, l.window[0].at.Add(time.Minute).Sub(now)
	}
	u := &use{at: now, tokens: tokens}
	l.window, l.tokens = append(l.window, u), l.tokens+tokens
	return u, 0
}

func (l *limiter) correct(u *use, tokens int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !u.expired {
		l.tokens += tokens - u.tokens
		u.tokens = tokens
	}
	select {
	case l.freed <- struct{}{}:
	default:
	}
}
