package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// DefaultPatience is how long one call waits out throttling.
const DefaultPatience = 10 * time.Minute

// Runner starts and resumes runs of jobs. All fields but the last two are required.
type Runner struct {
	Engine   *durable.Engine
	Registry *route.Registry
	Router   *route.Router
	Launcher process.Launcher
	Redactor *redact.Redactor
	// Env is the environment of acceptance commands.
	Env []string
	// Consent turns a run's choice into the classes that it may call. Nil allows all.
	Consent func(route.ConsentChoice) (route.Consent, error)
}

// Pass holds what may differ from one go at a run to the next. Zero fields leave
// things as the run has them.
type Pass struct {
	MaxParallel int
	Timeout     time.Duration
	// Budget becomes the run's cap, against which its earlier spend counts.
	Budget *money.USD
	// Consent replaces the run's choice for this pass.
	Consent route.ConsentChoice
	// Patience is how long one call waits out throttling. Nil means [DefaultPatience].
	Patience *time.Duration

	// Drain, once closed, lets running jobs finish and starts no others.
	Drain <-chan struct{}
	// Started is given the run, and the models that it cannot use, before any call.
	Started func(run *durable.Run, skipped []route.Skip)
}

// Start checks the jobs, and then creates a run and works on it. It returns the
// run's id, which is empty if the jobs were refused. With no id, one is made up.
func (r *Runner) Start(ctx context.Context, id string, file *File, pass Pass) (string, error) {
	if err := file.validate(); err != nil {
		return "", err
	}
	// What the first pass asks for stays with the run.
	own := *file
	own.MaxParallel, own.Timeout = cmp.Or(pass.MaxParallel, file.MaxParallel), cmp.Or(pass.Timeout, file.Timeout)
	own.Consent, file = pass.Consent.Or(file.Consent), &own
	limit := *cmp.Or(pass.Budget, file.Budget, new(budget.DefaultCap))
	ids := make([]string, len(file.Jobs))
	for i := range file.Jobs {
		ids[i] = file.Jobs[i].ID
	}
	s, err := r.prepare(ctx, file, pass, limit, func(string) bool { return true })
	if err != nil {
		return "", err
	}
	definition, err := durable.Encode(file)
	if err != nil {
		return "", err
	}
	run, err := r.Engine.Create(ctx, durable.Spec{
		ID: id, Kind: Kind, Definition: definition, Cap: limit, Units: ids,
		Created: map[string]any{"max_parallel": s.parallel, "job_count": len(ids)},
	})
	if err != nil {
		return "", err
	}
	return run.ID, errors.Join(s.work(ctx, run), run.Close())
}

// Resume works on what is left of a run. No call that has a recorded outcome is made again.
func (r *Runner) Resume(ctx context.Context, id string, pass Pass) error {
	run, err := r.Engine.Resume(ctx, id)
	if err != nil {
		return err
	}
	return errors.Join(r.resume(ctx, run, pass), run.Close())
}

func (r *Runner) resume(ctx context.Context, run *durable.Run, pass Pass) error {
	file, err := definitionOf(run.Run)
	if err != nil {
		return err
	}
	unfinished := map[string]bool{}
	for _, u := range run.Units() {
		unfinished[u.ID] = !durable.IsFinal(u.State)
	}
	run.Cap = *cmp.Or(pass.Budget, &run.Cap)
	s, err := r.prepare(ctx, file, pass, run.Cap, func(id string) bool { return unfinished[id] })
	if err != nil {
		return err
	}
	return s.work(ctx, run)
}

// Leftovers returns the jobs of a completed run that were not accepted, for a
// new run: a job ends once, so its own run cannot take it up again.
func Leftovers(ctx context.Context, s store.Reader, id string) (*File, error) {
	run, file, err := read(ctx, s, id)
	if err != nil {
		return nil, err
	}
	if run.Status != store.Completed {
		return nil, fmt.Errorf("run %s has unfinished jobs: resume it first", id)
	}
	units, err := s.Units(ctx, id)
	if err != nil {
		return nil, err
	}
	accepted := map[string]bool{}
	for _, u := range units {
		accepted[u.ID] = u.State == Accepted
	}
	file.Budget = &run.Cap
	if file.Jobs = slices.DeleteFunc(file.Jobs, func(j Job) bool { return accepted[j.ID] }); len(file.Jobs) == 0 {
		return nil, fmt.Errorf("run %s: every job was accepted", id)
	}
	return file, nil
}

func read(ctx context.Context, s store.Reader, id string) (store.Run, *File, error) {
	run, err := s.Run(ctx, id)
	if err != nil {
		return run, nil, fmt.Errorf("run %s: %w", id, err)
	}
	file, err := definitionOf(run)
	return run, file, err
}

func definitionOf(run store.Run) (*File, error) {
	if run.Kind != Kind {
		return nil, fmt.Errorf("run %s is of kind %s, not a run of jobs", run.ID, run.Kind)
	}
	var file File
	if err := json.Unmarshal(run.Definition, &file); err != nil {
		return nil, fmt.Errorf("run %s: its definition is damaged: %w", run.ID, err)
	}
	return &file, nil
}

// session is one pass over a run.
type session struct {
	*Runner
	pass     Pass
	parallel int
	timeout  time.Duration
	env      []string
	tasks    map[string]*task
	skipped  []route.Skip
}

// task is a job, and its call but for the prompt.
type task struct {
	*Job
	call route.Call
}

// prepare makes sure, before any spend, that each wanted job has a model to try.
func (r *Runner) prepare(ctx context.Context, file *File, pass Pass, limit money.USD, wanted func(id string) bool) (*session, error) {
	s := &session{
		Runner: r, pass: pass, tasks: map[string]*task{},
		parallel: cmp.Or(pass.MaxParallel, file.MaxParallel, 1),
		timeout:  cmp.Or(pass.Timeout, file.Timeout, DefaultTimeout),
		// An outer run's variables must not pass for this one's.
		env: slices.DeleteFunc(slices.Clone(r.Env), func(v string) bool { return strings.HasPrefix(v, "JOB_KIT_") }),
	}
	base := route.Call{
		Budget: budget.NewAccount(limit, budget.Cost{}), Timeout: s.timeout,
		Retry: route.Retry{Patience: *cmp.Or(pass.Patience, new(DefaultPatience))},
	}
	if r.Consent != nil {
		var err error
		if base.Consent, err = r.Consent(pass.Consent.Or(file.Consent)); err != nil {
			return nil, err
		}
	}
	// Thousands of jobs share a few lists of models, and a few schemas.
	models, schemas := map[string][]route.Entry{}, map[string]*schema.Schema{}
	for i := range file.Jobs {
		t := &task{Job: &file.Jobs[i], call: base}
		if !wanted(t.ID) {
			continue
		}
		var err error
		t.call.Models, err = cached(models, strings.Join(t.Models, "\x00"), func() ([]route.Entry, error) { return r.Registry.Resolve(t.Models) })
		if err == nil && t.Schema != nil {
			t.call.Schema, err = cached(schemas, string(t.Schema), func() (*schema.Schema, error) { return schema.Compile(t.Schema) })
		}
		if err == nil {
			err = s.admit(ctx, t)
		}
		if err != nil {
			return nil, fmt.Errorf("job %q: %w", t.ID, err)
		}
	}
	return s, nil
}

func (s *session) admit(ctx context.Context, t *task) error {
	o := t.Options
	t.call.Request = llm.Request{
		System: t.Prompt.System, MaxTokens: o.MaxTokens, Temperature: o.Temperature, Effort: o.Effort, Extras: o.Extras,
	}
	skipped, err := s.Router.Check(ctx, t.ask(""))
	for _, skip := range skipped {
		if !slices.ContainsFunc(s.skipped, func(k route.Skip) bool { return k.String() == skip.String() }) {
			s.skipped = append(s.skipped, skip)
		}
	}
	s.tasks[t.ID] = t
	return err
}

func cached[T any](values map[string]T, key string, create func() (T, error)) (value T, err error) {
	value, ok := values[key]
	if !ok {
		value, err = create()
		values[key] = value
	}
	return value, err
}

func (s *session) work(ctx context.Context, run *durable.Run) error {
	if s.pass.Started != nil {
		s.pass.Started(run, s.skipped)
	}
	return run.Work(ctx, durable.Pass{Parallel: s.parallel, Drain: s.pass.Drain}, s.run)
}
