package git

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// maxRounds bounds how deep repositories, or the ignore files that Restore takes away, may nest.
const maxRounds = 16

// snapshot is a worktree's files, in an index built from nothing. The
// worktree's own index would be quicker, but its flags and times can hide an edit.
type snapshot struct {
	session
	close func()
	tree  string
}

func (r *repository) Snapshot(ctx context.Context, w workspace.Worktree) (string, error) {
	s, err := r.snapshot(ctx, w, w.Base)
	if err != nil {
		return "", err
	}
	s.close()
	return s.tree, nil
}

func (r *repository) Restore(ctx context.Context, w workspace.Worktree, tree string) error {
	if err := checkIDs(tree); err != nil {
		return err
	}
	// Putting back a .gitignore can bring more files to light, so go on until
	// a round finds what the one before it found.
	tracked, last := w.Base, ""
	for range maxRounds {
		s, err := r.snapshot(ctx, w, tracked)
		if err != nil {
			return err
		}
		settled := s.tree == tree || s.tree == last
		if !settled {
			_, err = s.run(ctx, "read-tree", "--reset", "-u", tree)
		}
		s.close()
		if settled || err != nil {
			return err
		}
		tracked, last = tree, s.tree
	}
	return fmt.Errorf("restore worktree %s: its files keep changing", w.Dir)
}

// snapshot stores w's files. Those of the tree tracked count even if they are ignored.
func (r *repository) snapshot(ctx context.Context, w workspace.Worktree, tracked string) (*snapshot, error) {
	if err := r.checkOurs(w); err != nil {
		return nil, err
	}
	p, err := r.private()
	if err != nil {
		return nil, err
	}
	s := &snapshot{session: p.on(w.Dir), close: p.close}
	if err := s.take(ctx, tracked); err != nil {
		s.close()
		return nil, fmt.Errorf("snapshot of worktree %s: %w", w.Dir, err)
	}
	return s, nil
}

// take does the work of "git add --all", which would run git inside each
// submodule, under that repository's config.
func (s *snapshot) take(ctx context.Context, tracked string) error {
	entries, err := s.entries(ctx, tracked)
	if err != nil {
		return err
	}
	disk := directories{top: s.dir, real: map[string]bool{".": true}}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !disk.holds(e) })

	var paths, untracked []string
	for round := 0; round == 0 || len(entries) > 0; round++ {
		if round > maxRounds {
			return fmt.Errorf("repositories are nested more than %d deep", maxRounds)
		}
		lines := make([]string, len(entries))
		for i, e := range entries {
			lines[i] = e.String()
			if !e.isSubmodule() {
				paths = append(paths, e.path)
			}
		}
		if _, err := s.withInput(nulTerminated(lines)).run(ctx, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		if untracked, err = s.list(ctx, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", "--exclude=*"+workspace.PartialSuffix); err != nil {
			return err
		}
		entries = placeholders(untracked, len(tracked))
	}
	if _, err := s.withInput(nulTerminated(append(paths, untracked...))).run(ctx, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return err
	}
	s.tree, err = s.line(ctx, "write-tree")
	return err
}

// placeholders returns a made-up entry for each nested repository, which git
// lists as "name/" and would store as a link to a commit that only it has. With
// an entry inside, it is a plain directory. The entry goes again, having no file.
func placeholders(untracked []string, idLength int) []entry {
	var entries []entry
	for _, name := range untracked {
		if strings.HasSuffix(name, "/") {
			entries = append(entries, entry{mode: "100644", kind: "blob", id: strings.Repeat("1", idLength), path: name + rand.Text()})
		}
	}
	return entries
}

// directories remembers which paths are directories with no symbolic link on the way.
type directories struct {
	top  string
	real map[string]bool
}

// holds reports whether something of the entry's kind is still at its path.
func (d directories) holds(e entry) bool {
	if e.isSubmodule() {
		return d.isReal(e.path)
	}
	mode, ok := d.mode(e.path)
	return ok && (mode.IsRegular() || mode&fs.ModeSymlink != 0)
}

func (d directories) isReal(dir string) bool {
	isReal, known := d.real[dir]
	if !known {
		mode, ok := d.mode(dir)
		isReal = ok && mode.IsDir()
		d.real[dir] = isReal
	}
	return isReal
}

func (d directories) mode(name string) (fs.FileMode, bool) {
	if !d.isReal(path.Dir(name)) {
		return 0, false
	}
	info, err := os.Lstat(filepath.Join(d.top, name))
	if err != nil {
		// A file that cannot be examined is not thereby deleted: git will say what is wrong.
		return 0, !os.IsNotExist(err)
	}
	return info.Mode(), true
}
