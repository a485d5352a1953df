package durable

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// journal is group commit: whatever queues up during one sync goes into the
// next, so a lone write never waits for a timer and many share the cost.
type journal struct {
	store store.Store

	mu       sync.Mutex
	queue    []queued
	draining bool
}

type queued struct {
	write store.Write
	done  chan error
}

// commit returns once w is durable. It cannot be cancelled: a result that has
// been paid for is recorded even while its run stops.
func (j *journal) commit(w store.Write) error {
	done := make(chan error, 1)
	j.mu.Lock()
	j.queue = append(j.queue, queued{w, done})
	idle := !j.draining
	j.draining = true
	j.mu.Unlock()

	// With no one else writing, this goroutine does, which saves two switches.
	if idle && j.flush() {
		go j.drain()
	}
	return <-done
}

func (j *journal) drain() {
	for more := true; more; {
		more = j.flush()
	}
}

// flush commits the queue, and reports whether more has arrived meanwhile.
func (j *journal) flush() (more bool) {
	j.mu.Lock()
	batch := j.queue
	j.queue = make([]queued, 0, len(batch))
	j.mu.Unlock()

	j.write(batch)

	j.mu.Lock()
	defer j.mu.Unlock()
	if len(batch) > 1 {
		j.gather(len(j.queue) + len(batch))
	}
	j.draining = len(j.queue) > 0
	return j.draining
}

// gather yields while the queue grows towards full. Writers that were just answered
// then join the next commit, where they would otherwise take turns with the rest.
// The caller holds the mutex.
func (j *journal) gather(full int) {
	for seen := -1; seen < len(j.queue) && len(j.queue) < full; {
		seen = len(j.queue)
		j.mu.Unlock()
		runtime.Gosched()
		j.mu.Lock()
	}
}

func (j *journal) write(batch []queued) {
	for len(batch) > 0 {
		writes := make([]store.Write, len(batch))
		for i := range batch {
			writes[i] = batch[i].write
		}
		sumCharges(writes)
		err := j.store.Append(context.Background(), writes)
		// A run that was taken over fails alone, and the others go again.
		fenced, isFenced := errors.AsType[*store.FencedError](err)
		batch = slices.DeleteFunc(batch, func(q queued) bool {
			if isFenced && (q.write.Run != fenced.Run || q.write.Epoch != fenced.Epoch) {
				return false
			}
			q.done <- err
			return true
		})
	}
}
