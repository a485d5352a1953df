package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const (
	langGraph    = "LangGraph 1.3.6, SQLite, synced"
	councilSteps = 20
)

// shape is a workflow: a plan gate and some readers, and then, with a writer, a
// write gate, that writer, a final gate and a commit.
type shape struct{ readers, writers int }

func (s shape) id() string { return fmt.Sprintf("w%d-%d", s.readers, s.writers) }

// stretch is one process, which takes a run to its next gate or to its end.
type stretch struct {
	execution
	Status  string
	Results []json.RawMessage
	Pending struct {
		ID string `json:"approvalId"`
	} `json:"pendingApproval"`
	// Seconds is the peer's CPU without its start-up.
	Seconds float64
}

// benchCouncil runs the same gated workflow on both, with a new process for each
// approval and one scripted server. CPU includes that of git.
func benchCouncil(ctx context.Context, r *rig) error {
	server := modelserver.Listen(&modelserver.Handler{NoLog: true, Script: councilMember})
	defer server.Close()
	whole, long, short := shape{councilSteps - 1, 1}, shape{councilSteps, 0}, shape{1, 0}
	if err := r.councilProject(ctx, server.URL, whole, long, short); err != nil {
		return err
	}
	ours := func(dir string, s shape, last stretch) *exec.Cmd {
		args := []string{"approve", filepath.Base(dir), "--approval", last.Pending.ID}
		if last.Status == "" {
			args = []string{"run", "Write a note", "--workflow", s.id(), "--run-id", filepath.Base(dir)}
		}
		cmd := r.command(ctx, r.llmKit, append([]string{"orchestrate", "--store", filepath.Join(dir, "store.db")}, args...)...)
		cmd.Env = append(cmd.Env, "XDG_DATA_HOME="+dir)
		return cmd
	}
	theirs := func(dir string, s shape, last stretch) *exec.Cmd {
		verb := map[bool]string{true: "start", false: "approve"}[last.Status == ""]
		script := filepath.Join(r.root, "tools", "bench", "peers", "langgraph", "council.py")
		return r.command(ctx, os.Getenv("LLM_KIT_TEST_LANGGRAPH"), script, server.URL, dir, strconv.Itoa(s.readers), strconv.Itoa(s.writers), verb)
	}

	var figures [2][]float64
	for i, program := range []func(string, shape, stretch) *exec.Cmd{ours, theirs} {
		var resumed time.Duration
		var err error
		figures[i], err = medians(3, func() (float64, error) {
			var cpu time.Duration
			all, err := r.runCouncil(program, whole)
			for _, s := range all {
				cpu, resumed = cpu+s.cpu, s.wall
			}
			return milliseconds(cpu) / councilSteps, err
		}, func() (float64, error) {
			return milliseconds(resumed), nil
		}, func() (float64, error) {
			// Taking off a run of one step leaves out start-up, git and the gate.
			many, manyErr := r.runCouncil(program, long)
			one, oneErr := r.runCouncil(program, short)
			if err := errors.Join(manyErr, oneErr); err != nil {
				return 0, err
			}
			seconds := cmp.Or(many[1].Seconds-one[1].Seconds, (many[1].cpu - one[1].cpu).Seconds())
			return seconds * 1000 / (councilSteps - 1), nil
		})
		if err != nil {
			return err
		}
	}
	for i, measure := range []string{
		"CPU a step of a 20-step council with three gates, all processes, ms",
		"A resume from a cold process at its last gate, to the commit, ms",
		"CPU of each further step, start-up and git aside, ms",
	} {
		row{measure: measure, ours: figures[0][i], against: langGraph, theirs: figures[1][i], lessIsBetter: true, target: 10}.print()
	}
	return nil
}

func councilMember(req modelserver.Request) modelserver.Reply {
	if slices.Contains(req.Tools, "write") && len(req.Results) == 0 {
		return modelserver.CallTool("write", map[string]string{"path": "note.txt", "content": "A note.\n"})
	}
	return modelserver.Reply{Text: `{"summary":"` + strings.Repeat("It holds. ", 40) + `","decision":"go on","risk":"low"}`}
}

// councilProject makes the benchmark's directory a repository with these workflows.
func (r *rig) councilProject(ctx context.Context, url string, shapes ...shape) error {
	agents, readers := `{"id": "writer"}`, []string{}
	for i := range max(councilSteps, shapes[0].readers) {
		agents, readers = agents+fmt.Sprintf(`, {"id": "reader-%d"}`, i), append(readers, fmt.Sprintf(`"reader-%d"`, i))
	}
	var workflows []string
	for _, s := range shapes {
		sequence := slices.Concat(readers[:s.readers], slices.Repeat([]string{`"writer"`}, s.writers))
		workflows = append(workflows, fmt.Sprintf(`{"id": %q, "sequence": [%s]}`, s.id(), strings.Join(sequence, ", ")))
	}
	err := errors.Join(
		r.write(".gitignore", "run-*\n"),
		r.write(".agent-kit/agent-roster.json", fmt.Sprintf(`{"schemaVersion": 1, "defaultWorkflow": %q, "agents": [%s], "workflows": [%s]}`, shapes[0].id(), agents, strings.Join(workflows, ", "))),
		r.write(".agent-kit/orchestrator.json", `{"schemaVersion": 1, "enabled": true, "mutationAgents": ["writer"], "limits": {"maxSteps": 100}, "sandbox": {"provider": "host-readonly"},
"providers": {"p": {"kind": "vllm", "baseUrl": "`+url+`/v1", "capabilities": ["tools"]}}, "modelAliases": {"balanced": {"candidates": [{"provider": "p", "model": "m"}]}}}`),
	)
	if err == nil {
		_, err = execute(r.command(ctx, "sh", "-ec", "git init -q; git config user.name Bench; git config user.email bench@example.test; git add -A; git commit -qm Begin"))
	}
	return err
}

// runCouncil takes a new run through all its gates.
func (r *rig) runCouncil(program func(dir string, s shape, last stretch) *exec.Cmd, s shape) (all []stretch, err error) {
	dir, err := os.MkdirTemp(r.dir, "run-")
	if err != nil {
		return nil, err
	}
	var last stretch
	for range 2 + 2*s.writers {
		cmd := program(dir, s, last)
		start := time.Now()
		out, err := cmd.Output() // A run that waits exits with 4, so its status is the verdict.
		if last = (stretch{}); json.Unmarshal(out, &last) != nil {
			return nil, fmt.Errorf("%s: %w", cmd, err)
		}
		last.wall, last.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
		all = append(all, last)
	}
	if last.Status != "complete" || len(last.Results) != s.readers+s.writers || all[len(all)-2].Status != "awaiting-approval" {
		return nil, fmt.Errorf("a run ended as %s, with %d results", last.Status, len(last.Results))
	}
	return all, nil
}

// benchRedaction sets the time for each byte of a long text beside that of a short
// one. If time is linear, they are the same.
func benchRedaction(context.Context, *rig) error {
	const short, long = 64 << 10, 4 << 20
	redactor := redact.New()
	redactor.Add("a-key-that-is-known-by-its-value")
	for _, text := range []struct{ name, piece string }{
		{"a diff with secrets", "+func open(path string) error {\n+\tDB_PASSWORD=hunter2-Zq81\n+\turl := \"mysql://root:p4ssW0rd@db/task-management\"\n"},
		{"secrets that never end", "-----BEGIN sk- token:\"a://b:"},
	} {
		perByte := func(size int) func() (float64, error) {
			input := strings.Repeat(text.piece, size/len(text.piece))
			return func() (float64, error) {
				start := time.Now()
				for range long / size {
					redactor.String(input)
				}
				return float64(time.Since(start).Nanoseconds()) / long, nil
			}
		}
		m, err := medians(3, perByte(long), perByte(short))
		if err != nil {
			return err
		}
		row{measure: "Redacting 4 MiB of " + text.name + ", ns a byte", ours: m[0], against: "The same at 64 KiB", theirs: m[1], lessIsBetter: true, target: 0.7}.print()
	}
	return nil
}
