package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// tidy tidies every module. A module's result depends on its siblings' go.mod
// files, so it repeats until none changes.
func (w workspace) tidy(ctx context.Context) error {
	// A new dependency can raise a module's go line above the workspace's.
	if err := w.run(ctx, "go", "work", "use"); err != nil {
		return err
	}
	modules, err := w.modules(ctx)
	if err != nil {
		return err
	}
	for range len(modules) + 1 {
		settled := true
		for _, m := range modules {
			changed, err := m.tidy(ctx, modules)
			if err != nil {
				return err
			}
			settled = settled && !changed
		}
		if settled {
			return w.run(ctx, "go", "work", "use")
		}
	}
	return errors.New("the go.mod files keep changing: do two modules require each other?")
}

// tidy leaves m with a replace for each sibling that it needs, and for no other.
func (m module) tidy(ctx context.Context, all []module) (changed bool, err error) {
	goMod := filepath.Join(m.dir, "go.mod")
	before, err := os.ReadFile(goMod)
	if err != nil {
		return false, err
	}

	// With every sibling replaced, go mod tidy requires the right ones by itself.
	if err := m.replace(ctx, all, func(module) bool { return true }); err != nil {
		return false, err
	}
	if err := m.run(ctx, "go", "mod", "tidy"); err != nil {
		return false, err
	}
	graph, err := m.output(ctx, "go", "mod", "graph")
	if err != nil {
		return false, err
	}
	needed := func(sibling module) bool { return strings.Contains(graph, " "+sibling.path+"@") }
	if err := m.replace(ctx, all, needed); err != nil {
		return false, err
	}

	after, err := os.ReadFile(goMod)
	return string(before) != string(after), err
}

// replace points the wanted siblings at their directories and drops the replaces of the rest.
func (m module) replace(ctx context.Context, all []module, wanted func(module) bool) error {
	args := []string{"mod", "edit"}
	for _, sibling := range all {
		if sibling.path == m.path || !wanted(sibling) {
			args = append(args, "-dropreplace="+sibling.path)
			continue
		}
		dir, err := filepath.Rel(m.dir, sibling.dir)
		if err != nil {
			return err
		}
		if filepath.IsLocal(dir) {
			dir = "./" + dir
		}
		args = append(args, "-replace="+sibling.path+"="+filepath.ToSlash(dir))
	}
	return m.run(ctx, "go", args...)
}
