package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

type step struct {
	name string
	run  func(workspace, context.Context) error
}

// steps come in an order that gives the quick answers first.
var steps = []step{
	{"fmt", workspace.checkFormat},
	{"tidy", workspace.checkTidy},
	{"vet", workspace.vet},
	{"modules", workspace.vetModules},
	{"lint", workspace.lint},
	{"test", workspace.test},
	{"race", workspace.race},
	{"cross", workspace.cross},
}

func stepNames() []string {
	var names []string
	for _, s := range steps {
		names = append(names, s.name)
	}
	return names
}

// check runs the named steps, or all. It goes on after a failure, so that one
// run shows everything there is to mend.
func (w workspace) check(ctx context.Context, names []string) error {
	for _, name := range names {
		if !slices.Contains(stepNames(), name) {
			return fmt.Errorf("no step named %q\n%w", name, errUsage)
		}
	}
	var failed []string
	for _, s := range steps {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		fmt.Fprintf(w.log, "== %s\n", s.name)
		start, verdict := time.Now(), "passed"
		if err := s.run(w, ctx); err != nil {
			fmt.Fprintln(w.log, err)
			failed, verdict = append(failed, s.name), "FAILED"
		}
		fmt.Fprintf(w.log, "== %s %s in %s\n", s.name, verdict, time.Since(start).Round(time.Second))
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, " "))
	}
	return nil
}

func (w workspace) checkFormat(ctx context.Context) error {
	files, err := w.output(ctx, "gofmt", "-l", ".")
	if files != "" {
		return errors.Join(err, fmt.Errorf("run gofmt -w on:\n%s", strings.TrimSpace(files)))
	}
	return err
}

func (w workspace) checkTidy(ctx context.Context) error {
	if err := w.goInModules(ctx, "mod", "tidy", "-diff"); err != nil {
		return fmt.Errorf("%w\nrun: go tool dev tidy", err)
	}
	return nil
}

func (w workspace) vet(ctx context.Context) error { return w.run(ctx, "go", "vet", "work") }

// vetModules proves that each module, tests included, compiles from its own go.mod.
func (w workspace) vetModules(ctx context.Context) error {
	return w.goInModules(ctx, "vet", "./...")
}

func (w workspace) lint(ctx context.Context) error {
	modules, err := w.modules(ctx)
	if err != nil {
		return err
	}
	// golangci-lint does not know the pattern "work".
	args := []string{"run", "--config", "tools/golangci.yml"}
	for _, m := range modules {
		args = append(args, filepath.Join(m.dir, "..."))
	}
	// Its cache knows a file by content but keeps findings under the path where it
	// first saw them. Shared with a checkout that has since gone, it reports them
	// again, as the directives that excuse them can no longer be read.
	caches, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	cache := filepath.Join(caches, "llm-kit-lint", fmt.Sprintf("%.8x", sha256.Sum256([]byte(w.dir))))
	return w.with("GOLANGCI_LINT_CACHE="+cache).run(ctx, cmp.Or(os.Getenv("LLM_KIT_TEST_GOLANGCI_LINT"), "golangci-lint"), args...)
}

func (w workspace) test(ctx context.Context) error { return w.goTest(ctx) }

// race leaves out the tests that drive outside programs, where the detector sees nothing.
func (w workspace) race(ctx context.Context) error { return w.goTest(ctx, "-race", "-short") }

// goTest runs every test without the caller's keys, logins and settings.
func (w workspace) goTest(ctx context.Context, flags ...string) error {
	// Downloads may need the settings that the tests go without.
	if err := w.run(ctx, "go", "list", "-deps", "-test", "-f", `{{""}}`, "work"); err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "llm-kit-home-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if w.base, err = testenv.SuiteEnv(home); err != nil {
		return err
	}
	return w.run(ctx, "go", slices.Concat([]string{"test", "-count=1", "-timeout=20m"}, flags, []string{"work"})...)
}

// cross builds the released modules for the systems that CI cannot run. go vet
// compiles their tests too.
func (w workspace) cross(ctx context.Context) error {
	modules, err := w.released(ctx)
	var released []string
	for _, m := range modules {
		released = append(released, filepath.Join(m.dir, "..."))
	}
	for _, target := range []shell{w.with("GOOS=darwin", "GOARCH=arm64"), w.with("GOOS=windows", "GOARCH=amd64")} {
		err = errors.Join(err,
			target.run(ctx, "go", append([]string{"build", "-o", os.DevNull}, released...)...),
			target.run(ctx, "go", append([]string{"vet"}, released...)...))
	}
	return err
}
