// Package worksite runs the commands of unattended work, in a worktree or in
// place, and checks that work where nothing but the work itself can sway the check.
package worksite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// CheckoutSuffix names the short-lived checkout in which a worktree's work is checked.
const CheckoutSuffix = ".check"

// Config is what the sites of one piece of work share.
type Config struct {
	Provider sandbox.Provider // Required, as is Redactor.
	Redactor *redact.Redactor
	// Spec lacks the directories.
	Spec sandbox.Spec
	// Repo is needed for worktrees.
	Repo workspace.Repository
	// Setup, if it has words, prepares each new worktree.
	Setup sandbox.Command
}

// Fault is trouble with one site's files or setup. Any other error is the
// sandbox's own or the disk's, and would meet other work too.
type Fault struct{ error }

func (f Fault) Unwrap() error { return f.error }

func fault(err error) error {
	if err == nil || workspace.DiskIsFull(err) {
		return err
	}
	return Fault{err}
}

// Site is a directory in which commands run, as a [sandbox.Sandbox] that opens for
// the first of them. So a resume starts no container for what is done.
type Site struct {
	// Worktree is zero unless the directory is one.
	Worktree workspace.Worktree

	cfg  Config
	mu   sync.Mutex
	open sandbox.Sandbox
}

// At returns the site of a plain directory.
func (c Config) At(dir string) *Site {
	c.Spec.Dir = dir
	return &Site{cfg: c}
}

// In returns the site of a worktree, which need not exist yet.
func (c Config) In(tree workspace.Worktree) *Site {
	c.Spec.Dir, c.Spec.State, c.Spec.Copy = tree.Dir, tree.Scratch(), true
	return &Site{Worktree: tree, cfg: c}
}

// Afresh gives use a new checkout of tree, or with "" of the base, and then removes
// it. No agent has touched it, so it holds no ignored file or cache that a commit
// would lack. The setup runs on the base, so that no agent's code gets its network.
func (c Config) Afresh(ctx context.Context, beside workspace.Worktree, tree string, use func(*Site) error) (err error) {
	s := c.In(workspace.Worktree{Dir: beside.Dir + CheckoutSuffix, Base: beside.Base})
	defer func() {
		err = errors.Join(err, s.Close())
		// Left behind, it costs only space, and the next check replaces it.
		_ = c.Repo.Remove(context.WithoutCancel(ctx), s.Worktree, workspace.Removal{Force: true})
	}()
	setup, err := s.Build(ctx)
	if err = cmp.Or(err, SetupFault(setup)); err != nil {
		return err
	}
	if tree != "" {
		if err := c.Repo.Restore(ctx, s.Worktree, tree); err != nil {
			return fault(err)
		}
	}
	return use(s)
}

// Build makes the worktree from nothing, whatever a crash left there. It returns
// the record of the setup, if there is one.
func (s *Site) Build(ctx context.Context) (*Check, error) {
	if err := s.cfg.Repo.Remove(ctx, s.Worktree, workspace.Removal{Force: true}); err != nil {
		return nil, fault(err)
	}
	if err := s.cfg.Repo.Add(ctx, s.Worktree); err != nil || len(s.cfg.Setup.Argv) == 0 {
		return nil, fault(err)
	}
	record, _, err := s.Check(ctx, s.cfg.Setup)
	return record, err
}

// SetupFault returns a [Fault] if there was a setup and it failed.
func SetupFault(setup *Check) error {
	if setup == nil || setup.Accepted {
		return nil
	}
	return fault(errors.New(setup.Failure("the setup")))
}

// Run implements [sandbox.Sandbox].
func (s *Site) Run(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	box, err := s.sandbox(ctx)
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("sandbox for %s: %w", s.cfg.Spec.Dir, err)
	}
	return box.Run(ctx, cmd)
}

func (s *Site) sandbox(ctx context.Context) (sandbox.Sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil {
		return s.open, nil
	}
	box, err := s.cfg.Provider.Open(ctx, s.cfg.Spec)
	if err == nil {
		s.open = box
	}
	return box, err
}

// Close implements [sandbox.Sandbox]. A later command opens the site again.
func (s *Site) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	box := s.open
	if s.open = nil; box == nil {
		return nil
	}
	return box.Close()
}
