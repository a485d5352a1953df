package job

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Create is [Runner.Start] without the work, which is left to a worker. Whether the
// models can be reached is for that machine to say, so this one needs no keys.
func (r *Runner) Create(ctx context.Context, id string, file *File, pass Pass) (string, error) {
	s, err := r.create(ctx, id, file, pass, true)
	if err != nil {
		return "", err
	}
	return s.run.ID, s.run.Close()
}

// Placed reports whether a run of jobs needs files or programs that only some machines have.
func Placed(run store.Run, registry *route.Registry) bool {
	var d definition
	if json.Unmarshal(run.Definition, &d) != nil {
		return false // The first worker will say that it is damaged.
	}
	local := func(id string) bool {
		e, err := registry.Lookup(id)
		return err != nil || e.OnMachine()
	}
	return slices.ContainsFunc(d.Jobs, func(j Job) bool {
		return j.Directory != "" || len(j.Contract.Command) > 0 || slices.ContainsFunc(j.Models, local)
	})
}

// Able says what this machine lacks to work on a run: a directory, a commit, an
// image, a coding CLI or a model. It changes nothing.
func (r *Runner) Able(ctx context.Context, id string) error {
	run, d, err := read(ctx, r.Engine.Store(), id)
	if err != nil {
		return err
	}
	if home := d.Pins.Home; home != "" && home != r.Workspaces {
		return fmt.Errorf("its worktrees are under %s, on another machine", home)
	}
	seen := map[string]bool{}
	for _, j := range d.Jobs {
		if _, err := cached(seen, fmt.Sprintf("%q %q %q", j.Directory, j.Contract.Directory, j.Models), func() (bool, error) {
			return true, cmp.Or(r.hasDirectory(ctx, j.Directory), r.hasDirectory(ctx, j.Contract.Directory), r.hasModel(ctx, &j))
		}); err != nil {
			return fmt.Errorf("job %q: %w", j.ID, err)
		}
	}
	s := r.newSession(d, Pass{})
	s.stored = true
	return s.prepare(ctx, run.Cap)
}

func (r *Runner) hasDirectory(ctx context.Context, dir string) error {
	if dir == "" {
		return nil
	}
	for _, err := range r.Files(dir).Walk(ctx, ".") {
		return err
	}
	return nil
}

// hasModel refuses a job that names only coding CLIs, none of which is installed.
func (r *Runner) hasModel(ctx context.Context, j *Job) error {
	entries, err := r.Registry.Resolve(j.Models)
	return cmp.Or(err, r.Router.Installed(ctx, j.Directory, entries))
}

func homeKey(run string) string { return "job/home/" + run }

// settleHome gives the worktrees of a run that was created for workers a place on
// the first machine that works on it.
func (s *session) settleHome() error {
	if len(s.def.Pins.Bases) == 0 || s.def.Pins.Home != "" || s.Workspaces == "" {
		return nil
	}
	s.def.Pins.Home = s.Workspaces
	return s.run.Keep(homeKey(s.run.ID), []byte(s.Workspaces))
}

// findHome reads what settleHome stored, if it had to.
func (d *definition) findHome(ctx context.Context, s store.Reader, run string) error {
	if len(d.Pins.Bases) == 0 || d.Pins.Home != "" {
		return nil
	}
	home, err := s.Values(ctx, homeKey(run))
	if err == nil {
		d.Pins.Home = string(home[0])
	}
	return err
}
