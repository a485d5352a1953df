package route

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// paceEvery is about how often the first call in line asks a pacer again.
const paceEvery = 250 * time.Millisecond

// PaceBy makes each entry's rate limit hold for all routers that share the pacer.
// Call it before the router is used.
func (r *Router) PaceBy(pacer store.Pacer) { r.pacer = pacer }

// takeFrom is take, with the count kept by the pacer if there is one. The function
// that it returns corrects the count.
func (l *limiter) takeFrom(ctx context.Context, pacer store.Pacer, id string, tokens int64) (func(int64), error) {
	if pacer == nil {
		use, err := l.take(ctx, tokens)
		return func(used int64) { l.correct(use, used) }, err
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for {
		use, err := pacer.Admit(ctx, id, l.limit.Requests, l.limit.Tokens, tokens)
		if err != nil || use != 0 {
			return func(used int64) {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
				defer cancel()
				_ = pacer.Correct(ctx, use, used) // Otherwise the worst case stands, for a minute.
			}, err
		}
		if sleep(ctx, paceEvery/2+rand.N(paceEvery)) != nil {
			return nil, context.Cause(ctx)
		}
	}
}
