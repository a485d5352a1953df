package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// The files of a run directory.
const (
	intentFile = "intent.json" // The Spec, saved before anything starts.
	runnerFile = "runner.json" // The supervisor. Without it the command never started.
	childFile  = "child.json"  // The command's first process.
	treeFile   = "tree.json"   // All its processes, as last seen.
	cancelFile = "cancel.json" // The reason to stop it.
	resultFile = "result.json"
	spareFile  = "spare" // Keeps room for the result, on a disk that the command may fill.
	ownerFile  = "owner.lock"
	stdoutFile = "stdout.log"
	stderrFile = "stderr.log"
	logFile    = "supervisor.log"
)

// spareBytes is room for a result and a lease, unless a cancel command says much.
const spareBytes = 16 << 10

// record is the content of each JSON file in a run directory.
type record[T any] struct {
	Schema int    `json:"schema"`
	Nonce  string `json:"nonce"`
	Value  T      `json:"value"`
}

// runner is the content of runnerFile.
type runner struct {
	Process
	// Boot tells one start of the machine from another, where start times do not.
	Boot string `json:"boot"`
}

// run is a run directory whose nonce was checked.
type run struct {
	handle Handle
	spec   Spec
}

// Open returns the handle of the command that now has a run directory.
func Open(dir string) (Handle, error) {
	r, err := openDir(dir)
	return r.handle, err
}

func openDir(dir string) (run, error) {
	var intent record[Spec]
	found, err := readJSON(filepath.Join(dir, intentFile), &intent)
	switch {
	case err != nil:
		return run{}, err
	case !found:
		return run{}, fmt.Errorf("%s is not the run directory of a supervised command", dir)
	case intent.Schema != schema:
		return run{}, fmt.Errorf("%s has schema %d, and this program knows %d", dir, intent.Schema, schema)
	}
	// A copy has a lock of its own, and would pass for a run whose supervisor died.
	here, _ := os.Stat(dir)
	if there, _ := os.Stat(intent.Value.RunDir); !os.SameFile(here, there) {
		return run{}, fmt.Errorf("%s was moved or copied from %s", dir, intent.Value.RunDir)
	}
	return run{Handle{schema, intent.Value.RunDir, intent.Nonce}, intent.Value}, nil
}

func open(h Handle) (run, error) {
	if h.Schema != schema || !filepath.IsAbs(h.RunDir) {
		return run{}, fmt.Errorf("a handle has schema %d, an absolute run_dir and a nonce", schema)
	}
	r, err := openDir(h.RunDir)
	if err == nil && r.handle.Nonce != h.Nonce {
		return run{}, fmt.Errorf("%s belongs to another command: the handle's nonce does not match", h.RunDir)
	}
	return r, err
}

func (r run) path(name string) string { return filepath.Join(r.handle.RunDir, name) }

func (r run) save(name string, value any) error {
	return writeJSON(r.path(name), record[any]{schema, r.handle.Nonce, value})
}

// load returns the value in one of the run's files, or nil if there is no such file.
func load[T any](r run, name string) (*T, error) {
	var rec record[T]
	if found, err := readJSON(r.path(name), &rec); !found || err != nil {
		return nil, err
	}
	if rec.Nonce != r.handle.Nonce {
		return nil, fmt.Errorf("%s belongs to another command", r.path(name))
	}
	return &rec.Value, nil
}

func readJSON(path string, v any) (found bool, err error) {
	var data []byte
	err = patiently(func() (err error) {
		data, err = os.ReadFile(path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return false, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return true, nil
}

// writeJSON replaces a file, private to the user, in one step that outlasts a power cut.
func writeJSON(path string, v any) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(json.NewEncoder(f).Encode(v), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := patiently(func() error { return os.Rename(f.Name(), path) }); err != nil {
		return err
	}
	syncDir(filepath.Dir(path))
	return nil
}

// syncDir saves a directory's entries, on the systems that allow it.
func syncDir(dir string) {
	if d, err := os.Open(dir); err == nil {
		_, _ = d.Sync(), d.Close()
	}
}

// patiently repeats an operation on Windows, where reading a file and
// replacing it shut each other out for a moment.
func patiently(try func() error) error {
	for tries := 1; ; tries++ {
		err := try()
		if err == nil || errors.Is(err, fs.ErrNotExist) || runtime.GOOS != "windows" || tries == 50 {
			return err
		}
		time.Sleep(poll)
	}
}
