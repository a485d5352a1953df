package council

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// home is what the first machine to work on a run fixes, if its definition left that
// open. Its JSON form is a stored format.
type home struct {
	Dir   string `json:"dir"`
	Image string `json:"image,omitempty"`
}

func homeKey(run string) string { return "council/home/" + run }

// pinHome fixes the run's worktree and image as this machine's.
func (s *session) pinHome(ctx context.Context) error {
	if s.Workspaces == "" {
		return errors.New("there is no home directory to hold the worktree: set HOME")
	}
	// The random part keeps it apart from the worktree of a run with this id in another store.
	s.Worktree.Dir = filepath.Join(s.Workspaces, s.id, "worktree-"+durable.NewID()[:8])
	return s.pinImage(ctx)
}

func (s *session) pinImage(ctx context.Context) (err error) {
	if !s.runsCommands() {
		return nil
	}
	provider, err := s.provider()
	if err == nil {
		s.Image, err = provider.Pin(ctx, s.Policy.Sandbox.Image)
	}
	if errors.Is(err, sandbox.ErrNoEngine) {
		return fmt.Errorf("%w\nTo run commands on this machine instead, with all your rights, set sandbox.provider to %q", err, OnHost)
	}
	return err
}

// settleHome gives a run that has no home one here. The session must own the run.
func (s *session) settleHome(ctx context.Context) error {
	if err := s.findHome(ctx, s.Engine.Store(), s.id); err != nil || s.Worktree.Dir != "" {
		return err
	}
	if err := s.pinHome(ctx); err != nil {
		return err
	}
	body, err := durable.Encode(home{s.Worktree.Dir, s.Image})
	if err != nil {
		return err
	}
	return s.run.Keep(homeKey(s.id), body)
}

// findHome reads what settleHome stored, if it had to.
func (d *definition) findHome(ctx context.Context, s store.Reader, run string) error {
	if d.Worktree.Dir != "" {
		return nil
	}
	bodies, err := s.Values(ctx, homeKey(run))
	if err != nil || bodies[0] == nil {
		return err
	}
	var h home
	if err := json.Unmarshal(bodies[0], &h); err != nil {
		return fmt.Errorf("run %s is damaged: %w", run, err)
	}
	d.Worktree.Dir, d.Image = h.Dir, h.Image
	return nil
}

// PlaceOf returns a stored run's project and worktree. The worktree may not have been
// made, and has no Dir if no worker ever took the run.
func PlaceOf(ctx context.Context, s store.Reader, run store.Run) (root string, w workspace.Worktree, err error) {
	d, err := readDefinition(ctx, s, run)
	if err != nil {
		return "", w, err
	}
	return d.Root, d.Worktree, nil
}
