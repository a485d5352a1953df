package job

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// maxListed is how many changed files are recorded by name.
const maxListed = 200

// Changes is what an attempt did to its worktree. Its JSON form is a stored format.
type Changes struct {
	// Tree is the git tree of all the worktree's files.
	Tree    string `json:"tree"`
	Summary string `json:"summary"`
	// Files are the first 200 that differ from what the attempt was given.
	Files []workspace.Change `json:"files"`
	// Flags are what a reviewer should look at, such as a test that was deleted.
	Flags []string `json:"flags,omitempty"`

	// objection says why the changes cannot be accepted, if they cannot.
	objection string
}

func (c *Changes) unchanged() bool { return len(c.Files) == 0 }

// inspect stores the files of the round's worktree, and looks at what changed.
func (r *round) inspect(ctx context.Context) (*Changes, error) {
	s := r.site
	if err := s.Close(); err != nil {
		return nil, err
	}
	tree, err := r.repo.Snapshot(ctx, s.Worktree)
	if err != nil {
		return nil, failed(err)
	}
	files, err := r.repo.Changes(ctx, s.Tree, tree)
	if err != nil {
		return nil, failed(err)
	}
	before, after := protect.InTree(ctx, r.repo, s.Tree), protect.InTree(ctx, r.repo, tree)
	c := &Changes{
		Tree: tree, Summary: workspace.Summary(files), Files: append([]workspace.Change{}, files[:min(len(files), maxListed)]...),
		Flags: protect.Flags(files, before, after),
	}
	if s.Setup != nil {
		bySetup, err := r.repo.Changes(ctx, r.base, s.Tree)
		if err != nil {
			return nil, failed(err)
		}
		if len(bySetup) > 0 {
			c.Flags = append(c.Flags, "the commit also holds what the setup did: "+workspace.Summary(bySetup))
		}
	}
	c.objection = protect.Objection(r.rules.Violations(files, before, after))
	if len(r.Contract.Command) > 0 {
		objection, flags := r.rules.Exits(files, before, after)
		c.objection, c.Flags = cmp.Or(c.objection, objection), append(c.Flags, flags...)
	}
	if c.unchanged() && r.edits && !r.Workspace.AllowUnchanged {
		c.objection = "it changed no file that git keeps"
	}
	return c, context.Cause(ctx) // A read that was cut short looks like a missing file.
}

// runWatched runs the check on an attempt's work, and refuses a pass during which a
// protected file changed.
func (w *work) runWatched(ctx context.Context, s *worksite.Site, cmd sandbox.Command) (*judgement, error) {
	paths, err := w.repo.Paths(ctx, w.base)
	if err != nil {
		return nil, failed(err)
	}
	tampered := w.rules.Watch(paths, w.onDisk(ctx, s.Worktree.Dir))
	check, err := w.runCheck(ctx, s, cmd)
	if err != nil || !check.Accepted && check.Request == nil {
		return check, err
	}
	if objection := tampered(); objection != "" {
		check.refuse(objection)
	}
	return check, context.Cause(ctx) // A read that was cut short looks like a missing file.
}

func (c *judgement) refuse(objection string) {
	c.Accepted, c.Request, c.Outcome, c.Reason = false, nil, Refused, objection
}

// onDisk returns the files under dir, as they are at each read.
func (r *Runner) onDisk(ctx context.Context, dir string) protect.Source {
	return protect.InFiles(ctx, r.Files(dir))
}

// sealFiles records the protected files of a job whose agent works in place.
func (w *work) sealFiles(ctx context.Context) (err error) {
	if w.edits && !w.Workspace.Isolate {
		w.seal, err = durable.Step(ctx, w.unit, sealStep, func(ctx context.Context, _ *durable.Facts) (protect.Seal, error) {
			seal, _ := w.sealNow(ctx)
			return seal, context.Cause(ctx)
		})
	}
	return err
}

// brokenSeal says which of those files have changed, if any have.
func (w *work) brokenSeal(ctx context.Context) string {
	if w.seal == nil {
		return ""
	}
	seal, rules := w.sealNow(ctx)
	return protect.Objection(rules.Broken(w.seal, seal))
}

func (w *work) sealNow(ctx context.Context) (protect.Seal, protect.Rules) {
	read := w.onDisk(ctx, w.Directory)
	within := func(path string) string {
		if rel, err := filepath.Rel(w.Directory, path); err == nil {
			return filepath.ToSlash(rel)
		}
		return path
	}
	argv := slices.Clone(w.Contract.Command)
	for i, word := range argv {
		if rel, err := filepath.Rel(w.Contract.Directory, word); err == nil && filepath.IsAbs(word) {
			argv[i] = "./" + filepath.ToSlash(rel)
		}
	}
	// Paths may leave the directory and come back, as when the check runs in its parent.
	rules := protect.Rules{Globs: w.Protect, Dir: "."}
	for _, name := range protect.Runs(argv, ".", func(name string) ([]byte, bool) { return read(within(filepath.Join(w.Contract.Directory, name))) }) {
		rules.Runs = append(rules.Runs, within(filepath.Join(w.Contract.Directory, name)))
	}
	var paths []string
	if len(w.Protect) > 0 {
		for name, err := range w.Files(w.Directory).Walk(ctx, ".") {
			if err == nil {
				paths = append(paths, name)
			}
		}
	}
	return rules.Seal(paths, read), rules
}
