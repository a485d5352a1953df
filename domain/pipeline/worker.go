package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Worker works on submitted pipelines, whose rows are in the store. It is safe for concurrent use.
type Worker struct {
	Runner *Runner
	// LoadGear returns the steps of a pipeline's file, of which it need set only ID,
	// Tools and Validators. Nil refuses the pipelines that have any.
	LoadGear func(file string) ([]Step, error)

	mu sync.Mutex
	// gates makes a pipeline's concurrency hold for all its chunks on this worker together.
	gates map[string]*sharedGate
}

type sharedGate struct {
	*route.Gate
	users int
}

// Resume makes one pass over a submitted run, and stores its output.
func (w *Worker) Resume(ctx context.Context, id string, drain <-chan struct{}) (err error) {
	run, err := w.Runner.Engine.Resume(ctx, id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	s, err := w.openSubmission(ctx, run.Run, drain)
	if err != nil {
		return err
	}
	defer s.toolbox.close()
	return s.serve(ctx, run, func(ctx context.Context) (durable.Verdict, error) { return s.lead(ctx, run) })
}

// openSubmission returns the session of the worker that leads a run.
func (w *Worker) openSubmission(ctx context.Context, run store.Run, drain <-chan struct{}) (*session, error) {
	stored := w.Runner.Engine.Store()
	sub, err := loadSubmission(ctx, stored, run.ID)
	if err = cmp.Or(err, w.equip(&sub)); err != nil {
		return nil, err
	}
	s, err := w.open(ctx, run.Cap, sub.brief, sub.Input.source(stored, "the rows of run "+run.ID), Pass{Limit: sub.Limit, Drain: drain})
	if err != nil {
		return nil, err
	}
	if s.edits = sub.Edits; !sub.Placed {
		s.brief = &sub.brief
	}
	return s, nil
}

// lead is [session.perform] for a submitted run.
func (s *session) lead(ctx context.Context, run *durable.Run) (durable.Verdict, error) {
	t, err := s.survey(ctx, nil)
	if err != nil {
		return durable.Verdict{}, err
	}
	s.meter.set(t.progress)
	stopPosting := s.postProgress()
	stop := s.work(ctx, Start{Run: run})
	stopPosting()
	if stop != nil && s.drained() {
		return durable.Verdict{}, errStopped // The next worker will store the output.
	}

	t, err = s.storeOutput(context.WithoutCancel(ctx))
	if err != nil || stop != nil {
		return durable.Verdict{}, cmp.Or(err, stop)
	}
	return s.conclude(t.Rows)
}

// ResumeChunk works on a chunk of another worker's run.
func (w *Worker) ResumeChunk(ctx context.Context, id string, drain <-chan struct{}) (err error) {
	run, err := w.Runner.Engine.ResumeShare(ctx, id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	var c chunk
	if err := json.Unmarshal(run.Definition, &c); err != nil {
		return fmt.Errorf("the chunk is damaged: %w", err)
	}
	rows := paged{"a chunk of run " + c.Run, c.Columns, 1, func(context.Context, int) ([]table.Row, error) { return c.Rows, nil }}
	s, err := w.open(ctx, run.Cap, c.brief, rows, Pass{Drain: drain})
	if err != nil {
		return err
	}
	if s.fingerprint() != c.Fingerprint {
		return errors.New("this worker's registry defines the pipeline's models otherwise than that of the worker which leads the run")
	}
	defer w.shareGate(s)()
	return s.serve(ctx, run, func(ctx context.Context) (durable.Verdict, error) {
		return durable.Verdict{State: OK}, s.sweepChunk(ctx)
	})
}

// open returns a session on rows that came through the store.
func (w *Worker) open(ctx context.Context, limit money.USD, b brief, rows table.Source, pass Pass) (*session, error) {
	b.Pipeline.Input, pass.Consent = rows, b.Consent
	s, err := w.Runner.bind(ctx, &b.Pipeline, pass)
	if err != nil {
		return nil, err
	}
	s.runID, s.stamp = b.Run, stampOf(b.Run)
	_, err = s.admit(ctx, limit)
	return s, err
}

// serve does work as the run's one unit. Being stopped is no failure.
func (s *session) serve(ctx context.Context, run *durable.Run, work func(context.Context) (durable.Verdict, error)) error {
	err := run.Work(ctx, durable.Pass{}, func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		s.unit = u
		return work(ctx)
	})
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

func (w *Worker) shareGate(s *session) (leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.gates == nil {
		w.gates = map[string]*sharedGate{}
	}
	gate := cmp.Or(w.gates[s.runID], &sharedGate{Gate: s.gate})
	w.gates[s.runID], s.gate = gate, gate.Gate
	gate.users++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if gate.users--; gate.users == 0 {
			delete(w.gates, s.runID)
		}
	}
}
