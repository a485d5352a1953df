package council

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// unitID names a run's one unit.
const unitID = "workflow"

// ErrDirty refuses a checkout with uncommitted changes, which the run would not see.
var ErrDirty = errors.New("the checkout has uncommitted changes")

// Runner holds the use cases of councils. It is safe for concurrent use.
type Runner struct {
	Engine   *durable.Engine // Required, as are the next five.
	Redactor *redact.Redactor
	// Connect makes a run's keys known to Redactor. It neither dials nor spawns.
	Connect      func(Access) Reach
	Repositories workspace.Opener
	Files        workspace.OpenFiles
	// Keep replaces one file of a run's evidence, in the project at root.
	Keep func(root, run, name string, content []byte) error

	// Workspaces is the directory for worktrees.
	Workspaces string
	// Each of these may be nil, which refuses the plans that need it.
	Containers sandbox.Provider
	Servers    toolserver.Connector
	// Consent turns a run's choice into the classes that it may call. Nil allows all.
	Consent func(route.ConsentChoice) (route.Consent, error)
}

// Reach is the user's models with a run's [Access] added.
type Reach struct {
	Registry *route.Registry
	Router   *route.Router
	// Host runs commands on this machine, with none of the keys. Nil refuses that.
	Host sandbox.Provider
}

// Request asks for a run.
type Request struct {
	Goal string
	// Workflow is empty to choose one by the goal.
	Workflow string
	// AcknowledgeDirty lets the run start from HEAD, without the uncommitted changes.
	AcknowledgeDirty bool
	// Grant and Consent hold for the whole run.
	Grant   Grant
	Consent route.ConsentChoice
	// Budget replaces the project's cap.
	Budget *money.USD
	// ID names the run, and At dates it and its commit. Zero means a new id, and now.
	ID string
	At time.Time
	// Elsewhere is for [Runner.Create], when another machine may do the work. The keys,
	// the image and the place of the worktree are then those of the first that does.
	Elsewhere bool
}

// Pass holds what may differ from one start or resume of a run to the next.
type Pass struct {
	// Budget becomes the run's cap, against which its earlier spend counts.
	Budget *money.USD
	// Grant approves further tiers, for this pass.
	Grant Grant
	// Progress is told, in a redacted line, of each thing that the run does.
	Progress func(line string)
	// Drain, once closed, ends the pass after the step under way.
	Drain <-chan struct{}
}

// definition is what a run stores. Its JSON form is a stored format.
type definition struct {
	Plan
	// ShownGoal is the goal, redacted while the run's keys were known.
	ShownGoal string              `json:"shownGoal"`
	Root      string              `json:"root"`
	Worktree  workspace.Worktree  `json:"worktree"`
	Image     string              `json:"image,omitempty"`
	Grant     Grant               `json:"grant,omitzero"`
	Consent   route.ConsentChoice `json:"consent,omitzero"`
	At        time.Time           `json:"at"`
}

// Start creates a run and works on it until it pauses or ends. See [Runner.Resume].
func (r *Runner) Start(ctx context.Context, p *Project, req Request, pass Pass) (*Run, error) {
	s, err := r.create(ctx, p, req)
	if err != nil {
		return nil, err
	}
	s.pass = pass
	return s.work(ctx)
}

// Create stores a run for [Runner.Resume] to begin. Like Start, it refuses before
// any spend a run whose repository, image or models cannot serve.
func (r *Runner) Create(ctx context.Context, p *Project, req Request) (*Run, error) {
	s, err := r.create(ctx, p, req)
	if err != nil {
		return nil, err
	}
	if err := s.run.Close(); err != nil {
		return nil, err
	}
	return s.publish(ctx)
}

func (r *Runner) create(ctx context.Context, p *Project, req Request) (*session, error) {
	if !p.Enabled {
		return nil, errors.New(`councils are switched off in this project: name its models and set "enabled" to true in .agent-kit/orchestrator.json`)
	}
	plan, err := p.Plan(req.Goal, req.Workflow)
	if err != nil {
		return nil, err
	}
	d := &definition{Plan: *plan, Root: p.Root, Grant: req.Grant, Consent: req.Consent, At: cmp.Or(req.At, time.Now()).UTC()}
	id := cmp.Or(req.ID, "run-"+d.At.Format("20060102T150405Z")+"-"+durable.NewID()[:8])
	if err := checkID(id); err != nil {
		return nil, err
	}
	s, limit := r.newSession(id, d), *cmp.Or(req.Budget, p.Budget, new(budget.DefaultCap))
	dirty, err := s.pinBase(ctx, req.AcknowledgeDirty)
	if err != nil {
		return nil, err
	}
	if !req.Elsewhere {
		if err := cmp.Or(s.pinHome(ctx), s.screen(ctx, limit)); err != nil {
			return nil, err
		}
	}
	d.Goal, d.ShownGoal = r.Redactor.Known(d.Goal), r.Redactor.String(d.Goal)
	stored, err := durable.Encode(d)
	if err != nil {
		return nil, err
	}
	s.run, err = r.Engine.Create(ctx, durable.Spec{
		ID: id, Kind: Kind, Definition: stored, Cap: limit, Units: []string{unitID},
		Created: map[string]any{"excludedDirtyChanges": dirty},
	})
	return s, err
}

// checkID also refuses what git would refuse in the name of the run's branch.
func checkID(id string) error {
	if strings.Contains(id, "..") || strings.Trim(id, ".") != id || strings.HasSuffix(id, ".lock") {
		return fmt.Errorf("run id %q cannot be part of a branch's name", id)
	}
	return durable.CheckID(id)
}

// pinBase fixes the commit from which the run starts, and reports whether the checkout differs from it.
func (s *session) pinBase(ctx context.Context, acknowledged bool) (isDirty bool, err error) {
	repo, err := s.repository(ctx)
	if err != nil {
		return false, err
	}
	if repo.Subdir() != "." {
		return false, fmt.Errorf("a council works on a whole repository: keep .agent-kit in %s", repo.Root())
	}
	if s.Worktree.Base, err = repo.Resolve(ctx, "HEAD"); err != nil {
		return false, err
	}
	dirty, err := repo.Dirty(ctx)
	if err == nil && len(dirty) > 0 && !acknowledged {
		err = fmt.Errorf("%w, namely %s: commit them, or start without them with --acknowledge-dirty-base", ErrDirty, workspace.Some(dirty))
	}
	if err != nil {
		return false, err
	}
	return len(dirty) > 0, workspace.RefuseSecrets(ctx, repo, s.Worktree.Base)
}

// Resume works on a run until it pauses or ends, and repeats nothing that was
// recorded. A failed run tries again where it failed. A run that has ended, or waits
// at a gate, is left as it is.
//
// An error is the runner's own, and comes with the run if that could be read. That
// the work failed is in the run's Status.
func (r *Runner) Resume(ctx context.Context, id string, pass Pass) (*Run, error) {
	s, err := r.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.resume(ctx, pass)
}

// load reads a run's definition without taking the run over.
func (r *Runner) load(ctx context.Context, id string) (*session, error) {
	run, err := r.Engine.Store().Run(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", id, err)
	}
	if run.Kind != Kind {
		return nil, fmt.Errorf("run %s is of kind %s, not a council's", id, run.Kind)
	}
	d, err := readDefinition(ctx, r.Engine.Store(), run)
	if err != nil {
		return nil, err
	}
	return r.newSession(id, d), nil
}

// readDefinition decodes a run's definition, and adds the home that a worker gave it.
func readDefinition(ctx context.Context, s store.Reader, run store.Run) (*definition, error) {
	var d definition
	if err := json.Unmarshal(run.Definition, &d); err != nil {
		return nil, fmt.Errorf("run %s: its definition is damaged: %w", run.ID, err)
	}
	return &d, d.findHome(ctx, s, run.ID)
}

// Cancel ends a run for good, whichever process works on it. Its worktree stays.
func (r *Runner) Cancel(ctx context.Context, id, reason string) (*Run, error) {
	s, err := r.load(ctx, id)
	if err != nil {
		return nil, err
	}
	if _, err := r.Engine.Cancel(ctx, id, cmp.Or(reason, "it was cancelled")); err != nil {
		return nil, err
	}
	return s.report(ctx)
}
