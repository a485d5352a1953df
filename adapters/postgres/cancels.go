package postgres

import (
	"context"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Every owner asks for its cancels many times a second. Those that ask while a query
// is under way share the next, so the queries do not grow with the runs.
type cancelReader struct {
	mu      sync.Mutex
	next    *cancelRead
	reading bool
}

type cancelRead struct {
	runs []string
	// The rest is set once done is closed.
	done  chan struct{}
	found []runCancel
	err   error
}

type runCancel struct {
	run string
	store.Cancel
}

// Cancels implements [store.Reader].
func (s *Store) Cancels(ctx context.Context, run string) (cancels []store.Cancel, err error) {
	read := s.joinCancelRead(plain(run))
	select {
	case <-read.done:
	case <-ctx.Done():
		return nil, s.explain(ctx.Err())
	}
	for _, c := range read.found {
		if c.run == run {
			cancels = append(cancels, c.Cancel)
		}
	}
	return cancels, read.err
}

func (s *Store) joinCancelRead(run string) *cancelRead {
	r := &s.cancels
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = &cancelRead{done: make(chan struct{})}
	}
	if r.next.runs = append(r.next.runs, run); !r.reading {
		r.reading = true
		go s.readCancels()
	}
	return r.next
}

func (s *Store) readCancels() {
	for r := &s.cancels; ; {
		r.mu.Lock()
		read := r.next
		r.next, r.reading = nil, read != nil
		r.mu.Unlock()
		if read == nil {
			return
		}
		read.found, read.err = query(s.life, s, func(c *runCancel) []any { return []any{&c.run, (*text)(&c.Unit), (*text)(&c.Reason)} },
			`SELECT r.id, c.unit, c.reason FROM runs r JOIN cancels c ON c.run = coalesce(r.parent, r.no) WHERE r.id = ANY ($1) ORDER BY c.no`, read.runs)
		close(read.done)
	}
}
