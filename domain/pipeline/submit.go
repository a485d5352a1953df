package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// brief is all that a worker needs beside rows. Its JSON form is a stored format.
type brief struct {
	Run      string              `json:"run"`
	Pipeline Pipeline            `json:"pipeline"`
	Consent  route.ConsentChoice `json:"consent,omitzero"`
}

// submission is a pipeline as it was handed to the workers. Its JSON form is a stored format.
type submission struct {
	brief
	Input volume `json:"input"`
	Limit int    `json:"limit,omitempty"`
	Edits edits  `json:"edits"`
	// Placed means that only some workers can take it.
	Placed bool  `json:"placed,omitempty"`
	Gear   *gear `json:"gear,omitempty"`
}

func loadSubmission(ctx context.Context, s store.Reader, run string) (sub submission, err error) {
	if found, err := loadJSON(ctx, s, submissionKey(run), &sub); !found {
		return sub, cmp.Or(err, ErrNotSubmitted)
	}
	return sub, nil
}

// output is what a submitted run's latest pass came to. Its JSON form is a stored format.
type output struct {
	volume
	Rows Rows `json:"rows"`
}

func submissionKey(run string) string { return "pipeline/" + run + "/submission" }
func outputKey(run string) string     { return "pipeline/" + run + "/output" }

// ErrNoResults means that no worker has stored a run's output.
var ErrNoResults = errors.New("the store has no output of it: only a pipeline that was submitted has one, once it has completed or is waiting")

// ErrNotSubmitted means that a run's rows are not in the store.
var ErrNotSubmitted = errors.New("its rows are not in the store, since it was not started with pipeline run --submit")

// Create is [Runner.Run] without the work, which is left to workers. It copies the
// input's rows and a person's edits into the store, so that they need no file, and
// returns the run's id. The output is left alone: see [Results].
func (r *Runner) Create(ctx context.Context, p *Pipeline, pass Pass) (string, error) {
	if err := p.travels(pass); err != nil {
		return "", err
	}
	s, err := r.open(ctx, p, pass)
	if err != nil {
		return "", err
	}
	s.submitting = true
	run, _, err := s.begin(ctx)
	if err != nil {
		return "", fmt.Errorf("run %s: %w", s.runID, err)
	}
	err = run.Work(ctx, durable.Pass{}, func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		s.unit = u
		return durable.Verdict{}, cmp.Or(s.stow(ctx), errStopped)
	})
	if errors.Is(err, errStopped) {
		err = nil
	}
	return run.ID, errors.Join(cmp.Or(err, context.Cause(ctx)), run.Close())
}

// travels refuses what only this process can do.
func (p *Pipeline) travels(pass Pass) error {
	const instead = ": run the pipeline without submitting it"
	if pass.Retry || pass.Sample > 0 {
		return errors.New("workers take no retry or trial" + instead)
	}
	for _, st := range p.Steps {
		if st.geared() && p.File == "" || slices.ContainsFunc(st.Validators, func(v Validator) bool { return v.Func != nil }) {
			return st.blame(errors.New("workers have only the tools and validators that a pipeline's file names" + instead))
		}
	}
	return nil
}

// stow stores the submission, in place of any earlier one.
func (s *session) stow(ctx context.Context) error {
	var old submission
	if _, err := loadJSON(ctx, s.Engine.Store(), submissionKey(s.runID), &old); err != nil {
		return err
	}
	b := s.newBinder("input", slices.Clone(s.columns[:s.inputs]))
	var progress Bulletin
	err := s.walk(ctx, func(r *row) error {
		progress.Total++
		return b.add(r.Row, r.Cells[:s.inputs])
	})
	if err != nil {
		return err
	}
	p := *s.Pipeline
	p.Budget, p.Concurrency = nil, s.concurrency // The cap is the run's.
	gear, err := p.shedGear()
	if err != nil {
		return err
	}
	return s.unit.Commit(func(f *durable.Facts) {
		keep(f, bulletinKey(s.runID), progress)
		b.flush(f)
		old.Input.discard(f)
		keep(f, submissionKey(s.runID), submission{brief{s.runID, p, s.pass.Consent}, b.volume, s.pass.Limit, s.edits, s.placed(), gear})
	})
}

// storeOutput is [session.publish] into the store.
func (s *session) storeOutput(ctx context.Context) (*tally, error) {
	var old output
	if _, err := loadJSON(ctx, s.Engine.Store(), outputKey(s.runID), &old); err != nil {
		return nil, err
	}
	header := s.header()
	b := s.newBinder("output", header)
	t, err := s.lastSurvey(ctx, func(r *row) error { return b.add(table.Row{Line: r.Line}, s.output(nil, header, r)) })
	if err != nil {
		return nil, err
	}
	return t, s.unit.Commit(func(f *durable.Facts) {
		b.flush(f)
		old.discard(f)
		keep(f, outputKey(s.runID), output{b.volume, t.Rows})
		keep(f, bulletinKey(s.runID), t.bulletin())
	})
}

// Output is what a submitted run has come to.
type Output struct {
	Rows  Rows
	Table table.Source
}

// Results returns a submitted run's output as of its latest pass, or [ErrNoResults].
// It needs only the store.
func Results(ctx context.Context, s store.Reader, run string) (*Output, error) {
	var stored output
	if found, err := loadJSON(ctx, s, outputKey(run), &stored); !found {
		return nil, fmt.Errorf("run %s: %w", run, cmp.Or(err, ErrNoResults))
	}
	return &Output{stored.Rows, stored.source(s, "the results of run "+run)}, nil
}
