package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func (r *repository) Conflicts(ctx context.Context, branches []string) ([]workspace.Conflict, error) {
	tips, err := r.tips(ctx, "refs/heads")
	if err != nil {
		return nil, err
	}
	p, err := r.private()
	if err != nil {
		return nil, err
	}
	defer p.close()

	prints := make([]footprint, len(branches))
	for i, name := range branches {
		t, ok := tips[name]
		if !ok {
			return nil, fmt.Errorf("the repository at %s has no branch %.200q", r.root, name)
		}
		if prints[i], err = p.footprint(ctx, t); err != nil {
			return nil, err
		}
	}
	var conflicts []workspace.Conflict
	for i, a := range prints {
		for j := i + 1; j < len(prints); j++ {
			b := prints[j]
			if a.apartFrom(b) {
				continue
			}
			// The answer is a tree, then the paths in conflict.
			out, err := p.list(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", a.commit, b.commit)
			if e, ok := errors.AsType[*exitError](err); ok && e.says("usage: git merge-tree <base-tree>") {
				return nil, errors.New("comparing branches needs git 2.38 or later: install a newer git")
			}
			if answeredNo(err) && len(out) > 0 {
				conflicts = append(conflicts, workspace.Conflict{A: branches[i], B: branches[j], Paths: slices.Compact(out[1:])})
			} else if err != nil {
				return nil, fmt.Errorf("compare branches %q and %q: %w", branches[i], branches[j], err)
			}
		}
	}
	return conflicts, nil
}

// footprint is what a commit touches. It spares most pairs a trial merge.
type footprint struct {
	tip
	changed []string
	// claimed holds the changed paths, and each directory that lost a file and
	// so may have been renamed.
	claimed map[string]bool
}

func (s session) footprint(ctx context.Context, t tip) (footprint, error) {
	items, err := s.list(ctx, "diff-tree", "-r", "-z", "--name-status", "--no-commit-id", t.commit)
	f := footprint{tip: t, claimed: map[string]bool{}}
	if err != nil {
		return f, err
	}
	for pair := range slices.Chunk(items, 2) {
		status, name := pair[0], pair[1]
		f.changed, f.claimed[name] = append(f.changed, name), true
		for dir := path.Dir(name); status == "D" && dir != "."; dir = path.Dir(dir) {
			f.claimed[dir] = true
		}
	}
	return f, nil
}

// apartFrom reports whether two commits on one parent surely merge cleanly.
func (f footprint) apartFrom(g footprint) bool {
	siblings := f.parents == g.parents && f.parents != "" && !strings.Contains(f.parents, " ")
	return siblings && !f.entersClaimOf(g) && !g.entersClaimOf(f)
}

func (f footprint) entersClaimOf(g footprint) bool {
	for _, name := range f.changed {
		for ; name != "."; name = path.Dir(name) {
			if g.claimed[name] {
				return true
			}
		}
	}
	return false
}
