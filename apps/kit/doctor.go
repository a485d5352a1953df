package kit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// Verdict is how one of the doctor's checks came out.
type Verdict string

// The verdicts.
const (
	Fine   Verdict = "ok"
	Absent Verdict = "absent" // It is optional, and not set up.
	Broken Verdict = "broken" // It is set up, and does not work.
)

// Finding is the outcome of one check.
type Finding struct {
	// Topic is "file", "model" or "tool".
	Topic   string  `json:"topic"`
	Name    string  `json:"name"`
	Verdict Verdict `json:"status"`
	Detail  string  `json:"detail"`
	// Fix says what to do, unless Detail does.
	Fix string `json:"fix,omitempty"`
}

// Healthy reports whether nothing is broken and some model is usable.
func Healthy(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == Broken }) &&
		slices.ContainsFunc(findings, func(f Finding) bool { return f.Topic == "model" && f.Verdict == Fine })
}

// Diagnose checks the user's files, models and tools. It calls no model, and goes
// on after any fault, since a broken registry is when it is most needed.
func Diagnose(ctx context.Context, keys Keys, checkup route.Checkup) []Finding {
	env := keys.Env
	registry, registryErr := LoadRegistry(env)
	if registryErr != nil {
		registry = route.NewRegistry()
	}
	registryFile := checkFile("registry", env.Path(RegistryFile), registryErr)
	if registryFile.Verdict == Absent {
		registryFile.Fix = "for a server that needs an entry: llm-kit init --registry"
	}
	_, consentErr := LoadConsent(env)
	findings := slices.Concat(
		[]Finding{
			registryFile,
			checkFile("consent", env.Path(ConsentFile), consentErr),
			checkKeysFile("user keys", env.Path(KeysFile)),
			checkKeysFile("project keys", env.projectKeysFile()),
		},
		Backends{Keys: keys, Registry: registry}.checkModels(ctx, checkup),
		checkTools(env),
	)
	for i := range findings {
		findings[i].Detail = keys.Redactor.String(findings[i].Detail)
	}
	return findings
}

func checkFile(name, path string, err error) Finding {
	if err != nil {
		return Finding{"file", name, Broken, err.Error(), ""}
	}
	if _, err := os.Stat(path); err != nil {
		return Finding{"file", name, Absent, path, ""}
	}
	return Finding{"file", name, Fine, path, ""}
}

func checkKeysFile(name, path string) Finding {
	_, err := readEnvFile(path)
	if info, _ := os.Stat(path); err == nil && info != nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return Finding{"file", name, Broken, "other users have access to " + path, "run chmod 600 on it"}
	}
	return checkFile(name, path, err)
}

// checkModels looks at what the user set up, and then at what needs no setting up.
func (b Backends) checkModels(ctx context.Context, checkup route.Checkup) []Finding {
	entries := b.configured(ctx)
	add := func(e route.Entry) {
		if !slices.ContainsFunc(entries, func(other route.Entry) bool { return other.ID == e.ID }) {
			entries = append(entries, e)
		}
	}
	if e, err := b.Endpoint(""); err == nil {
		add(e)
	}
	expected := len(entries)
	for _, kind := range route.Kinds() {
		if e, _ := b.Registry.Lookup(kind + "/MODEL"); e.IsHarness() || e.SelfHosted {
			e.Model = ""
			add(e)
		}
	}

	router := NewRouter(b, nil)
	var findings []Finding
	for i, health := range router.Examine(ctx, checkup, entries...) {
		e := entries[i]
		f := Finding{Topic: "model", Name: e.ID, Verdict: Broken, Detail: health.Detail}
		halt, halted := router.Halted(e)
		switch {
		case e.Disabled:
			f.Verdict, f.Detail = Absent, route.DisabledReason
		case health.Reach != route.Reachable:
			if f.Fix = b.Keys.healthRemedy(ctx, e, health); i >= expected && b.Keys.Env.Get(executableVariable(e)) == "" {
				f.Verdict = Absent
			}
		case halted:
			f.Detail, f.Fix = halt.String(), "wait, or run llm-kit models clear-halt "+e.ID
		default:
			f.Verdict, f.Detail = Fine, fmt.Sprintf("%s; %s", router.Classify(ctx, e, checkup.Dir).Class, health.Detail)
			// Services take names that they do not list, so this is no verdict.
			if e.Model != "" && len(health.Models) > 0 && !slices.Contains(health.Models, e.Model) {
				f.Fix = fmt.Sprintf("%q is not among them: check its spelling with llm-kit provider probe %s --json", e.Model, e.ID)
			}
		}
		findings = append(findings, f)
	}
	return append(findings, missingKeys(entries)...)
}

func executableVariable(e route.Entry) string {
	return "LLM_KIT_" + strings.ToUpper(e.Kind) + "_EXECUTABLE"
}

func (k Keys) healthRemedy(ctx context.Context, e route.Entry, health route.Health) string {
	if health.Reach == route.Unchecked {
		return "try again with a longer --timeout"
	}
	return k.Remedy(ctx, e, health.Err)
}

// missingKeys names, in one finding, the hosted kinds that a key would unlock.
func missingKeys(entries []route.Entry) []Finding {
	var names []string
	for _, p := range llm.Providers {
		inUse := slices.ContainsFunc(entries, func(e route.Entry) bool { return e.KeyEnv == p.KeyEnv })
		if p.KeyEnv != "" && !inUse && !slices.Contains(names, p.KeyEnv) {
			names = append(names, p.KeyEnv)
		}
	}
	if names == nil {
		return nil
	}
	return []Finding{{"model", "hosted APIs", Absent, "not set: " + strings.Join(names, ", "), "llm-kit credential set env:NAME"}}
}

func checkTools(env Env) (findings []Finding) {
	check := func(program, purpose, pkg string) {
		f := Finding{"tool", program, Fine, purpose, ""}
		if !env.onPath(program) {
			f.Verdict, f.Fix = Absent, "install "+pkg
		}
		findings = append(findings, f)
	}
	check("git", "isolates an agent's changes in a worktree", "git")
	if runtime.GOOS == "linux" {
		check("bwrap", "confines the commands of Claude Code and Codex", "bubblewrap")
		check("socat", "is also needed by Claude Code's sandbox", "socat")
	}
	return findings
}

// CheckContainers says whether a Docker engine answers, and can enforce a sandbox's limits.
func CheckContainers(ctx context.Context, containers sandbox.Provider, checkup route.Checkup) Finding {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(checkup.Timeout, route.DefaultProbeTimeout))
	defer cancel()
	// No image has this name, and only a usable engine gets as far as saying so.
	if _, err := containers.Pin(ctx, "scratch"); err != nil && !errors.Is(err, sandbox.ErrNoImage) {
		return Finding{"tool", "docker", Absent, err.Error(), "a job with tools or a sandbox needs one, or else sandbox: host"}
	}
	return Finding{"tool", "docker", Fine, "runs agents' commands and checks in containers", ""}
}

// onPath reports whether the program is in one of the absolute directories of PATH.
func (e Env) onPath(program string) bool {
	return slices.ContainsFunc(filepath.SplitList(e.Get("PATH")), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return filepath.IsAbs(dir) && err == nil
	})
}
