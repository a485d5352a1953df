package route

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Gate adapts how many calls each model is sent at once. Throttling halves that
// number, and each round of answers adds one, up to a ceiling. When one call is
// told to come back later, all wait. It is safe for concurrent use.
type Gate struct {
	ceiling int
	windows memo[*window]
}

// NewGate returns a gate that starts at its ceiling.
func NewGate(ceiling int) *Gate { return &Gate{ceiling: ceiling} }

type window struct {
	mu       sync.Mutex
	size     float64
	inFlight int
	waiting  []chan struct{}
	// cuts counts the halvings, so that calls which were throttled together cause one.
	cuts   int
	paused time.Time
}

// enter waits for room at a model. The function that it returns must be given
// the try's outcome, or nil if nothing was sent.
func (g *Gate) enter(ctx context.Context, id string) (leave func(*Outcome), err error) {
	if g == nil {
		return func(*Outcome) {}, nil
	}
	w, _ := g.windows.get(id, func() (*window, error) { return &window{size: float64(g.ceiling)}, nil })
	for {
		cuts, pause, err := w.take(ctx)
		if err == nil && pause <= 0 {
			return func(out *Outcome) { w.leave(out, cuts, g.ceiling) }, nil
		}
		// The window may shrink during a pause, so the call then queues again.
		if err != nil || sleep(ctx, pause) != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// take waits for a place, and keeps it unless there is an error or a pause to wait out.
func (w *window) take(ctx context.Context) (cuts int, pause time.Duration, err error) {
	turn := make(chan struct{})
	w.mu.Lock()
	w.waiting = append(w.waiting, turn)
	w.admit()
	w.mu.Unlock()
	select {
	case <-turn:
	case <-ctx.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if pause, err = time.Until(w.paused), ctx.Err(); err != nil || pause > 0 {
		w.withdraw(turn)
	}
	return w.cuts, pause, err
}

func (w *window) admit() {
	for ; len(w.waiting) > 0 && w.inFlight < int(w.size); w.waiting = w.waiting[1:] {
		w.inFlight++
		close(w.waiting[0])
	}
}

// withdraw gives up a turn, whether or not it has come.
func (w *window) withdraw(turn chan struct{}) {
	if i := slices.Index(w.waiting, turn); i >= 0 {
		w.waiting = slices.Delete(w.waiting, i, i+1)
		return
	}
	w.inFlight--
	w.admit()
}

func (w *window) leave(out *Outcome, cuts, ceiling int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case out == nil:
	case out.Err == nil || IsVerdict(out.Err.Kind):
		w.size = min(w.size+1/w.size, float64(ceiling))
	case IsThrottle(out.Err.Kind):
		if cuts == w.cuts {
			w.size, w.cuts = max(w.size/2, 1), cuts+1
		}
		// A wait too long for this call is left to the halt, so that others can fall back.
		if until := time.Now().Add(out.Err.RetryAfter); out.Wait > 0 && until.After(w.paused) {
			w.paused = until
		}
	}
	w.inFlight--
	w.admit()
}
