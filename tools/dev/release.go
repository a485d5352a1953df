package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const allPlatforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// release is what "dev release" was asked for.
type release struct {
	version   string
	platforms []string
	// remote is where to push. Empty means nowhere.
	remote string
}

func parseRelease(args []string) (release, error) {
	if len(args) == 0 {
		return release{}, errUsage
	}
	r := release{version: args[0]}
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&r.remote, "push", "", "")
	platforms := flags.String("platforms", allPlatforms, "")
	if err := flags.Parse(args[1:]); err != nil || flags.NArg() > 0 {
		return r, errors.Join(err, errUsage)
	}
	// From v2 on, the go command wants the major version in each module's path.
	const number, label = `(0|[1-9]\d*)`, `(0|[1-9]\d*|\d*[A-Za-z][0-9A-Za-z]*)`
	if !regexp.MustCompile(`^v[01]\.` + number + `\.` + number + `(-` + label + `(\.` + label + `)*)?$`).MatchString(r.version) {
		return r, fmt.Errorf("%q is not a version below v2, such as v0.3.0 or v1.0.0-rc.1\n%w", r.version, errUsage)
	}
	r.platforms = slices.Compact(slices.Sorted(strings.SplitSeq(*platforms, ",")))
	for _, platform := range r.platforms {
		if !slices.Contains(strings.Split(allPlatforms, ","), platform) {
			return r, fmt.Errorf("no platform %q: choose from %s\n%w", platform, allPlatforms, errUsage)
		}
	}
	return r, nil
}

// release makes the release in a clone, and brings it here only once every
// archive is built. So a failure leaves no commit or tag, and no ignored file
// gets into a binary.
func (w workspace) release(ctx context.Context, r release, scan scanner) error {
	branch, err := w.releasable(ctx, r)
	if err != nil {
		return err
	}
	tmp, err := os.MkdirTemp("", "llm-kit-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tmp)
	clone, err := w.clone(ctx, filepath.Join(tmp, "clone"))
	if err != nil {
		return err
	}
	if err := clone.vuln(ctx, scan, r.platforms); err != nil {
		return fmt.Errorf("%w\nnothing is released until govulncheck passes. For a finding in the standard library, "+
			"set GOTOOLCHAIN to a Go that has its fix; for one in a module, update that and run go tool dev tidy", err)
	}
	modFile := filepath.Join(tmp, "go.mod")
	tags, err := clone.tagModules(ctx, r.version, modFile)
	if err != nil {
		return err
	}
	out := filepath.Join(w.dir, "bin", "release", r.version)
	if err := clone.buildArchives(ctx, r, modFile, out); err != nil {
		return errors.Join(err, os.RemoveAll(out))
	}

	// The revert keeps the tags in the branch's history, and the branch fit to work on.
	if err := clone.git(ctx, "revert", "--no-edit", "HEAD"); err != nil {
		return err
	}
	if err := w.git(ctx, "pull", "--quiet", "--ff-only", "--no-rebase", "--no-tags", clone.dir, "HEAD"); err != nil {
		return fmt.Errorf("%w\nnothing is tagged: if %s moved during the build, release again", err, branch)
	}
	if err := w.git(ctx, "fetch", "--quiet", "--atomic", "--no-tags", clone.dir, fmt.Sprintf("refs/tags/*/%s:refs/tags/*/%[1]s", r.version)); err != nil {
		return err
	}
	fmt.Fprintf(w.out, "Tagged %d modules. The archives are in %s\n", len(tags), out)
	if r.remote == "" {
		fmt.Fprintf(w.out, "Nothing is pushed. To publish:\n  git push --atomic origin %s %s\n", branch, strings.Join(tags, " "))
		return nil
	}
	return w.git(ctx, append([]string{"push", "--atomic", r.remote, branch}, tags...)...)
}

// git runs a git command whose output is of no interest.
func (s shell) git(ctx context.Context, args ...string) error {
	_, err := s.output(ctx, "git", args...)
	return err
}

// releasable returns the branch to release from.
func (w workspace) releasable(ctx context.Context, r release) (string, error) {
	if changes, err := w.output(ctx, "git", "status", "--porcelain"); changes != "" || err != nil {
		return "", errors.Join(err, fmt.Errorf("a release is made from a clean checkout, so commit or remove:\n%s", changes))
	}
	if taken, err := w.output(ctx, "git", "tag", "--list", "*/"+r.version); taken != "" || err != nil {
		return "", errors.Join(err, fmt.Errorf("%s is already tagged, and a tag must never move: choose a later version", r.version))
	}
	branch, err := w.output(ctx, "git", "branch", "--show-current")
	if branch == "" {
		return "", errors.Join(err, errors.New("HEAD is detached: switch to the branch that is to hold the release"))
	}
	return strings.TrimSpace(branch), nil
}

// clone copies the current branch to dir, with the identity that commits here have.
func (w workspace) clone(ctx context.Context, dir string) (workspace, error) {
	args := []string{"clone", "--quiet"}
	for _, key := range []string{"user.name", "user.email"} {
		if value, err := w.output(ctx, "git", "config", key); err == nil {
			args = append(args, "--config", key+"="+strings.TrimSpace(value))
		}
	}
	clone := workspace{w.with("GOWORK=" + filepath.Join(dir, "go.work"))}
	clone.dir = dir
	return clone, w.git(ctx, append(args, w.dir, dir)...)
}

// tagModules commits go.mod files in which the modules require each other at
// version, and tags that commit. It leaves in modFile the go.mod of apps with
// its replaces, by which the commands build before any tag is published.
func (w workspace) tagModules(ctx context.Context, version, modFile string) (tags []string, err error) {
	modules, err := w.released(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range modules {
		if err := m.require(ctx, modules, version); err != nil {
			return nil, err
		}
		dir := strings.TrimPrefix(m.path, prefix)
		if tags = append(tags, dir+"/"+version); dir != "apps" {
			continue
		}
		err := errors.Join(
			copyFile(modFile, filepath.Join(m.dir, "go.mod")),
			copyFile(strings.TrimSuffix(modFile, ".mod")+".sum", filepath.Join(m.dir, "go.sum")),
			m.replace(ctx, modules, func(module) bool { return false })) // go install refuses a module that has any.
		if err != nil {
			return nil, err
		}
	}
	if err := w.git(ctx, "commit", "--all", "--message", "Release "+version); err != nil {
		return nil, err
	}
	for _, tag := range tags {
		if err := w.git(ctx, "tag", "--annotate", "--message", "llm-kit "+version, tag); err != nil {
			return nil, err
		}
	}
	return tags, nil
}

// require sets the version of each sibling that m requires.
func (m module) require(ctx context.Context, siblings []module, version string) error {
	text, err := m.output(ctx, "go", "mod", "edit", "-json")
	if err != nil {
		return err
	}
	var goMod struct{ Require []struct{ Path string } }
	if err := json.Unmarshal([]byte(text), &goMod); err != nil {
		return err
	}
	args := []string{"mod", "edit", "-fmt"}
	for _, required := range goMod.Require {
		if slices.ContainsFunc(siblings, func(s module) bool { return s.path == required.Path }) {
			args = append(args, "-require="+required.Path+"@"+version)
		}
	}
	return m.run(ctx, "go", args...)
}

func copyFile(to, from string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
