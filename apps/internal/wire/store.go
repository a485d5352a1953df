package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// StorePath returns the absolute path of the store that the settings name, or its
// URL without the password.
func (s Settings) StorePath() string {
	if s.SharedStore() {
		return nameOf(s.namedStore())
	}
	return s.Env.Abs(s.Env.Dir, cmp.Or(s.namedStore(), ownStore))
}

func (s Settings) namedStore() string { return cmp.Or(s.storeURL, s.Store, s.Env.Get("LLM_KIT_STORE")) }

// LacksStore reports whether the store is a file that has yet to be created.
func (s Settings) LacksStore() bool {
	_, err := os.Stat(s.StorePath())
	return errors.Is(err, fs.ErrNotExist) && !s.SharedStore()
}

// RefuseClonedStore fails if a store that nobody named came with the repository. Workers
// take up its runs unasked, and would run a stranger's commands with the user's keys.
func (s Settings) RefuseClonedStore(ctx context.Context) error {
	if s.namedStore() != "" || !s.Env.Committed(ctx, s.StorePath()) {
		return nil
	}
	return fmt.Errorf("the store %s is committed to this repository, so its runs may be a stranger's: "+
		"delete it, or if you trust it, name it with --store", s.StorePath())
}

func openStore(ctx context.Context, s Settings, closers *closers) (store.Store, error) {
	if s.SharedStore() {
		return openDatabase(ctx, s, closers)
	}
	path := s.StorePath()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && !s.CreateStore {
		err := fmt.Errorf("there is no store at %s: run this where the work was started, or name the store with --store", path)
		if other := s.NearbyStore(ctx, s.Env.Dir); other != "" {
			err = fmt.Errorf("%w\nThere is one at %s", err, other)
		}
		return nil, err
	}
	if s.CreateStore && s.namedStore() == "" {
		if err := hideFromGit(filepath.Dir(path)); err != nil {
			return nil, fmt.Errorf("store %s cannot be written, so mend that or name another with --store: %w", path, err)
		}
	}
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	closers.add(db.Close)
	return db, nil
}

// hideFromGit makes dir, which is private, ignore itself: prompts and answers
// must not be committed by accident.
func hideFromGit(dir string) error {
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 {
		return nil
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(dir), 0o755), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o600)
}
