// Package worker hands runs of any kind to workers, and is those workers. A worker
// makes the same pass over a run that the command line would.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// The defaults and limits of a worker.
const (
	DefaultRuns = 8
	// DefaultShares lets a share begin while the last calls of the one before end.
	DefaultShares = 2
	// MaxLost is how many workers in a row may die on a run before it is parked.
	MaxLost = 10
	// refusalTime is how long a worker remembers that it is unable to serve a run.
	refusalTime = 30 * time.Second
)

// Kind is what a worker needs to serve one kind of run.
type Kind struct {
	// Work takes the run over, makes one pass, and closes it. Required.
	Work func(ctx context.Context, run string, drain <-chan struct{}) error
	// Able says what this machine lacks for a placed run. Nil means that it lacks nothing.
	Able func(ctx context.Context, run string) error
}

// Worker works on the runs that were submitted. Its first five fields are required.
type Worker struct {
	Engine     *durable.Engine
	Dispatcher dispatch.Dispatcher
	Kinds      map[string]Kind
	// Node names this machine's disk, on which placed runs stay.
	Node string
	Log  *slog.Logger

	// Runs and Shares are how many of each it works on at once. Zero means the default.
	Runs, Shares int
	// Observe, if set, hears of each turn as it begins, and is told how it ended.
	Observe func(kind string) (ended func(outcome string))

	refused sync.Map
}

// The outcomes of a turn, beside the statuses at which a run rests.
const (
	// HandedOver means that the run stays due, for this worker or another.
	HandedOver = "handed_over"
	// Fenced means that another worker took the run during the turn.
	Fenced = "fenced"
	// Parked means that the pass failed, and the run waits with that as its reason.
	Parked = "parked"
)

// Serve works until drain is closed, and then until what is running has finished or
// ctx ends. Unfinished runs stay due, and are free for another worker at once.
func (w *Worker) Serve(ctx context.Context, drain <-chan struct{}) error {
	taking, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-drain:
			stop()
		case <-taking.Done():
		}
	}()
	return w.Dispatcher.Serve(taking, dispatch.Node{
		Name: w.Node, Runs: cmp.Or(w.Runs, DefaultRuns), Shares: cmp.Or(w.Shares, DefaultShares), Log: w.Log, Able: w.able,
		Work: func(t dispatch.Ticket) bool { return w.turn(ctx, taking.Done(), t) },
	})
}

func (w *Worker) kindOf(run store.Run) (Kind, error) {
	kind, known := w.Kinds[run.Kind]
	if !known {
		return kind, fmt.Errorf("this worker does not run work of kind %s", run.Kind)
	}
	return kind, nil
}

func (w *Worker) able(ctx context.Context, id string) bool {
	if _, refused := w.refused.Load(id); refused {
		return false
	}
	run, err := w.Engine.Store().Run(ctx, id)
	if err != nil || run.Status == store.Completed {
		return err == nil // Any worker can take a cancelled run off the queue.
	}
	kind, err := w.kindOf(run)
	if err == nil && kind.Able != nil {
		err = kind.Able(ctx, id)
	}
	if err != nil && ctx.Err() == nil {
		w.Log.Info("run left to other workers", "run", id, "reason", err)
		w.refused.Store(id, nil)
		time.AfterFunc(refusalTime, func() { w.refused.Delete(id) })
		if run.Status == store.Pending && run.Reason == "" && !run.Owned {
			// It fails if another worker has taken the run, and there is then nothing to say.
			_ = w.Engine.Explain(ctx, id, fmt.Sprintf("it waits for a worker that has what it needs. Worker %s cannot take it: %v", w.Node, err))
		}
	}
	return err == nil
}

// turn works on a run, and reports whether it has come to rest.
func (w *Worker) turn(ctx context.Context, drain <-chan struct{}, t dispatch.Ticket) (done bool) {
	run, err := w.Engine.Store().Run(ctx, t.Run)
	if err != nil || run.Status == store.Completed || closed(drain) {
		return run.Status == store.Completed
	}
	log, began, ended := w.Log.With("run", run.ID, "kind", run.Kind), time.Now(), func(string) {}
	if w.Observe != nil {
		ended = w.Observe(run.Kind)
	}
	log.Info("turn began", "lost_turns", t.Lost)
	kind, err := w.kindOf(run)
	switch {
	case t.Lost >= MaxLost:
		err = fmt.Errorf("%d workers in a row died while they had this run", t.Lost)
	case err == nil:
		err = kind.Work(ctx, run.ID, drain)
	}
	outcome := w.settle(ctx, run.ID, err, closed(drain))
	if ended(outcome); err != nil {
		log = log.With("error", err)
	}
	log.Info("turn ended", "outcome", outcome, "seconds", time.Since(began).Seconds())
	return outcome != HandedOver && outcome != Fenced
}

// settle returns the outcome of a pass. One that failed would fail again, so its run is parked.
func (w *Worker) settle(ctx context.Context, id string, failure error, stopping bool) (outcome string) {
	if _, fenced := errors.AsType[*store.FencedError](failure); fenced {
		return Fenced
	}
	run, err := w.Engine.Store().Run(ctx, id)
	switch {
	case err != nil, errors.Is(failure, store.ErrBusy):
		return HandedOver
	case run.Status == store.Completed:
		return string(run.Status)
	case stopping:
		return HandedOver
	case failure == nil && run.Status == store.Waiting:
		return string(run.Status)
	}
	reason := fmt.Sprintf("worker %s stopped: %v", w.Node, cmp.Or(failure, errors.New("its pass left work undone")))
	if w.Engine.Park(ctx, id, reason) != nil {
		return HandedOver
	}
	return Parked
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
