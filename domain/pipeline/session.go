package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// session is one look at a pipeline, or one pass over it.
type session struct {
	*Runner
	*program
	pass        Pass
	concurrency int
	// id stands for the pipeline's name in keys and run ids.
	id string
	// sample, if set, holds the only rows to work on.
	sample map[rowID]bool
	// repeated holds the ids that came more than once in the last whole walk, if there was one.
	repeated map[rowID]rowID

	ledger ledger
	// latest is the pipeline's newest run, if it has one. The session's own run is
	// that or, if it has completed, the next.
	latest *store.Run
	runID  string
	// stamp marks the notes that this session writes.
	stamp string
	// submitting means that the work is left to workers. The one that leads it has a brief.
	submitting bool
	brief      *brief

	// What reconcile found. The document is the output, if people can edit it.
	document   table.Document
	reconciled bool
	version    string
	last       *edition
	edits      edits
	discarded  bool
	obstacle   error

	// These are for working.
	unit     *durable.Unit
	consent  route.Consent
	gate     *route.Gate
	flights  flights
	meter    meter
	failed   failedRows
	streak   atomic.Int64
	answered atomic.Bool
	toolbox  toolbox
}

func (r *Runner) open(ctx context.Context, p *Pipeline, pass Pass) (*session, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	s, err := r.bind(ctx, p, pass)
	if err != nil {
		return nil, err
	}
	return s, s.findRun(ctx)
}

// bind returns a session that belongs to no run yet.
func (r *Runner) bind(ctx context.Context, p *Pipeline, pass Pass) (*session, error) {
	reader, err := p.Input.Open(ctx, p.expected())
	if err != nil {
		return nil, err
	}
	s := &session{
		Runner: r, pass: pass, id: fmt.Sprintf("%x", digest(p.Name)[:6]),
		concurrency: cmp.Or(pass.Concurrency, p.Concurrency, DefaultConcurrency),
	}
	s.program, err = compile(p, reader.Columns(), r.Registry)
	if err == nil {
		err = s.passTitles(table.Above(reader))
	}
	if err = errors.Join(err, reader.Close()); err != nil {
		return nil, err
	}
	s.document, _ = p.Output.(table.Document)
	s.meter.seats = make(chan struct{}, s.concurrency)
	s.gate, s.flights.active = route.NewGate(s.concurrency), map[string]*flight{}
	return s, nil
}

// passTitles tells of each row above the input's header, and refuses one that may be data.
func (s *session) passTitles(rows []table.Row) error {
	if i := slices.IndexFunc(rows, func(row table.Row) bool { return row.Fault != "" }); i >= 0 {
		return fmt.Errorf("%s, line %d: %s", s.Input, rows[i].Line, rows[i].Fault)
	}
	for _, row := range rows {
		s.say("%s, line %d: skipped as a title above the header.", s.Input, row.Line)
	}
	return nil
}

func stampOf(run string) string { return run + "@" + rand.Text()[:6] }

// findRun reads the ledger, and works out which run the session belongs to. Runs
// are numbered, so of two processes that start one at the same time, one fails.
func (s *session) findRun(ctx context.Context) (err error) {
	if s.ledger, err = fetchOne[ledger](ctx, s, s.ledgerKey()); err != nil {
		return err
	}
	for s.ledger.Runs = max(s.ledger.Runs, 1); ; s.ledger.Runs++ {
		s.runID = fmt.Sprintf("%s-%s-%d", Kind, s.id, s.ledger.Runs)
		run, err := s.Engine.Store().Run(ctx, s.runID)
		over := run.Status == store.Completed
		if err == nil {
			s.latest = &run
		} else if errors.Is(err, store.ErrNoRun) {
			over, err = fetchOne[bool](ctx, s, deletedKey(s.runID))
		}
		if err != nil {
			return err
		}
		if !over {
			s.stamp = stampOf(s.runID)
			return nil
		}
	}
}

func (s *session) resumes() bool { return s.latest != nil && s.latest.ID == s.runID }

// admit makes sure, before any spend, that every step has a model to try. It
// returns those that will be passed over.
func (s *session) admit(ctx context.Context, limit money.USD) (skipped []route.Skip, err error) {
	if s.submitting {
		return nil, nil // The keys are the workers'.
	}
	if s.Consent != nil {
		if s.consent, err = s.Consent(s.pass.Consent); err != nil {
			return nil, err
		}
	}
	for _, st := range s.steps {
		for attempts := range min(st.MaxAttempts, 2) {
			call := s.callFor(&question{step: st, prompt: st.Prompt, note: note{effort: effort{Attempts: attempts}}})
			call.Budget = budget.NewAccount(limit, budget.Cost{})
			if st.Tools != nil {
				call.Request.Tools = []*llm.Tool{{Name: "any"}}
			}
			skips, err := s.Router.Check(ctx, call)
			if err == nil && s.batches(st) {
				_, err = s.Router.Order(ctx, call)
			}
			if err != nil {
				return nil, st.blame(err)
			}
			for _, skip := range skips {
				if !slices.ContainsFunc(skipped, func(known route.Skip) bool { return known.String() == skip.String() }) {
					skipped = append(skipped, skip)
				}
			}
		}
	}
	return skipped, nil
}

// chooseSample picks the rows with the lowest ids. Those are spread over the whole
// input, stay the same from one trial to the next, and are part of any larger sample.
func (s *session) chooseSample(ctx context.Context) error {
	var ids []rowID
	lowest := func() {
		slices.Sort(ids)
		ids = ids[:min(len(ids), s.pass.Sample)]
	}
	err := s.walk(ctx, func(r *row) error {
		if r.Fault == "" && s.chosen(r) {
			if ids = append(ids, r.id); len(ids) > 2*s.pass.Sample {
				lowest()
			}
		}
		return nil
	})
	lowest()
	s.sample = map[rowID]bool{}
	for _, id := range ids {
		s.sample[id] = true
	}
	return err
}

func (s *session) say(format string, args ...any) {
	if s.pass.Say != nil {
		s.pass.Say(fmt.Sprintf(format, args...))
	}
}
