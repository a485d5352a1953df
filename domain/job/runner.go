package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// DefaultPatience is how long one call waits out throttling.
const DefaultPatience = 10 * time.Minute

// Runner starts and resumes runs of jobs.
type Runner struct {
	Engine   *durable.Engine // Required, as are the next six.
	Registry *route.Registry
	Router   *route.Router
	Redactor *redact.Redactor
	// Host runs the commands of jobs that name no image.
	Host         sandbox.Provider
	Repositories workspace.Opener
	Files        workspace.OpenFiles

	// Containers runs the commands of jobs that name an image. Nil refuses those jobs.
	Containers sandbox.Provider
	// Workspaces is the directory for the worktrees of runs that name none.
	Workspaces string
	// Consent turns a run's choice into the classes that it may call. Nil allows all.
	Consent func(route.ConsentChoice) (route.Consent, error)
}

// Pass holds what may differ from one start or resume to the next. Zero fields leave
// things as the run has them.
type Pass struct {
	MaxParallel int
	Timeout     time.Duration
	QuotaWait   *time.Duration
	// Budget becomes the run's cap, against which its earlier spend counts.
	Budget *money.USD
	// Consent replaces the run's choice for this pass.
	Consent route.ConsentChoice
	// Patience is how long one call waits out throttling. Nil means [DefaultPatience].
	Patience *time.Duration
	// Again starts a new run that would otherwise be refused with an [UnfinishedError].
	Again bool

	// Drain, once closed, lets running jobs finish and starts no others.
	Drain <-chan struct{}
	// Started is given the run before any call.
	Started func(run *durable.Run)
	// Note is given what the user should know, such as a model that cannot be used.
	Note func(text string)
}

// Start checks the jobs, and then creates a run and works on it. It returns the
// run's id, which is empty if the jobs were refused. With no id, one is made up.
func (r *Runner) Start(ctx context.Context, id string, file *File, pass Pass) (string, error) {
	s, err := r.create(ctx, id, file, pass, false)
	if err != nil {
		return "", err
	}
	return s.run.ID, errors.Join(s.work(ctx), s.run.Close())
}

// create returns a session whose new run the caller must Close.
func (r *Runner) create(ctx context.Context, id string, file *File, pass Pass, elsewhere bool) (*session, error) {
	if err := file.validate(); err != nil {
		return nil, err
	}
	// What the first pass asks for stays with the run.
	d := &definition{File: *file}
	d.MaxParallel, d.Timeout = cmp.Or(pass.MaxParallel, d.MaxParallel), cmp.Or(pass.Timeout, d.Timeout)
	d.QuotaWait, d.Consent = cmp.Or(pass.QuotaWait, d.QuotaWait), pass.Consent.Or(d.Consent)
	limit := *cmp.Or(pass.Budget, d.Budget, new(budget.DefaultCap))
	s := r.newSession(d, pass)
	s.elsewhere = elsewhere
	if err := s.prepare(ctx, limit); err != nil {
		return nil, err
	}
	if err := s.mindEarlier(ctx, id); err != nil {
		return nil, err
	}
	if elsewhere {
		d.Pins.Home = ""
	}
	stored, err := durable.Encode(d)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(d.Jobs))
	for i := range d.Jobs {
		ids[i] = d.Jobs[i].ID
	}
	spec := durable.Spec{
		ID: cmp.Or(id, durable.NewID()), Kind: Kind, Definition: stored, Cap: limit, Units: ids,
		Created: map[string]any{"max_parallel": s.parallel, "job_count": len(ids)},
	}
	if d.Path != "" {
		spec.Values = []store.Value{{Key: latestKey(d.Path), Body: []byte(spec.ID)}}
	}
	s.run, err = r.Engine.Create(ctx, spec)
	return s, err
}

// Resume works on what is left of a run. No call that has a recorded outcome is made again.
func (r *Runner) Resume(ctx context.Context, id string, pass Pass) (err error) {
	// Read first, since to take over another kind of run would disturb it.
	_, d, err := read(ctx, r.Engine.Store(), id)
	if err != nil {
		return err
	}
	s := r.newSession(d, pass)
	if s.run, err = r.Engine.Resume(ctx, id); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.run.Close()) }()
	s.run.Cap = *cmp.Or(pass.Budget, &s.run.Cap)
	if err := s.prepare(ctx, s.run.Cap); err != nil {
		return err
	}
	if err := s.settleHome(); err != nil {
		return err
	}
	return s.work(ctx)
}

// Leftovers returns the jobs of a completed run that were not accepted, for a
// new run: a job ends once, so its own run cannot take it up again.
func Leftovers(ctx context.Context, s store.Reader, id string) (*File, error) {
	run, d, err := read(ctx, s, id)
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
	file := &d.File
	file.Budget = &run.Cap
	if file.Jobs = slices.DeleteFunc(file.Jobs, func(j Job) bool { return accepted[j.ID] }); len(file.Jobs) == 0 {
		return nil, fmt.Errorf("run %s: every job was accepted", id)
	}
	answers := map[string]string{}
	maps.Copy(answers, file.Answers)
	for i := range file.Jobs {
		for _, need := range file.Jobs[i].Needs {
			if _, known := answers[need]; accepted[need] && !known {
				h, err := historyOf(ctx, s, id, need)
				if err != nil {
					return nil, err
				}
				answers[need] = h.answer()
			}
		}
	}
	file.Answers = answers
	return file, nil
}

func read(ctx context.Context, s store.Reader, id string) (store.Run, *definition, error) {
	run, err := s.Run(ctx, id)
	if err != nil {
		return run, nil, fmt.Errorf("run %s: %w", id, err)
	}
	if run.Kind != Kind {
		return run, nil, fmt.Errorf("run %s is of kind %s, not a run of jobs", run.ID, run.Kind)
	}
	d, err := definitionOf(run)
	if err != nil {
		return run, nil, err
	}
	return run, d, d.findHome(ctx, s, id)
}

func definitionOf(run store.Run) (*definition, error) {
	var d definition
	if err := json.Unmarshal(run.Definition, &d); err != nil {
		return nil, fmt.Errorf("run %s: its definition is damaged: %w", run.ID, err)
	}
	return &d, nil
}
