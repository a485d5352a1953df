package launcher

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

// resolve checks c and finds its program.
func resolve(c process.Command) (*exec.Cmd, error) {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return nil, errors.New("the command names no program")
	}
	name := c.Argv[0]
	// A missing directory would otherwise be reported as a missing program.
	if c.Dir != "" {
		if info, err := os.Stat(c.Dir); err != nil {
			return nil, fmt.Errorf("start %s: working directory: %w", name, err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("start %s: working directory %s is not a directory", name, c.Dir)
		}
	}
	path, err := find(name, c.Dir, c.Env)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	// The copy is never nil, which os/exec would take for "inherit everything".
	return &exec.Cmd{Path: path, Args: c.Argv, Dir: c.Dir, Env: append([]string{}, c.Env...)}, nil
}

// find is exec.LookPath for the program's directory and PATH in place of ours.
func find(name, dir string, env []string) (string, error) {
	if filepath.Base(name) != name {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		path, err := filepath.Abs(name)
		if err != nil {
			return "", err
		}
		path, err = exec.LookPath(path)
		return path, errors.Unwrap(err) // The wrapper only repeats the name.
	}
	dirs := searchPath(env)
	if len(dirs) == 0 {
		return "", fmt.Errorf("%w: the command's environment sets no PATH", exec.ErrNotFound)
	}
	for _, d := range dirs {
		// A relative entry would let the working directory supply any program.
		if !filepath.IsAbs(d) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(d, name)); err == nil {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

func searchPath(env []string) []string {
	for _, entry := range slices.Backward(env) {
		name, value, _ := strings.Cut(entry, "=")
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return filepath.SplitList(value)
		}
	}
	return nil
}
