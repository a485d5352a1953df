package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// A pipeline with tools, commands or a model that is a program needs what only some
// machines have. One worker that has it does all the rows.

// gear stands for a submitted pipeline's tools and validators. They stay out of the
// store, since a server's address, arguments and environment may hold secrets, and
// a worker reads them from its own copy of the file. Its JSON form is a stored format.
type gear struct {
	File   string `json:"file"`
	Digest string `json:"digest"`
}

func (s *Step) geared() bool { return s.Tools != nil || len(s.Validators) > 0 }

// digestGear also covers the content of the validators' scripts, through their versions.
func digestGear(steps []Step) (string, error) {
	var all []any
	for _, st := range steps {
		if st.geared() {
			all = append(all, st.ID, st.Tools, st.Validators)
		}
	}
	sum, err := digestOf(all)
	return fmt.Sprintf("%x", sum), err
}

// shedGear takes the tools and validators off the steps. It returns nil if there are none.
func (p *Pipeline) shedGear() (*gear, error) {
	if !slices.ContainsFunc(p.Steps, func(st Step) bool { return st.geared() }) {
		return nil, nil
	}
	sum, err := digestGear(p.Steps)
	p.Steps = slices.Clone(p.Steps)
	for i := range p.Steps {
		p.Steps[i].Tools, p.Steps[i].Validators = nil, nil
	}
	return &gear{p.File, sum}, err
}

// equip puts back what shedGear took, if this machine has the same.
func (w *Worker) equip(sub *submission) error {
	if sub.Gear == nil {
		return nil
	}
	if w.LoadGear == nil {
		return errors.New("this worker runs no tools or commands")
	}
	own, err := w.LoadGear(sub.Gear.File)
	if err != nil {
		return fmt.Errorf("the pipeline's tools and commands are read from its file: %w", err)
	}
	if sum, err := digestGear(own); err != nil || sum != sub.Gear.Digest {
		return cmp.Or(err, fmt.Errorf("the tools, commands or scripts of %s differ here from those that were submitted", sub.Gear.File))
	}
	for i := range sub.Pipeline.Steps {
		st := &sub.Pipeline.Steps[i]
		if at := slices.IndexFunc(own, func(o Step) bool { return o.ID == st.ID }); at >= 0 {
			st.Tools, st.Validators = own[at].Tools, own[at].Validators
		}
	}
	return nil
}

// placed reports whether the pipeline needs what only some machines have.
func (p *program) placed() bool {
	return slices.ContainsFunc(p.steps, func(st *step) bool {
		return st.geared() || slices.ContainsFunc(slices.Concat(st.call.Models, st.escalate), func(e route.Entry) bool { return e.OnMachine() })
	})
}

// Placed reports whether a submitted run needs files or programs that only some machines have.
func Placed(ctx context.Context, s store.Reader, run string) (bool, error) {
	sub, err := loadSubmission(ctx, s, run)
	return sub.Placed, err
}

// Able says what this machine lacks to work on a placed run: the pipeline's file, its
// scripts, a coding CLI or a model. It changes nothing.
func (w *Worker) Able(ctx context.Context, id string) error {
	run, err := w.Runner.Engine.Store().Run(ctx, id)
	if err != nil {
		return err
	}
	s, err := w.openSubmission(ctx, run, nil)
	if err != nil {
		return err
	}
	for _, st := range s.steps {
		if err := s.Router.Installed(ctx, "", st.call.Models); err != nil {
			return st.blame(err)
		}
	}
	return nil
}
