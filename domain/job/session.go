package job

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// session is one pass over a run.
type session struct {
	*Runner
	def  *definition
	pass Pass
	// run is nil while a new one is prepared.
	run *durable.Run
	// stored means that the run exists and is only being looked at, and elsewhere
	// that it is being created for another machine.
	stored, elsewhere bool

	parallel int
	timeout  time.Duration
	tasks    map[string]*task
	noted    map[string]bool
	idle     idleSites
	// answers holds those that have been needed, by job, since many may need one with a long journal.
	answers sync.Map

	mu sync.Mutex
	// reset is when the first of the quotas that jobs wait for comes back.
	reset time.Time
}

// task is a job, made ready.
type task struct {
	*Job
	*plan

	// The rest is set for an isolated job. checkDir is a path in the repository.
	repo           workspace.Repository
	base, checkDir string
	rules          protect.Rules
}

func (r *Runner) newSession(d *definition, pass Pass) *session {
	return &session{
		Runner: r, def: d, pass: pass, tasks: map[string]*task{}, noted: map[string]bool{},
		parallel: cmp.Or(pass.MaxParallel, d.MaxParallel, 1),
		timeout:  cmp.Or(pass.Timeout, d.Timeout, DefaultTimeout),
	}
}

// prepare refuses, before any spend, a run with an unfinished job that could not work.
func (s *session) prepare(ctx context.Context, limit money.USD) (err error) {
	base := route.Call{
		Budget: budget.NewAccount(limit, budget.Cost{}), Timeout: s.timeout,
		Retry: route.Retry{Patience: *cmp.Or(s.pass.Patience, new(DefaultPatience))},
	}
	if s.Consent != nil {
		if base.Consent, err = s.Consent(s.pass.Consent.Or(s.def.Consent)); err != nil {
			return err
		}
	}
	plans, survey := map[string]*plan{}, newSurvey(s)
	for i := range s.def.Jobs {
		t := &task{Job: &s.def.Jobs[i]}
		if s.run != nil && durable.IsFinal(s.run.Unit(t.ID).State) {
			continue
		}
		if err = survey.look(ctx, t); err == nil {
			t.plan, err = cached(plans, planKey(t.Job), func() (*plan, error) { return s.plan(ctx, t.Job, base) })
		}
		if err != nil {
			return fmt.Errorf("job %q: %w", t.ID, err)
		}
		s.tasks[t.ID] = t
	}
	return nil
}

func cached[T any](values map[string]T, key string, create func() (T, error)) (value T, err error) {
	value, ok := values[key]
	if !ok {
		value, err = create()
		values[key] = value
	}
	return value, err
}

// note tells the user something, once.
func (s *session) note(text string) {
	if !s.noted[text] && s.pass.Note != nil {
		s.pass.Note(text)
	}
	s.noted[text] = true
}

// work runs the jobs, and again after each sleep for a quota.
func (s *session) work(ctx context.Context) error {
	s.idle = make(idleSites, s.parallel)
	defer s.idle.close()
	if s.pass.Started != nil {
		s.pass.Started(s.run)
	}
	pass := durable.Pass{Parallel: s.parallel, Drain: s.pass.Drain, Needs: map[string][]string{}}
	for id, t := range s.tasks {
		if len(t.Needs) > 0 {
			pass.Needs[id] = t.Needs
		}
	}
	deadline := time.Now().Round(0).Add(*cmp.Or(s.pass.QuotaWait, s.def.QuotaWait, new(DefaultQuotaWait)))
	for {
		s.reset = time.Time{}
		err := s.run.Work(ctx, pass, s.do)
		if err != nil || s.run.Status != store.Waiting || s.reset.IsZero() || s.reset.After(deadline) {
			return err
		}
		until := s.reset.UTC().Format("2006-01-02 15:04:05 UTC")
		s.note("Out of quota. Sleeping until " + until + ".")
		if err := s.run.Sleep(ctx, pass, s.reset, "a quota is spent until "+until); err != nil || time.Now().Before(s.reset) {
			return err
		}
	}
}

// noteResets is told of a job that stopped for want of funds.
func (s *session) noteResets(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range t.legs {
		for _, e := range l.call.Models {
			if halt, halted := s.Router.Halted(e); halted && halt.Kind == llm.Quota && (s.reset.IsZero() || halt.Until.Before(s.reset)) {
				s.reset = halt.Until
			}
		}
	}
}
