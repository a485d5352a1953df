package job

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// site is a directory in which a job's commands run, as a [sandbox.Sandbox] that
// opens for the first of them. So a resume starts no container for what is done.
type site struct {
	provider sandbox.Provider
	spec     sandbox.Spec
	// The rest of these are zero unless the directory is a worktree.
	worktree workspace.Worktree
	subdir   string
	prepared

	mu   sync.Mutex
	open sandbox.Sandbox
}

func (w *work) newSite(dir string) *site {
	box := w.Sandbox
	s := &site{provider: w.Host, spec: sandbox.Spec{
		Dir: dir, Env: box.Env, Caches: box.Caches,
		Limits: sandbox.Limits{MemoryMB: box.MemoryMB, CPUs: box.CPUs, PIDs: box.PIDs},
	}}
	if box.Image != "" {
		s.provider, s.spec.Image = w.Containers, w.def.Pins.Images[box.Image]
	}
	return s
}

func (w *work) worktreeSite(tree workspace.Worktree) *site {
	s := w.newSite(tree.Dir)
	s.worktree, s.subdir, s.spec.State = tree, w.repo.Subdir(), tree.Scratch()
	return s
}

// workDir is the place in the worktree that matches the job's directory.
func (s *site) workDir() string { return filepath.Join(s.worktree.Dir, s.subdir) }

// Run implements [sandbox.Sandbox].
func (s *site) Run(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	box, err := s.sandbox(ctx)
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("sandbox for %s: %w", s.spec.Dir, err)
	}
	return box.Run(ctx, cmd)
}

func (s *site) sandbox(ctx context.Context) (sandbox.Sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil {
		return s.open, nil
	}
	box, err := s.provider.Open(ctx, s.spec)
	if err == nil {
		s.open = box
	}
	return box, err
}

// Close implements [sandbox.Sandbox]. A later command opens the site again.
func (s *site) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	box := s.open
	if s.open = nil; box == nil {
		return nil
	}
	return box.Close()
}
