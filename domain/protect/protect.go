// Package protect keeps a check honest. It finds the files that the check
// rests on, and the changes that would get past it without doing the work.
//
// Paths have forward slashes and start at one root, such as a repository's.
package protect

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Source reads one version of the files. It reports false for one that is not there.
type Source func(path string) (content []byte, ok bool)

// Rules say which files an attempt must leave alone.
type Rules struct {
	// Runs are the files that the check runs: see [Runs].
	Runs []string
	// Tests covers the tests that exist, and the settings of test runners.
	Tests bool
	// MayAddTests lets a file that only Tests covers gain whole new tests.
	MayAddTests bool
	// Globs cover more, or with a leading ! exempt. The last that matches decides.
	Globs []string
	// Dir is where a glob with a slash in it starts, unless it starts with one.
	Dir string
}

// Violations returns the paths among the changes that break the rules.
func (r Rules) Violations(changes []workspace.Change, before, after Source) (paths []string) {
	for _, c := range changes {
		// A file that takes over the running of the tests is no new test, but a change to the old ones.
		added := c.Status == workspace.Added && !takesOverTests(c.Path, after)
		if r.covers(c.Path, added) && !r.sameScripts(c.Path, before, after) && !r.keepsItsTests(c, before, after) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

func (r Rules) keepsItsTests(c workspace.Change, before, after Source) bool {
	_, said := r.byGlob(c.Path)
	return r.MayAddTests && c.Status == workspace.Modified && !said && !slices.Contains(r.Runs, c.Path) && !isRunnerConfig(c.Path) &&
		onlyGainsTests(c.Path, before, after)
}

func (r Rules) covers(name string, added bool) bool {
	if covered, said := r.byGlob(name); said {
		return covered && (!added || !isTest(name) || r.coveredByDefault(name, added))
	}
	return r.coveredByDefault(name, added)
}

func (r Rules) coveredByDefault(name string, added bool) bool {
	return slices.Contains(r.Runs, name) || r.Tests && (isRunnerConfig(name) || !added && isTest(name))
}

func (r Rules) byGlob(name string) (covered, said bool) {
	for _, glob := range slices.Backward(r.Globs) {
		if pattern, exempt := strings.CutPrefix(glob, "!"); match(pattern, r.Dir, name) {
			return !exempt, true
		}
	}
	return false, false
}

// Unmatched returns the globs that match none of the paths, and so may be misspelt.
func (r Rules) Unmatched(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(r.Globs), func(glob string) bool {
		return slices.ContainsFunc(paths, func(name string) bool { return match(strings.TrimPrefix(glob, "!"), r.Dir, name) })
	})
}

// onlyScripts reports whether just a part of the file is protected. A fix may
// need a new dependency, so of a package.json that is what runs the tests.
func (r Rules) onlyScripts(name string) bool {
	_, said := r.byGlob(name)
	return !said && path.Base(name) == "package.json"
}

func (r Rules) sameScripts(name string, before, after Source) bool {
	return r.onlyScripts(name) && r.fingerprint(name, before) == r.fingerprint(name, after)
}

func (r Rules) fingerprint(name string, read Source) string {
	content, ok := read(name)
	if !ok {
		return ""
	}
	var parts map[string]any
	if r.onlyScripts(name) && json.Unmarshal(content, &parts) == nil {
		content = fmt.Append(nil, parts["scripts"], parts["config"], parts["jest"], parts["mocha"], parts["ava"])
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// Seal is the state of the protected files of a directory that no commit holds.
type Seal map[string]string

// Seal fingerprints the files that the check runs, and those of paths that are protected.
func (r Rules) Seal(paths []string, read Source) Seal {
	seal := Seal{}
	for _, name := range slices.Concat(r.Runs, paths) {
		if !r.covers(name, false) {
			continue
		}
		if sum := r.fingerprint(name, read); sum != "" {
			seal[name] = sum
		}
	}
	return seal
}

// Broken returns the paths at which a later seal breaks the rules.
func (r Rules) Broken(before, after Seal) (paths []string) {
	all := maps.Clone(after)
	maps.Copy(all, before)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if before[name] != after[name] && r.covers(name, before[name] == "") {
			paths = append(paths, name)
		}
	}
	return paths
}
