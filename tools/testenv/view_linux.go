package testenv

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// view is how an isolated process's files differ from the machine's.
type view struct {
	// Home is the value of HOME. It is among Hide.
	Home string
	// Hide lists directories to cover with empty ones.
	Hide []string
	// Keep lists paths that stay visible if they are inside those, parents first.
	Keep []string
}

func newView(self string, goSettings map[string]string) (view, error) {
	root, err := Root()
	if err != nil {
		return view{}, err
	}
	// A login shell finds the account's home whatever HOME says.
	account, err := user.Current()
	if err != nil {
		return view{}, err
	}
	// The user's session bus, and so their keychain, is under /run/user.
	hide := slices.DeleteFunc([]string{os.Getenv("HOME"), account.HomeDir, "/run/user"}, func(dir string) bool {
		return dir == "/" || !exists(dir)
	})
	if len(hide) == 0 || hide[0] == "/run/user" {
		return view{}, fmt.Errorf("HOME is %q: set it to a directory other than /", os.Getenv("HOME"))
	}

	keep := []string{
		root, sharedDir(root), filepath.Dir(self), os.TempDir(),
		goSettings["GOROOT"], goSettings["GOCACHE"], goSettings["GOMODCACHE"],
	}
	for _, entry := range inherit("LLM_KIT_TEST_") {
		_, path, _ := strings.Cut(entry, "=")
		keep = append(keep, servicePaths(path)...)
	}
	keep = slices.DeleteFunc(keep, func(path string) bool { return !filepath.IsAbs(path) || !exists(path) })
	slices.Sort(keep)
	return view{Home: hide[0], Hide: hide, Keep: keep}, nil
}

// servicePaths returns what the program or file at path needs to stay usable.
// That is not its directory, which may be one like ~/.local, with logins in it.
func servicePaths(path string) []string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil // not every variable holds a path
	}
	prefix := func(program string) string { return filepath.Dir(filepath.Dir(program)) }
	if exists(filepath.Join(prefix(path), "pyvenv.cfg")) {
		return []string{prefix(path), prefix(target)}
	}
	return []string{path, target}
}

// mount applies the view to this process's mount namespace.
func (v view) mount() error {
	// Otherwise the mounts below would spread to the machine's own namespace.
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	// Once a path is covered, only an open file leads to it.
	var kept []*os.File
	for _, path := range v.Keep {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		kept = append(kept, f)
	}
	for _, dir := range v.Hide {
		if err := os.MkdirAll(dir, 0o700); err != nil { // one may be inside another
			return err
		}
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"); err != nil {
			return fmt.Errorf("hide %s: %w", dir, err)
		}
	}
	for _, f := range kept {
		if err := reveal(f); err != nil {
			return fmt.Errorf("keep %s visible: %w", f.Name(), err)
		}
	}
	// The working directory still leads into the covered tree.
	return os.Chdir(startDir)
}

// reveal mounts f back at its path, if that is now hidden.
func reveal(f *os.File) error {
	path := f.Name()
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(path, 0o750)
	} else {
		err = os.WriteFile(path, nil, 0o600)
	}
	if err != nil {
		return err
	}
	return syscall.Mount(fmt.Sprintf("/proc/self/fd/%d", f.Fd()), path, "", syscall.MS_BIND|syscall.MS_REC, "")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
