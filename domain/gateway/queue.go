package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// How long a server that failed is passed over, unless it names a time itself.
const (
	rest        = 15 * time.Second
	longestRest = time.Hour
)

// queue holds the requests that wait for one group. Each key has a line, and the
// lines take turns, so that one key's flood does not hold up the others.
type queue struct {
	lines  []*line // The next to be served is first.
	length int
}

type line struct {
	key     string
	waiters []*waiter
}

// waiter is a request that needs a slot.
type waiter struct {
	key, user string
	// tiers are those that could serve it, in order.
	tiers []*Tier
	since time.Time
	// verdict gets the tier whose slot it now holds, or nil if it lost its place.
	verdict chan *Tier
}

// acquire returns a tier on which the request holds a slot.
func (g *Gateway) acquire(ctx context.Context, q *queue, w *waiter) (*Tier, *Refusal) {
	g.mu.Lock()
	t, refusal := g.seat(w)
	if t != nil || refusal != nil {
		g.mu.Unlock()
		return t, refusal
	}
	w.verdict = make(chan *Tier, 1)
	q.join(w, g.cfg.QueueLength)
	g.mu.Unlock()

	// Time alone can open a tier: when it is spilled to, and when its rest ends.
	tick := time.NewTicker(min(cmp.Or(g.cfg.SpillAfter, time.Second), time.Second))
	defer tick.Stop()
	for giveUp := time.Now().Add(g.cfg.QueueWait); ; {
		select {
		case t := <-w.verdict:
			return seated(t)
		case <-tick.C:
		case <-ctx.Done():
		}
		if t, refusal := g.recheck(ctx, q, w, giveUp); t != nil || refusal != nil {
			return t, refusal
		}
	}
}

func seated(t *Tier) (*Tier, *Refusal) {
	if t == nil {
		return nil, &Refusal{Reason: Busy, Message: "every server of this model is full, and so is its queue", RetryAfter: time.Second}
	}
	return t, nil
}

// recheck returns nothing if the request is to go on waiting.
func (g *Gateway) recheck(ctx context.Context, q *queue, w *waiter, giveUp time.Time) (t *Tier, refusal *Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case len(w.verdict) > 0:
		return seated(<-w.verdict)
	case ctx.Err() != nil:
		refusal = &Refusal{Reason: Left, Message: "the request was cancelled"}
	case !time.Now().Before(giveUp):
		refusal = &Refusal{Reason: Busy, Message: "no server of this model came free within " + g.cfg.QueueWait.String(), RetryAfter: time.Second}
	default:
		t, refusal = g.seat(w)
	}
	if t != nil || refusal != nil {
		q.leave(w)
	}
	return t, refusal
}

// seat takes a slot on the first tier that has one and that the request may use
// by now. It returns nothing if the request has to wait.
func (g *Gateway) seat(w *waiter) (*Tier, *Refusal) {
	now := time.Now()
	awake := func(t *Tier) bool { return !now.Before(t.load.restUntil) }
	usable := awake
	if !slices.ContainsFunc(w.tiers, awake) {
		usable = func(t *Tier) bool { return !t.load.askedRest }
	}
	var full *Tier
	patience := now.Sub(w.since)
	for _, t := range w.tiers {
		if !usable(t) {
			continue
		}
		if full != nil && t.Order > full.Order {
			if patience -= g.cfg.SpillAfter; patience < 0 {
				break
			}
		}
		if t.MaxParallel == 0 || t.load.inFlight < t.MaxParallel {
			t.load.inFlight++
			t.load.users[w.user]++
			return t, nil
		}
		full = t
	}
	if full != nil {
		return nil, nil
	}
	soonest := slices.MinFunc(w.tiers, func(a, b *Tier) int { return a.load.restUntil.Compare(b.load.restUntil) })
	return nil, &Refusal{Reason: Throttled, Message: "every server of this model has asked for a pause", RetryAfter: soonest.load.restUntil.Sub(now)}
}

// release gives a slot to the next in turn.
func (g *Gateway) release(q *queue, t *Tier, user string, failure *llm.Error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := t.load
	l.inFlight--
	if l.users[user]--; l.users[user] == 0 {
		delete(l.users, user)
	}
	if failure != nil && serversFault(failure.Kind) {
		l.failure, l.failedAt = string(failure.Kind), time.Now()
		// Throttling that names no time may be over with the next request.
		if route.IsHalt(failure.Kind) && (failure.RetryAfter > 0 || !route.IsThrottle(failure.Kind)) || failure.Kind == llm.Timeout {
			l.restUntil, l.askedRest = l.failedAt.Add(min(cmp.Or(failure.RetryAfter, rest), longestRest)), failure.RetryAfter > 0
		}
	}
	for i, line := range q.lines {
		for _, w := range line.waiters {
			if t, _ := g.seat(w); t != nil {
				q.lines = append(slices.Delete(q.lines, i, i+1), line)
				q.leave(w)
				w.verdict <- t
				return
			}
		}
	}
}

// join adds a waiter. Past the limit, the newest of the longest line loses its place.
func (q *queue) join(w *waiter, limit int) {
	i := slices.IndexFunc(q.lines, func(l *line) bool { return l.key == w.key })
	if i < 0 {
		i, q.lines = len(q.lines), append(q.lines, &line{key: w.key})
	}
	longest := q.lines[i]
	longest.waiters = append(longest.waiters, w)
	if q.length++; q.length <= limit {
		return
	}
	for _, l := range q.lines {
		if len(l.waiters) > len(longest.waiters) {
			longest = l
		}
	}
	loser := longest.waiters[len(longest.waiters)-1]
	q.leave(loser)
	loser.verdict <- nil
}

func (q *queue) leave(w *waiter) {
	i := slices.IndexFunc(q.lines, func(l *line) bool { return l.key == w.key })
	l := q.lines[i]
	if l.waiters = slices.DeleteFunc(l.waiters, func(other *waiter) bool { return other == w }); len(l.waiters) == 0 {
		q.lines = slices.Delete(q.lines, i, i+1)
	}
	q.length--
}
