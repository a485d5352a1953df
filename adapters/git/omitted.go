package git

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func (r *repository) Omitted(ctx context.Context, w workspace.Worktree) ([]string, error) {
	s, err := r.snapshot(ctx, w, w.Base)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.omitted(ctx)
}

// omitted compares the disk with the tree, and so finds whatever git passed
// over, for any reason.
func (s *snapshot) omitted(ctx context.Context) ([]string, error) {
	entries, err := s.entries(ctx, s.tree)
	if err != nil {
		return nil, err
	}
	stored := map[string]bool{".": true}
	for _, e := range entries {
		for name := e.path; !stored[name]; name = path.Dir(name) {
			stored[name] = true
		}
	}
	var omitted []string
	err = filepath.WalkDir(s.dir, func(file string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(s.dir, file)
		name = filepath.ToSlash(name)
		switch {
		case stored[name], name == ".git" && !d.IsDir():
		case !d.IsDir():
			omitted = append(omitted, name)
		default:
			if holdsFiles(file) {
				omitted = append(omitted, name+"/")
			}
			return fs.SkipDir
		}
		return err
	})
	return omitted, err
}

// holdsFiles is false only if there is surely nothing under dir but directories.
func holdsFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if !e.IsDir() || holdsFiles(filepath.Join(dir, e.Name())) {
			return true
		}
	}
	return err != nil
}
