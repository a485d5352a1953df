// Package codingcli holds what the adapters for coding CLIs share: finding the
// program, building its environment, running it, and judging how the run ended.
package codingcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// WorkDir is the name, in its [Scratch], of the directory of a request that names none.
const WorkDir = "work"

// queryTimeout limits a command that calls no model.
const queryTimeout = 30 * time.Second

// Program is a coding CLI on this machine.
type Program struct {
	// Name is the command to find on PATH, unless Variable names another.
	Name, Variable string
	Launcher       process.Launcher
	// Env is the user's whole environment, secrets included.
	Env Env
}

// Invocation is the command for one run.
type Invocation struct {
	Args    []string
	Env     Env
	Stdin   string
	Applied []harness.ControlID
}

// Flag adds a flag with each value that is not empty. Joining them with "="
// keeps a flag that takes a list from swallowing what follows.
func (in *Invocation) Flag(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			in.Args = append(in.Args, name+"="+value)
		}
	}
}

// Apply records controls that the command carries.
func (in *Invocation) Apply(ids ...harness.ControlID) { in.Applied = append(in.Applied, ids...) }

// Plan builds the command for a request, whose Dir is now always set. Each of its
// Hidden paths now exists, has no link in it, and lies under no other.
type Plan func(req harness.Request, scratch *Scratch) (*Invocation, error)

// Run carries out a request that has passed its runner's Check.
func (p Program) Run(ctx context.Context, req harness.Request, plan Plan, decoder Decoder) (*harness.Result, error) {
	result, err := p.run(ctx, req, plan, decoder)
	if err == nil {
		return result, nil
	}
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		failure = &llm.Error{Kind: llm.Unreachable, Message: err.Error(), Unbilled: true, Final: p.isMissing(err), Err: err}
	}
	if ctx.Err() != nil {
		failure.Kind, failure.Message, failure.Err = llm.Cancelled, "the run was cancelled", ctx.Err()
	}
	failure.Message = scrub(failure.Message, p.Env.With(req.Env...), req.Upstream)
	return nil, failure
}

func (p Program) run(ctx context.Context, req harness.Request, plan Plan, decoder Decoder) (*harness.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path, err := p.executable()
	if err != nil {
		return nil, err
	}
	scratch, err := newScratch(p.Env.Get("TMPDIR"))
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	if info, err := os.Stat(req.Dir); req.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, harness.Refuse(harness.ParamDir, "%s is not a directory", req.Dir)
	}
	// With no tools a project is of no use, and the CLI would still load its skills and plugins.
	if req.Dir == "" || req.TextOnly {
		req.Dir = scratch.Dir(WorkDir)
	}
	req.Hidden = hidden(req, p.Env)
	in, err := plan(req, scratch)
	if err := cmp.Or(err, scratch.err); err != nil {
		return nil, err
	}

	out := &output{decoder: decoder}
	ended, err := p.Launcher.Run(ctx, process.Command{
		Argv:      append([]string{path}, in.Args...),
		Dir:       req.Dir,
		Env:       in.Env.With("PWD=" + req.Dir),
		Stdin:     strings.NewReader(in.Stdin),
		Stdout:    out,
		Timeout:   cmp.Or(req.Timeout, harness.DefaultTimeout),
		MaxOutput: maxStderr,
	})
	if err != nil && ctx.Err() == nil && out.err == nil {
		return nil, p.cannotStart(err)
	}
	out.finish()
	if failure := p.judge(req, out, ended); failure != nil {
		failure.Response, failure.Metered = out.response(), out.Metered
		return nil, failure
	}
	return &harness.Result{Response: out.response(), Structured: out.Structured, Applied: in.Applied, Metered: out.Metered || req.Upstream != nil}, nil
}

// Query runs a command of the CLI that calls no model, such as a status check.
func (p Program) Query(ctx context.Context, dir string, env Env, args ...string) (process.Result, error) {
	path, err := p.executable()
	if err != nil {
		return process.Result{}, err
	}
	result, err := p.Launcher.Run(ctx, process.Command{
		Argv: append([]string{path}, args...), Dir: dir, Env: env, Timeout: queryTimeout, MaxOutput: maxLine,
	})
	if err != nil {
		return result, p.cannotStart(err)
	}
	if result.TimedOut {
		return result, fmt.Errorf("%s did not answer within %v", p.Name, queryTimeout)
	}
	return result, nil
}

// executable never falls back from a bad override to PATH, which would run a
// build that the user had asked us not to.
func (p Program) executable() (string, error) {
	value, set := p.Env.Lookup(p.Variable)
	switch {
	case !set:
		return p.Name, nil
	case strings.TrimSpace(value) == "":
		return "", fmt.Errorf("%s is empty: unset it, or give a command name or an absolute path", p.Variable)
	case !filepath.IsAbs(value) && filepath.Base(value) != value:
		return "", fmt.Errorf("%s is a relative path: give a command name or an absolute path", p.Variable)
	}
	return value, nil
}

// isMissing reports whether a run failed for want of a program, which no wait will mend.
func (p Program) isMissing(err error) bool {
	_, badOverride := p.executable()
	return badOverride != nil || errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission)
}

func (p Program) cannotStart(err error) error {
	if _, set := p.Env.Lookup(p.Variable); set {
		return fmt.Errorf("cannot run the program that %s names: %w", p.Variable, err)
	}
	return fmt.Errorf("cannot run %s; install it or set %s: %w", p.Name, p.Variable, err)
}

// Billing returns the outcome of a probe.
func Billing(class harness.Class, format string, args ...any) harness.Billing {
	return harness.Billing{Class: class, Reason: fmt.Sprintf(format, args...)}
}
