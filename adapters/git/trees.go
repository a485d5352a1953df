package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

const (
	maxBlob     = 16 << 20
	defaultDiff = 1 << 20
)

// entry is a file, a symbolic link or a submodule in a tree.
type entry struct{ mode, kind, id, path string }

func (e entry) isSubmodule() bool { return e.kind == "commit" }

// String returns the entry as ls-tree prints it and update-index reads it.
func (e entry) String() string { return e.mode + " " + e.kind + " " + e.id + "\t" + e.path }

// entries lists a tree, or only what it has at and under some paths.
func (s session) entries(ctx context.Context, tree string, paths ...string) ([]entry, error) {
	if err := checkIDs(tree); err != nil {
		return nil, err
	}
	lines, err := s.withEnv("GIT_LITERAL_PATHSPECS=1").list(ctx, append([]string{"ls-tree", "-r", "-z", "--full-tree", tree, "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(lines))
	for i, line := range lines {
		about, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		entries[i] = entry{mode: fields[0], kind: fields[1], id: fields[2], path: path}
	}
	return entries, nil
}

func (r *repository) Paths(ctx context.Context, tree string) ([]string, error) {
	p, err := r.private()
	if err != nil {
		return nil, err
	}
	defer p.close()
	entries, err := p.entries(ctx, tree)
	var paths []string
	for _, e := range entries {
		if !e.isSubmodule() {
			paths = append(paths, e.path)
		}
	}
	slices.Sort(paths)
	return paths, err
}

func (r *repository) ReadFile(ctx context.Context, tree, path string) ([]byte, error) {
	missing := fmt.Errorf("%q in %.12s: %w", path, tree, fs.ErrNotExist)
	if !fs.ValidPath(strings.ToValidUTF8(path, "_")) { // To git a name is any bytes.
		return nil, missing
	}
	p, err := r.private()
	if err != nil {
		return nil, err
	}
	defer p.close()
	entries, err := p.entries(ctx, tree, path)
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 || entries[0].path != path || entries[0].isSubmodule() {
		return nil, missing
	}
	content, err := p.withLimit(maxBlob).run(ctx, "cat-file", "blob", entries[0].id)
	if errors.Is(err, errTooLong) {
		return nil, fmt.Errorf("%q in %.12s is larger than %d MiB", path, tree, maxBlob>>20)
	}
	return []byte(content), err
}

func (r *repository) Changes(ctx context.Context, from, to string) ([]workspace.Change, error) {
	if err := checkIDs(from, to); err != nil {
		return nil, err
	}
	p, err := r.private()
	if err != nil {
		return nil, err
	}
	defer p.close()
	items, err := p.list(ctx, "diff-tree", "-r", "-z", "--raw", "--numstat", from, to)
	if err != nil {
		return nil, err
	}
	// First come a header and a path for each change, then the counts of each.
	changes := make([]workspace.Change, len(items)/3)
	for i := range changes {
		header, counts := items[2*i], strings.SplitN(items[2*len(changes)+i], "\t", 3)
		c := workspace.Change{Path: items[2*i+1], Status: workspace.Modified, Binary: counts[0] == "-"}
		switch header[len(header)-1] {
		case 'A':
			c.Status = workspace.Added
		case 'D':
			c.Status = workspace.Deleted
		}
		c.Insertions, _ = strconv.Atoi(counts[0]) // A binary file has "-", and so 0.
		c.Deletions, _ = strconv.Atoi(counts[1])
		changes[i] = c
	}
	slices.SortFunc(changes, func(a, b workspace.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

func (r *repository) Diff(ctx context.Context, from, to string, limit int) (workspace.Diff, error) {
	if err := checkIDs(from, to); err != nil {
		return workspace.Diff{}, err
	}
	p, err := r.private()
	if err != nil {
		return workspace.Diff{}, err
	}
	defer p.close()
	if limit <= 0 {
		limit = defaultDiff
	}
	text, err := p.withLimit(limit).run(ctx, "diff-tree", "-r", "--patch", "--no-ext-diff", "--no-textconv", from, to)
	if errors.Is(err, errTooLong) {
		return workspace.Diff{Text: text[:strings.LastIndexByte(text, '\n')+1], Truncated: true}, nil
	}
	return workspace.Diff{Text: text}, err
}
