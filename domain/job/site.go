package job

import (
	"errors"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// site is a round's worktree.
type site struct {
	*worksite.Site
	subdir string
	prepared
}

// sites says how the job's commands are run.
func (w *work) sites() worksite.Config {
	box := w.Sandbox
	c := worksite.Config{Provider: w.Host, Redactor: w.Redactor, Repo: w.repo}
	if box.Image != "" {
		c.Provider, c.Spec = w.Containers, sandbox.Spec{
			Image: w.def.Pins.Images[box.Image], Env: box.Env, Caches: box.Caches,
			Limits: sandbox.Limits{MemoryMB: box.MemoryMB, CPUs: box.CPUs, PIDs: box.PIDs},
		}
	}
	if w.repo != nil {
		c.Setup = sandbox.Command{Argv: w.Setup.Command, Dir: w.repo.Subdir(), Network: w.Setup.Network, Timeout: w.timeout}
	}
	return c
}

// workDir is the place in the worktree that matches the job's directory.
func (s *site) workDir() string { return filepath.Join(s.Worktree.Dir, s.subdir) }

// Close is safe for a round that never got its worktree.
func (s *site) Close() error {
	if s == nil {
		return nil
	}
	return s.Site.Close()
}

// failedIfFault makes trouble with one job's site the end of that job, and not of the run.
func failedIfFault(err error) error {
	if _, ok := errors.AsType[worksite.Fault](err); ok {
		return failed(err)
	}
	return err
}
