// Package host runs a sandbox's commands on this machine, for users who ask for
// that by name.
//
// It confines nothing. Time and output are bounded and stray processes are
// ended, but a command has the user's rights, home and network, and can write
// to the caches.
package host

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/internal/stage"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// Provider is a [sandbox.Provider].
type Provider struct {
	Launcher process.Launcher // Required.
	// Env is what commands inherit. Leave the models' keys out of it.
	Env []string
}

// Pin implements [sandbox.Provider].
func (Provider) Pin(context.Context, string) (string, error) { return "", nil }

// Open implements [sandbox.Provider].
func (p Provider) Open(_ context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	env := slices.Clone(p.Env)
	for variable, dir := range spec.Caches {
		env = append(env, variable+"="+dir)
	}
	return stage.Open(spec, func(place stage.Place) (stage.Runner, error) {
		return runner{launcher: p.Launcher, env: env, dir: spec.Dir, exchange: place.Exchange}, nil
	})
}

type runner struct {
	launcher      process.Launcher
	env           []string
	dir, exchange string
}

func (r runner) Exchange() string { return r.exchange }

func (r runner) Run(ctx context.Context, call stage.Call) (process.Result, error) {
	result, err := r.launcher.Run(ctx, process.Command{
		Argv: call.Argv, Dir: filepath.Join(r.dir, call.Dir), Env: slices.Concat(r.env, call.Env),
		Stdin: bytes.NewReader(call.Stdin), Timeout: call.Timeout, MaxOutput: call.MaxOutput,
	})
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w: %w", sandbox.ErrNotStarted, err)
	}
	return result, err
}

func (runner) Close() error { return nil }
