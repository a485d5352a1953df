package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/adapters/internal/wipe"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func (r *repository) Apart(_ context.Context, w workspace.Worktree, work func()) error {
	rec, err := r.record(w)
	if err == nil {
		err = r.checkOurs(w)
	}
	if err != nil {
		return err
	}
	own := &private{gitDir: filepath.Join(w.Scratch(), "git")}
	err = errors.Join(
		wipe.Dir(own.gitDir),
		os.MkdirAll(filepath.Join(own.gitDir, "objects", "info"), 0o700),
		os.Mkdir(filepath.Join(own.gitDir, "refs"), 0o700),
		own.write("HEAD", w.Base+"\n"),
		own.write("config", "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = "+r.hash+"\n"),
		own.write("objects/info/alternates", filepath.ToSlash(filepath.Join(r.commonDir, "objects"))+"\n"),
		own.borrow(r.commonDir, "shallow"),
		own.borrow(string(rec), "index"),
	)
	if err == nil {
		err = link(w, own.gitDir)
	}
	if err == nil {
		work()
		err = errors.Join(link(w, string(rec)), wipe.Dir(own.gitDir))
	}
	if err != nil {
		return fmt.Errorf("worktree %s: set its git directory: %w", w.Dir, err)
	}
	return nil
}

// link points a worktree's .git file at a git directory. It follows no symbolic
// link that was left in that file's place.
func link(w workspace.Worktree, gitDir string) error {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(".git"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.WriteFile(".git", []byte("gitdir: "+filepath.ToSlash(gitDir)+"\n"), 0o600)
}
