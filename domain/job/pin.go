package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// definition is what a run stores: its jobs, and what their names meant as it began.
type definition struct {
	File
	Pins pins `json:"pins,omitzero"`
}

type pins struct {
	// Bases holds each isolated job's commit, and Images each image's id.
	Bases  map[string]string `json:"bases,omitempty"`
	Images map[string]string `json:"images,omitempty"`
	// Home holds the worktrees of runs that name no root.
	Home string `json:"home,omitempty"`
	// Nonce keeps this run's worktrees apart from those of any other with its id.
	Nonce string `json:"nonce,omitempty"`
}

// survey looks at repositories and images before a pass. Many jobs share a few of
// each, and each is looked at once.
type survey struct {
	*session
	// starting means that the run is new, so names are yet to be pinned.
	starting bool

	repos           map[string]workspace.Repository
	commits, images map[string]string
	paths, dirty    map[string][]string
	runs            map[string][]string
}

func newSurvey(s *session) *survey {
	starting := s.run == nil && !s.stored
	if starting {
		s.def.Pins = pins{Bases: map[string]string{}, Images: map[string]string{}}
	}
	return &survey{
		session: s, starting: starting, repos: map[string]workspace.Repository{}, commits: map[string]string{},
		images: map[string]string{}, paths: map[string][]string{}, dirty: map[string][]string{}, runs: map[string][]string{},
	}
}

// look refuses a job whose repository or image cannot serve.
func (s *survey) look(ctx context.Context, t *task) error {
	if t.Workspace.Isolate {
		if err := s.lookAtRepository(ctx, t); err != nil {
			return err
		}
	}
	name := t.Sandbox.Image
	if name == "" {
		return nil
	}
	id, err := cached(s.images, name, func() (string, error) {
		if s.Containers == nil {
			return "", sandbox.ErrNoEngine
		}
		return s.Containers.Pin(ctx, cmp.Or(s.def.Pins.Images[name], name))
	})
	if errors.Is(err, sandbox.ErrNoEngine) {
		return fmt.Errorf("%w\nTo run its commands on this machine instead, with all your rights, write sandbox: host", err)
	}
	if s.starting {
		s.def.Pins.Images[name] = id
	}
	return err
}

func (s *survey) open(ctx context.Context, dir string) (workspace.Repository, error) {
	return cached(s.repos, dir, func() (workspace.Repository, error) { return s.Repositories.Open(ctx, dir) })
}

func (s *survey) lookAtRepository(ctx context.Context, t *task) (err error) {
	if t.repo, err = s.open(ctx, t.Directory); err != nil {
		return err
	}
	checkRepo, err := s.open(ctx, cmp.Or(t.Contract.Directory, t.Directory))
	if err != nil || checkRepo.Root() != t.repo.Root() {
		return fmt.Errorf("its check would run in %s and never see the worktree: leave the contract's directory out, or name one inside %s", t.Contract.Directory, t.repo.Root())
	}
	if t.checkDir = checkRepo.Subdir(); s.starting {
		if err := s.pinBase(ctx, t); err != nil {
			return err
		}
	}
	t.base = s.def.Pins.Bases[t.ID]
	paths, err := cached(s.paths, t.base, func() ([]string, error) { return t.repo.Paths(ctx, t.base) })
	if err != nil {
		return err
	}
	t.rules = protect.Rules{Tests: len(t.Contract.Command) > 0, MayAddTests: !t.Prove, Globs: t.Protect, Dir: t.repo.Subdir()}
	t.rules.Runs, _ = cached(s.runs, fmt.Sprintf("%s %q %q", t.base, t.checkDir, t.Contract.Command), func() ([]string, error) {
		return protect.Runs(t.Contract.Command, t.checkDir, func(name string) ([]byte, bool) {
			if _, tracked := slices.BinarySearch(paths, name); !tracked {
				return nil, false
			}
			return protect.InTree(ctx, t.repo, t.base)(name)
		}), nil
	})
	if !s.starting {
		return context.Cause(ctx)
	}
	return cmp.Or(context.Cause(ctx), s.vet(ctx, t, paths))
}

func (s *survey) pinBase(ctx context.Context, t *task) (err error) {
	if s.def.WorkspaceRoot == "" && s.Workspaces == "" {
		return errors.New("there is no home directory to hold its worktrees: name a workspace_root")
	}
	s.def.Pins.Home, s.def.Pins.Nonce = s.Workspaces, cmp.Or(s.def.Pins.Nonce, strings.ToLower(rand.Text()[:8]))
	ref := cmp.Or(t.Workspace.BaseRef, "HEAD")
	s.def.Pins.Bases[t.ID], err = cached(s.commits, t.repo.Root()+"\x00"+ref, func() (string, error) { return t.repo.Resolve(ctx, ref) })
	return err
}

// vet refuses a base from which the job could not work, or would be given secrets.
func (s *survey) vet(ctx context.Context, t *task, paths []string) error {
	for _, dir := range []string{t.repo.Subdir(), t.checkDir} {
		if at, _ := slices.BinarySearch(paths, dir+"/"); dir != "." && (at == len(paths) || !strings.HasPrefix(paths[at], dir+"/")) {
			return fmt.Errorf("the directory %s is not in commit %.12s, so no worktree would have it: commit it first", dir, t.base)
		}
	}
	if _, err := cached(s.commits, fmt.Sprintf("vetted %s %q", t.base, t.Workspace.AllowFiles), func() (string, error) {
		return "", workspace.RefuseSecrets(ctx, t.repo, t.base, t.Workspace.AllowFiles...)
	}); errors.Is(err, workspace.ErrTrackedSecret) {
		return fmt.Errorf("%w; or list those that hold none under workspace: {allow_files: [...]}", err)
	} else if err != nil {
		return err
	}
	for _, glob := range t.rules.Unmatched(paths) {
		s.note(fmt.Sprintf("The protect glob %q matches no file in commit %.12s.", glob, t.base))
	}
	return cmp.Or(s.vetCheckout(ctx, t), vetProof(t, paths))
}

// vetProof refuses a check that would fail on the base only for want of its script. The
// model could then write that script itself, and be accepted with a proof.
func vetProof(t *task, paths []string) error {
	if !t.Prove || len(t.Setup.Command) > 0 {
		return nil
	}
	if script := t.rules.Absent(t.Contract.Command, t.checkDir, paths); script != "" {
		return fmt.Errorf("its check runs %s, which is not in commit %.12s: correct the name, or if the job is to write it, say protect: %q", script, t.base, "!/"+script)
	}
	return nil
}

// vetCheckout looks at the uncommitted changes that worktrees will lack.
func (s *survey) vetCheckout(ctx context.Context, t *task) error {
	if t.Workspace.BaseRef != "" {
		return nil
	}
	dirty, err := cached(s.dirty, t.repo.Root(), func() ([]string, error) { return t.repo.Dirty(ctx) })
	if err != nil || len(dirty) == 0 {
		return err
	}
	isDirty := func(name string) bool {
		return slices.ContainsFunc(dirty, func(d string) bool { return d == name || strings.HasSuffix(d, "/") && strings.HasPrefix(name, d) })
	}
	asInCheckout := protect.Runs(t.Contract.Command, t.checkDir, s.onDisk(ctx, t.repo.Root()))
	if stale := slices.DeleteFunc(asInCheckout, func(name string) bool { return !isDirty(name) }); len(stale) > 0 {
		return fmt.Errorf("its check runs %s, and worktrees hold only what is committed: commit that first, or say base_ref: HEAD to do without", workspace.Some(stale))
	}
	s.note(fmt.Sprintf("Worktrees start from commit %.12s, without what is uncommitted in %s: %s.", t.base, t.repo.Root(), workspace.Some(dirty)))
	return nil
}
