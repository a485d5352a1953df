package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const (
	pythonKit = "katsoft-llm-kit 1.8.0, Python"
	// receiptFiles lie 100 to a directory, and hold from 1 to 8 KiB each.
	receiptFiles = 50_000
)

// benchCompletion times the whole process of one protocol 2 call to a server that
// answers at once.
func benchCompletion(ctx context.Context, r *rig) error {
	server := modelserver.Listen(&modelserver.Handler{Script: modelserver.Say("Hello."), NoLog: true})
	defer server.Close()
	err := errors.Join(
		r.write("registry.yaml", "version: 1\nmodels:\n  small: {base_url: "+server.URL+"/v1, model: small}\n"),
		r.write(".llm-kit/models.yaml", "version: 1\ncatalog:\n  - {id: fast, label: Fast, endpoint: small, model: small}\n"),
	)
	if err != nil {
		return err
	}
	m, err := r.timeRequest(ctx, 21, `{"protocol": 2, "model": "fast", "prompt": "Say hello."}`, "MODEL_ENDPOINTS_REGISTRY=registry.yaml", 0)
	if err == nil {
		row{measure: "A protocol 2 call, ms", ours: m[0], against: pythonKit, theirs: m[1], lessIsBetter: true, target: 20}.print()
	}
	return err
}

// benchReceipt times the whole process of a workspace call, in which the real Codex
// changes one file of many. The tree is in the page cache for both programs.
func benchReceipt(ctx context.Context, r *rig) error {
	server := modelserver.Listen(&modelserver.Handler{NoLog: true, Script: func(req modelserver.Request) modelserver.Reply {
		if len(req.Results) == 0 {
			return modelserver.CallTool("exec_command", map[string]string{"cmd": "echo changed >>d0/d0/f0.txt"})
		}
		return modelserver.Reply{Text: "Done."}
	}})
	defer server.Close()
	codex, err := server.Codex(r.dir, os.Getenv("LLM_KIT_TEST_CODEX"))
	err = cmp.Or(err, r.write(".llm-kit/models.yaml", "version: 1\ncatalog:\n  - {id: writer, label: Writer, endpoint: luna, model: scripted}\n"))
	random, letters := rand.New(rand.NewPCG(1, 2)), strings.Repeat("0123456789abcdef", 512)
	for i := 0; i < receiptFiles && err == nil; i++ {
		name := fmt.Sprintf("work/d%d/d%d/f%d.txt", i/2000, i/100, i)
		err = r.write(name, name+letters[:1024+random.IntN(7<<10)])
	}
	if err != nil {
		return err
	}
	m, err := r.timeRequest(ctx, 5, `{"protocol": 2, "model": "writer", "prompt": "Change a file.", "mode": "workspace", "working_dir": "work"}`, codex, 1)
	if err == nil {
		row{measure: "A workspace call with a receipt over 50,000 files, ms", ours: m[0], against: pythonKit, theirs: m[1], lessIsBetter: true, target: 3}.print()
	}
	return err
}

// timeRequest returns the median times of our program and of the Python one. Each
// run must complete, with a receipt of that many files.
func (r *rig) timeRequest(ctx context.Context, runs int, request, variable string, files int) ([]float64, error) {
	wall := func(program string) func() (float64, error) {
		return func() (float64, error) {
			cmd := r.command(ctx, program, "completion", "complete", "--request-file", "-")
			cmd.Env, cmd.Stdin = append(cmd.Env, variable), strings.NewReader(request)
			e, err := execute(cmd)
			var result struct {
				Status string
				Files  []json.RawMessage
			}
			if err == nil && (json.Unmarshal([]byte(e.stdout), &result) != nil || result.Status != "completed" || len(result.Files) != files) {
				err = fmt.Errorf("%s gave a wrong result: %.2000s", program, e.stdout)
			}
			return milliseconds(e.wall), err
		}
	}
	return medians(runs, wall(r.llmKit), wall(filepath.Join(filepath.Dir(os.Getenv("LLM_KIT_TEST_PYTHON")), "llm-kit")))
}
