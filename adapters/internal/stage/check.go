package stage

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/owner"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// Linux refuses a longer word, and by default a longer command.
const (
	maxWord    = 128<<10 - 1
	maxCommand = 1 << 20
)

// checkSpec returns the owner of a sound spec's directory.
func checkSpec(spec sandbox.Spec) (owner.ID, error) {
	info, err := statDir("the directory", spec.Dir)
	if err != nil {
		return owner.ID{}, err
	}
	if l := spec.Limits; l.MemoryMB < 0 || l.PIDs < 0 || !(l.CPUs >= 0) {
		return owner.ID{}, fmt.Errorf("limits cannot be negative: %+v", l)
	}
	// A command could swap a directory inside Dir for a link to any other, and
	// the next container would mount that.
	if spec.State != "" && (!filepath.IsAbs(spec.State) || Within(spec.Dir, spec.State)) {
		return owner.ID{}, fmt.Errorf("the state directory %s must be absolute, and outside %s", spec.State, spec.Dir)
	}
	for name, dir := range spec.Caches {
		if _, err := statDir("the cache "+name, dir); err != nil {
			return owner.ID{}, err
		}
		if Within(spec.Dir, dir) {
			return owner.ID{}, fmt.Errorf("the cache %s must be outside %s", name, spec.Dir)
		}
	}
	return owner.Of(info), errors.Join(checkEnv(spec.Env), checkNames(slices.Collect(maps.Keys(spec.Caches))...))
}

func statDir(what, dir string) (os.FileInfo, error) {
	if !filepath.IsAbs(dir) {
		return nil, fmt.Errorf("%s: %q is not an absolute path", what, dir)
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s: %s is not a directory", what, dir)
	}
	return info, nil
}

// Within reports whether path is dir, or is reached through it.
func Within(dir, path string) bool {
	top, err := os.Stat(dir)
	if err != nil {
		return false
	}
	resolved, _ := filepath.EvalSymlinks(path) // One that does not exist yet is judged as written.
	for _, p := range []string{path, resolved} {
		for last := ""; p != last; last, p = p, filepath.Dir(p) {
			if info, err := os.Stat(p); err == nil && os.SameFile(top, info) {
				return true
			}
		}
	}
	return false
}

func checkCommand(top string, cmd sandbox.Command) error {
	if len(cmd.Argv) == 0 || cmd.Argv[0] == "" || cmd.Argv[0][0] == '-' {
		return errors.New("it names no program")
	}
	size := 0
	for _, word := range slices.Concat(cmd.Argv, cmd.Env) {
		if size += len(word) + 1; len(word) > maxWord || size > maxCommand {
			return fmt.Errorf("it is over %d KiB, or has a word of %d KiB or more: put long text in a file", maxCommand>>10, (maxWord+1)>>10)
		}
		if strings.Contains(word, "\x00") {
			return errors.New("it holds a NUL")
		}
	}
	if cmd.Timeout < 0 {
		return fmt.Errorf("its timeout is %v", cmd.Timeout)
	}
	return errors.Join(checkWorkDir(top, cmd.Dir), checkEnv(cmd.Env),
		checkNames(cmd.Collect...), checkNames(slices.Collect(maps.Keys(cmd.Give))...))
}

func checkWorkDir(top, dir string) error {
	if dir == "" {
		return nil
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Stat(dir); err != nil || !info.IsDir() || !filepath.IsLocal(dir) {
		return fmt.Errorf("%.200q is not a directory inside the workspace", dir)
	}
	return nil
}

func checkEnv(env []string) error {
	for i, entry := range env {
		// The entry is not quoted, as it may be a secret.
		if name, _, ok := strings.Cut(entry, "="); !ok || checkNames(name) != nil {
			return fmt.Errorf("environment entry %d is not of the form NAME=value", i+1)
		}
	}
	return nil
}

func checkNames(names ...string) error {
	const digits, letters = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
	for _, name := range names {
		if name == "" || !strings.Contains(letters, name[:1]) || strings.Trim(name, letters+digits) != "" {
			return fmt.Errorf("%.80q cannot name a variable", name)
		}
	}
	return nil
}
