package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const (
	// patience is how long one call waits out throttling, or a server that went away.
	patience = 10 * time.Minute
	// maxStreak is how many rows may fail one after another before the fault is
	// taken to be the pipeline's, and the rest of the budget is spared.
	maxStreak = 100
)

// errStopped ends a sweep that was drained, or has met a reason to end.
var errStopped = errors.New("the run was stopped")

// asker gets an answer to a question, from where its note stands, and stores the
// note that follows.
type asker func(ctx context.Context, r *row, q *question) error

// seat is a row's turn to be worked on. There are as many as the concurrency allows.
// A row leaves its seat while it waits for the disk or for an identical request,
// so that the next can start.
type seat struct {
	all   chan struct{}
	taken bool
}

func (s *seat) take() {
	if !s.taken {
		s.all <- struct{}{}
		s.taken = true
	}
}

func (s *seat) leave() {
	if s.taken {
		<-s.all
		s.taken = false
	}
}

// sweep works once on every row that is due. Rows that are begun get to finish.
func (s *session) sweep(ctx context.Context, ask asker) error {
	var (
		workers sync.WaitGroup
		failure atomic.Pointer[error]
	)
	rows := make(chan *row, pageRows)
	stopped := func() bool { return failure.Load() != nil || s.drained() || ctx.Err() != nil }
	for range 2*s.concurrency - 1 {
		workers.Go(func() {
			for r := range rows {
				r.seat.all = s.meter.seats
				if r.seat.take(); !stopped() {
					if err := s.finish(ctx, r, ask); err != nil {
						failure.CompareAndSwap(nil, &err)
					}
				}
				r.seat.leave()
			}
		})
	}
	suspects := s.suspects()
	err := s.walkAgain(ctx, func(r *row) error {
		switch {
		case stopped():
			return errStopped
		case s.due(r):
			r.suspect, suspects = suspects > 0, suspects-1
			rows <- r
		}
		return nil
	})
	close(rows)
	workers.Wait()
	if first := failure.Load(); first != nil {
		return *first
	}
	if stopped() {
		return errStopped
	}
	return err
}

func (s *session) drained() bool {
	select {
	case <-s.pass.Drain:
		return true
	default:
		return false
	}
}

// finish takes a row through its steps, as far as it can go.
func (s *session) finish(ctx context.Context, r *row, ask asker) error {
	before, _ := r.status()
	for i := range r.questions {
		q := &r.questions[i]
		unread := s.pose(r, q)
		if _, due := s.resume(q); !q.posed || !due {
			continue
		}
		if err := s.settle(ctx, r, q, unread, ask); err != nil && !errors.Is(err, errOrdered) {
			return err
		}
		r.fill(q)
	}
	status, reason := r.status()
	if status == Pending {
		return nil
	}
	s.meter.done.Add(1)
	if status == OK {
		s.streak.Store(0)
		return nil
	}
	s.failed.add(r.Line, reason)
	if s.meter.failed.Add(1); s.pass.Failed != nil {
		s.pass.Failed(r.Line, reason)
	}
	// Rows that failed last time too say nothing about the rest.
	if before != Failed && s.streak.Add(1) == maxStreak {
		return fmt.Errorf("%d rows failed one after another, so the run stopped. The last was line %d: %s", maxStreak, r.Line, reason)
	}
	return nil
}

// settle asks and judges until the question is accepted or abandoned.
func (s *session) settle(ctx context.Context, r *row, q *question, unread bool, ask asker) error {
	defer s.flights.board(q.request, r.seat.leave)()
	if unread || s.flights.landedSince(q.request, r.asOf) {
		if err := s.load(ctx, q); err != nil {
			return err
		}
	}
	for {
		from, due := s.resume(q)
		if !due {
			return nil
		}
		r.seat.take()
		var err error
		if q.note = from; from.State == unchecked {
			err = s.judge(ctx, r, q)
		} else {
			err = ask(ctx, r, q)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) judge(ctx context.Context, r *row, q *question) error {
	reason, err := s.verdict(ctx, q.step, r, q.note.Answer)
	if err != nil {
		return err
	}
	if reason != "" {
		q.note = s.reject(q.note, reason, q.step.policy())
	} else {
		q.note.State, q.note.Run = accepted, ""
	}
	return s.unit.Commit(func(f *durable.Facts) {
		if keep(f, q.key, q.note); reason == "" && q.shared.State != accepted {
			keep(f, q.request, q.note)
		}
	})
}

// callFor returns the call that takes a question on from where its note stands.
func (s *session) callFor(q *question) route.Call {
	call, prompt := q.step.call, q.prompt
	if q.note.State == rejected {
		prompt += route.Feedback(q.note.Reason, q.note.Answer)
	}
	call.Models, call.Consent, call.Gate = q.step.modelsAfter(q.note.Attempts), s.consent, s.gate
	call.Request.System, call.Request.Messages = q.system, []*llm.Message{llm.UserText(prompt)}
	call.Retry = route.Retry{Patience: patience, Outages: s.answered.Load()}
	return call
}

// askLive is the [asker] that waits for the answer.
func (s *session) askLive(ctx context.Context, r *row, q *question) error {
	switch {
	case q.step.Tools != nil:
		return s.converse(ctx, q)
	case r.suspect:
		return s.askSuspect(ctx, r, q)
	}
	return s.call(ctx, r, q)
}

// call makes the one call of a step without tools.
func (s *session) call(ctx context.Context, r *row, q *question) error {
	var last route.Outcome
	err := s.unit.CallAndKeep(ctx, s.Router, s.callFor(q), func(out *route.Outcome, f *durable.Facts) {
		if last = *out; out.Err == nil || route.IsVerdict(out.Err.Kind) {
			r.seat.leave()
			s.answered.Store(true)
			q.note = s.after(q.note, out, q.step.endpoints[out.Entry], q.step.policy())
			keep(f, q.key, q.note)
		}
	})
	switch e, failed := errors.AsType[*llm.Error](err); {
	case !failed || ctx.Err() != nil:
		return cmp.Or(context.Cause(ctx), err)
	case route.IsVerdict(e.Kind):
		return nil
	}
	return s.record(q, &last)
}

// record stores the note that follows from an outcome. A fault of the account or
// the server is not the row's, so it stops the run and leaves the row pending.
func (s *session) record(q *question, out *route.Outcome) error {
	if out.Err != nil && route.IsHalt(out.Err.Kind) {
		return fmt.Errorf("%s: %w", out.Entry, out.Err)
	}
	q.note = s.after(q.note, out, q.step.endpoints[out.Entry], q.step.policy())
	return s.unit.Commit(func(f *durable.Facts) { keep(f, q.key, q.note) })
}
