package kit

import (
	"context"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// discreet is a coding CLI that is told, on every run, where the user's keys and our store are.
type discreet struct {
	harness.Runner
	backends Backends
}

// Run implements [harness.Runner].
func (d discreet) Run(ctx context.Context, req harness.Request) (*harness.Result, error) {
	req.Project, req.Hidden = d.backends.Keys.Env.Dir, slices.Concat(req.Hidden, d.backends.privateFiles())
	return d.Runner.Run(ctx, req)
}

// privateFiles lists those that a runner would not find in the project by itself.
func (b Backends) privateFiles() []string {
	paths := []string{b.Keys.Env.Path(KeysFile), b.Keys.Env.Path(FrontDoorKeyFile)}
	for _, e := range b.Registry.Entries() {
		paths = append(paths, e.KeyFile)
	}
	if b.Store != "" {
		// SQLite keeps the latest writes beside the file.
		paths = append(paths, b.Store, b.Store+"-wal", b.Store+"-shm")
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
