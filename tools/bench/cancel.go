package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// benchCancel times from starting `jobs cancel` until the process that ran 64
// hanging calls has exited. It reports the slowest of nine.
func benchCancel(ctx context.Context, r *rig) error {
	const parallel = 64
	server := modelserver.Listen(&modelserver.Handler{Script: modelserver.Sequence(modelserver.Reply{Hang: true}), NoLog: true})
	defer server.Close()
	jobs := fmt.Sprintf("max_parallel: %d\ndefaults: {models: [m], prompt: p, schema: {}}\njobs:\n", parallel)
	var list strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&list, "  - id: j%d\n", i)
	}
	if err := errors.Join(r.write("jobs.yaml", jobs+list.String()),
		r.write("models.yaml", "models: {m: {kind: vllm, model: m, base_url: "+server.URL+"}}")); err != nil {
		return err
	}

	var slowest time.Duration
	for i := range 9 {
		id := fmt.Sprint("r", i)
		runner := r.command(ctx, r.llmKit, "jobs", "run", "jobs.yaml", "--run-id", id)
		runner.Env = append(runner.Env, "MODEL_ENDPOINTS_REGISTRY=models.yaml")
		if err := runner.Start(); err != nil {
			return err
		}
		exited := make(chan error, 1)
		go func() { exited <- runner.Wait() }()
		for server.Count() < (i+1)*parallel {
			select {
			case err := <-exited:
				return fmt.Errorf("the run ended before its cancel: %w", err)
			case <-time.After(time.Millisecond):
			}
		}
		start := time.Now()
		if _, err := execute(r.command(ctx, r.llmKit, "jobs", "cancel", id)); err != nil {
			return errors.Join(err, runner.Process.Kill())
		}
		<-exited
		slowest = max(slowest, time.Since(start))
	}
	row{measure: "Cancel from another process, ms", ours: milliseconds(slowest), against: "The limit", theirs: 1000, lessIsBetter: true, target: 1}.print()
	return nil
}
