package kit_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// loadJobs reads text as dir/files/jobs.yaml, from a process that runs in dir.
func loadJobs(t *testing.T, dir, text string, models ...string) (*job.File, error) {
	t.Helper()
	path := filepath.Join(dir, "files", "jobs.yaml")
	if err := os.MkdirAll(filepath.Join(dir, "files", "sub"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return kit.LoadJobs(kit.Env{Dir: dir, Vars: []string{"HOME=" + dir, "USERPROFILE=" + dir}}, route.NewRegistry(), path, models)
}

const everyKey = `max_parallel: 4
quota_wait: 6h
disallowed_tools: [Agent, Bash(git push *)]
workspace_root: ~/trees
defaults:
  workspace: {isolate: true}
  protect: "*.golden"
  options: {max_tokens: 9, disallowed_tools: WebFetch}
jobs:
  - {id: 007, system: s, user: plan, models: ollama/a, schema: {type: object}, workspace: {isolate: false}}
  - id: fix
    needs: 007
    prompt: |
      do
      ${007}
    models: [ollama/a, ollama/b]
    model_efforts: {ollama/a: Low, ollama/b: high}
    model_options: {ollama/a: {temperature: 0}, ollama/b: {}}
    requirements: [max_tokens]
    options: {disallowed_tools: Write}
    workspace: sub
    tools: workspace
    max_steps: 7
    setup: {command: npm ci, network: true}
    sandbox: {image: "node:22", env: {CI: 1}, caches: {CACHE: sub}, memory_mb: 512, cpus: 0.5, pids: 64}
    contract: sh -c 'npm test'
    prove: true
    protect: ["!a.golden"]
`

func TestLoadJobs(t *testing.T) {
	dir := t.TempDir()
	sub := filepath.Join(dir, "files", "sub")
	want := &job.File{
		Path: filepath.Join(dir, "files", "jobs.yaml"), MaxParallel: 4, QuotaWait: new(6 * time.Hour),
		DisallowedTools: "Agent Bash(git push *)", WorkspaceRoot: filepath.Join(dir, "trees"),
		Jobs: []job.Job{{
			ID: "007", Prompt: job.Prompt{System: "s", User: "plan"}, Models: []string{"ollama/a"}, Schema: json.RawMessage(`{"type":"object"}`),
			Options: job.Options{MaxTokens: 9, DisallowedTools: "WebFetch"}, Protect: []string{"*.golden"},
		}, {
			ID: "fix", Needs: []string{"007"}, Prompt: job.Prompt{User: "do\n${007}\n"}, Models: []string{"ollama/a", "ollama/b"},
			Options: job.Options{MaxTokens: 9, DisallowedTools: "WebFetch Write"}, Requirements: json.RawMessage(`["max_tokens"]`),
			ModelOptions: map[string]job.Options{"ollama/a": {Effort: "low", Temperature: new(0.0)}, "ollama/b": {Effort: "high"}},
			Directory:    sub, Workspace: job.Workspace{Isolate: true}, Tools: job.WorkspaceTools, MaxSteps: 7,
			Setup:    job.Setup{Command: []string{"npm", "ci"}, Network: true},
			Sandbox:  job.Sandbox{Image: "node:22", Env: []string{"CI=1"}, Caches: map[string]string{"CACHE": sub}, MemoryMB: 512, CPUs: 0.5, PIDs: 64},
			Contract: job.Contract{Command: []string{"sh", "-c", "npm test"}, Directory: sub}, Prove: true, Protect: []string{"*.golden", "!a.golden"},
		}},
	}
	for name, text := range map[string]string{"plain": everyKey, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n")} {
		if got, err := loadJobs(t, dir, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: error %v\n got %+v\nwant %+v", name, err, got, want)
		}
	}
}

func TestWhereAJobWorksAndIsChecked(t *testing.T) {
	dir := t.TempDir()
	files := filepath.Join(dir, "files")
	sub := filepath.Join(files, "sub")
	for keys, want := range map[string][2]string{
		`command: x`:                                        {dir, dir},
		`command: x, cwd: sub`:                              {sub, sub},
		`command: x, workspace: {path: sub}`:                {sub, sub},
		`contract: {command: x, cwd: sub}`:                  {sub, sub},
		`command: x, directory: ., contract_directory: sub`: {files, sub},
		`schema: {}`:                                        {"", ""},
	} {
		file, err := loadJobs(t, dir, "- {id: a, prompt: p, "+keys+"}", "ollama/a")
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]string{file.Jobs[0].Directory, file.Jobs[0].Contract.Directory}; got != want {
			t.Errorf("%s: %q, want %q", keys, got, want)
		}
	}
}

func TestBadJobFiles(t *testing.T) {
	const start = "defaults: {prompt: p, models: [ollama/a, ollama/b], contract: x}\njobs:\n  - {id: first}\n  - id: second\n    "
	const isolated = "\n    workspace: {isolate: true}"
	dir := t.TempDir()
	for line, want := range map[string]string{
		"promt: p":                            `unknown key "promt": did you mean "prompt"?`,
		"endpoint: a":                         `unknown key "endpoint"`,
		"workspace: {isolat: true}":           `did you mean "isolate"?`,
		"workspace: {isolate: maybe}":         "isolate must be true or false",
		"workspace: {base_ref: main}":         "base_ref needs a worktree",
		"workspace: nowhere":                  "nowhere is not a directory",
		"options: {max_token: 1}":             `did you mean "max_tokens"?`,
		"options: {temperature: 3}":           "a number from 0 to 2",
		"options: {allowed_tools: a)}":        `")" closes nothing`,
		"max_attempts: 0":                     "a whole number from 1",
		"contract: make && make test":         "no shell runs this command",
		"models: [ollama/a, ollama/a]":        "ollama/a",
		"options: {disallowed_tools: Agent.}": `"Agent." is no tool's name`,
		"requirements: {guaranties: x}":       `did you mean "guarantees"?`,
		"model_efforts: {ollama/a: low}":      `lacks "ollama/b"`,
		"model_options: {ollama/aa: {}}":      `did you mean "ollama/a"?`,
		"needs: frist":                        `did you mean "first"?`,
		"needs: second":                       "second → second",
		"prompt: ${first}":                    `add "first" to needs`,
		"tools: workspce":                     `did you mean "workspace"?`,
		"tools: workspace":                    "needs a worktree",
		"tools: workspace" + isolated:         "sandbox: {image: NAME}",
		"max_steps: 3":                        "max_steps limits tools: workspace",
		"prove: true":                         "prove needs a worktree",
		"setup: make":                         "setup needs a worktree",
		"setup: {network: true}":              "setup needs a command",
		"sandbox: docker":                     "must be host, or a mapping",
		"sandbox: {imag: x}":                  `did you mean "image"?`,
		"sandbox: {image: x, env: {1a: b}}":   "cannot name a variable",
		"protect: 'a['":                       "is not a glob",

		"prompt: ${frist}\n    needs: first":                                                     `did you mean "first"?`,
		"model_efforts: {ollama/a: low, ollama/b: low}\n    options: {effort: low}":              "also given on line 6",
		"model_options: {ollama/a: {max_tokens: 1}, ollama/b: {}}\n    options: {max_tokens: 2}": "also given on line 6",
		"model_options: {ollama/a: {allowed_tools: x}, ollama/b: {}}":                            `unknown key "allowed_tools"`,
		"model_requirements: {ollama/a: [effort], ollama/b: {}}\n    requirements: [cwd]":        "also given on line 6",
	} {
		_, err := loadJobs(t, dir, start+line)
		if err == nil || !strings.Contains(err.Error(), "jobs.yaml:5: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s:\n got %v\nwant one fault on line 5 with %q", line, err, want)
		}
	}
	for text, want := range map[string]string{
		"":                                       ":1: there are no jobs",
		"job: []":                                `:1: unknown key "job": did you mean "jobs"?`,
		"disallowed_tools: Bash(\njobs: []":      `:1: disallowed_tools: tool rule 1`,
		"disalowed_tools: Bash\njobs: []":        `did you mean "disallowed_tools"?`,
		"quota_wait: soon\njobs: []":             ":1: quota_wait",
		"- {id: a, prompt: p, models: ollama/a}": ":1: nothing checks the answer",
		start + "needs: third\n  - {id: third, needs: [first, second]}": `:5: job "second": needs go round in a circle: second → third → second`,
	} {
		if _, err := loadJobs(t, dir, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %q", text, err, want)
		}
	}
}
