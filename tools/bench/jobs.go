package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// trivialJobs serves jobs whose model answers at once and whose check is `true`.
type trivialJobs struct {
	*rig
	server *modelserver.Server
}

func newTrivialJobs(r *rig) trivialJobs {
	return trivialJobs{r, modelserver.Listen(&modelserver.Handler{Script: modelserver.Say("Hello."), NoLog: true})}
}

// writeFiles writes the registry, and a file N.yaml of each number of jobs.
func (t trivialJobs) writeFiles(counts ...int) error {
	err := t.write("registry.yaml", "version: 1\nmodels:\n  small: {base_url: "+t.server.URL+"/v1, model: small, billing: {mode: unmetered, owner: self}}\n")
	for _, n := range counts {
		var file strings.Builder
		for i := range n {
			fmt.Fprintf(&file, "- {id: j%d, prompt: Say hello to number %[1]d., models: [small], contract: {command: [\"true\"]}}\n", i)
		}
		err = errors.Join(err, t.write(fmt.Sprint(n, ".yaml"), file.String()))
	}
	return err
}

// run runs a verb of jobs, which must print a run whose n jobs were all accepted.
func (t trivialJobs) run(ctx context.Context, program string, n int, args ...string) (execution, error) {
	cmd := t.command(ctx, program, append([]string{"jobs"}, args...)...)
	cmd.Env = append(cmd.Env, "MODEL_ENDPOINTS_REGISTRY=registry.yaml")
	e, err := execute(cmd)
	var snapshot struct{ Counts map[string]int }
	if err == nil && (json.Unmarshal([]byte(e.stdout), &snapshot) != nil || snapshot.Counts["accepted"] != n) {
		err = fmt.Errorf("%s did not accept %d jobs: %.2000s", program, n, e.stdout)
	}
	return e, err
}

// benchJobs times the whole process of `jobs run` on one file, each time with a new store.
func benchJobs(ctx context.Context, r *rig) error {
	const count = 1000
	t := newTrivialJobs(r)
	defer t.server.Close()
	if err := t.writeFiles(count); err != nil {
		return err
	}
	stores := 0
	for _, parallel := range []string{"1", "8"} {
		wall := func(program string) func() (float64, error) {
			return func() (float64, error) {
				stores++
				e, err := t.run(ctx, program, count, "run", fmt.Sprint(count, ".yaml"), "--max-parallel", parallel, "--store", fmt.Sprint(stores, ".db"))
				return e.wall.Seconds(), err
			}
		}
		m, err := medians(3, wall(r.llmKit), wall(filepath.Join(filepath.Dir(os.Getenv("LLM_KIT_TEST_PYTHON")), "llm-kit")))
		if err != nil {
			return err
		}
		row{measure: "1,000 trivial jobs, " + parallel + " at a time, s", ours: m[0], against: pythonKit, theirs: m[1], lessIsBetter: true, target: 5}.print()
	}
	return nil
}

// benchStatus times the whole process of `jobs status`, for each megabyte that it prints.
func benchStatus(ctx context.Context, r *rig) error {
	counts := []int{10_000, 1000}
	t := newTrivialJobs(r)
	defer t.server.Close()
	err := t.writeFiles(counts...)
	var measurements []func() (float64, error)
	for _, n := range counts {
		store := fmt.Sprint("--store=", n, ".db")
		if err == nil {
			_, err = t.run(ctx, r.llmKit, n, "run", fmt.Sprint(n, ".yaml"), "--max-parallel=16", "--run-id=r", store)
		}
		measurements = append(measurements, func() (float64, error) {
			e, err := t.run(ctx, r.llmKit, n, "status", "r", store)
			return milliseconds(e.wall) / (float64(len(e.stdout)) / 1e6), err
		})
	}
	if err != nil {
		return err
	}
	m, err := medians(9, measurements...)
	if err == nil {
		row{measure: "`jobs status` on 10,000 jobs, ms for each MB printed", ours: m[0], against: "The same on 1,000", theirs: m[1], lessIsBetter: true, target: 1}.print()
	}
	return err
}
