package agent

import (
	"context"
	"iter"
)

// stream makes a pass over a turn into an iterator. The turn has goroutines of its
// own, so events are handed over, and it pauses until each has been dealt with:
// a break is then obeyed before anything more begins.
func stream(ctx context.Context, run func(context.Context, func(Event)) (*Result, error)) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		events, next, left := make(chan Event), make(chan struct{}), make(chan struct{})
		var err error
		var panicked any
		go func() {
			defer close(events)
			defer func() { panicked = recover() }()
			_, err = run(ctx, func(e Event) {
				events <- e
				select {
				case <-next:
				case <-left:
				}
			})
		}()
		defer func() {
			cancel()
			close(left)
			for range events { //nolint:revive // The session is free only once the turn has stopped.
			}
			if panicked != nil {
				panic(panicked)
			}
		}()
		for e := range events {
			if !yield(e, nil) {
				return
			}
			next <- struct{}{}
		}
		if err != nil {
			yield(Event{}, err)
		}
	}
}
