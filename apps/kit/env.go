// Package kit puts llm-kit together for a program: it reads the user's files,
// finds keys, and connects the call path to the providers and coding CLIs. It
// links no database; stores are passed in.
package kit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Env is the surroundings that kit reads. It never reads the process's own
// variables behind a caller's back.
type Env struct {
	// Vars holds NAME=value entries. Of two with one name, the later counts.
	Vars []string
	// Dir is the absolute path of the project.
	Dir string
}

// SystemEnv returns the process's variables and working directory.
func SystemEnv() (Env, error) {
	dir, err := os.Getwd()
	return Env{Vars: os.Environ(), Dir: dir}, err
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e.Vars) {
		if key, value, _ := strings.Cut(entry, "="); sameVariable(key, name) {
			return value
		}
	}
	return ""
}

// Without returns the variables, less the named ones.
func (e Env) Without(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(e.Vars), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(names, func(name string) bool { return sameVariable(key, name) })
	})
}

func sameVariable(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

func (e Env) home() string {
	if runtime.GOOS == "windows" {
		return e.Get("USERPROFILE")
	}
	return e.Get("HOME")
}

// Abs returns a path from a user's file or flag as an absolute one. It may start
// with ~, and is otherwise relative to base.
func (e Env) Abs(base, path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) && e.home() != "" {
		return filepath.Join(e.home(), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// userDir returns our folder under an XDG base, or "" for a user with no home.
func (e Env) userDir(variable, underHome string) string {
	if base := e.Get(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "llm-kit")
	}
	if e.home() == "" {
		return ""
	}
	return filepath.Join(e.home(), underHome, "llm-kit")
}

// UserFile is one of the user's own files.
type UserFile struct{ name, override string }

// The user's files, in ~/.config/llm-kit unless a variable names another place.
var (
	RegistryFile = UserFile{"model-endpoints.yaml", "MODEL_ENDPOINTS_REGISTRY"}
	KeysFile     = UserFile{".env", "LLM_KIT_ENV_FILE"}
	ConsentFile  = UserFile{"consent.json", "LLM_KIT_CONSENT_FILE"}
)

// Path returns where a user's file is or would be, or "" if it has no place.
func (e Env) Path(f UserFile) string {
	if path := e.Get(f.override); path != "" {
		return e.Abs(e.Dir, path)
	}
	if dir := e.userDir("XDG_CONFIG_HOME", ".config"); dir != "" {
		return filepath.Join(dir, f.name)
	}
	return ""
}

// optional forgives a user's file for being absent, unless a variable named it.
func (e Env) optional(f UserFile, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if e.Get(f.override) != "" {
		return fmt.Errorf("%s names a file that does not exist: %w", f.override, err)
	}
	return nil
}

// StateDir returns a directory for what this machine keeps about a subject, or "" for a user with no home.
func (e Env) StateDir(folder, subject string) string { return e.stateFile(folder, subject, "") }

// stateFile returns the place of what we remember about a subject, or "" for a user with no home.
func (e Env) stateFile(folder, subject, ext string) string {
	dir := e.userDir("XDG_STATE_HOME", filepath.Join(".local", "state"))
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, folder, fmt.Sprintf("%.16x%s", sha256.Sum256([]byte(subject)), ext))
}
