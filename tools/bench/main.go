// Command bench prints llm-kit's figures beside its peers', from one run:
//
//	go run ./tools/bench [name...]
//
// It installs and builds the peers, and then measures where only loopback can be
// reached. Run it on an idle machine. docs/performance.md has the methods.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// benchmark measures one feature.
type benchmark struct {
	name string
	// peers are directories of tools/bench/peers, each a Go program in a module
	// of its own, so that its requirements stay out of the workspace.
	peers []string
	// services are those of .ci/services that it needs.
	services []string
	run      func(context.Context, *rig) error
}

var benchmarks = []benchmark{
	{name: "start", peers: []string{"empty"}, run: benchStart},
	{name: "agent", peers: []string{"fantasy"}, run: benchAgent},
	{name: "sessions", run: benchSessions},
	{name: "steps", peers: []string{"dbos"}, run: benchSteps},
	{name: "steps-postgres", peers: []string{"dbos"}, services: []string{"postgres"}, run: withPostgres(benchStepsOnPostgres)},
	{name: "workers", services: []string{"postgres"}, run: withPostgres(benchWorkers)},
	{name: "backlog", services: []string{"postgres"}, run: withPostgres(benchBacklog)},
	{name: "cancel", run: benchCancel},
	{name: "jobs", services: []string{"python"}, run: benchJobs},
	{name: "status", run: benchStatus},
	{name: "pipeline", services: []string{"curator", "docetl"}, run: benchPipeline},
	{name: "pipeline-paced", run: benchPipelinePaced},
	{name: "pipeline-million", run: benchPipelineMillion},
	{name: "studio", services: []string{"chromium"}, run: onSQLite(benchStudio)},
	{name: "studio-postgres", services: []string{"chromium", "postgres"}, run: onPostgres(benchStudio)},
	{name: "api", run: onSQLite(benchAPI)},
	{name: "api-postgres", services: []string{"postgres"}, run: onPostgres(benchAPI)},
	{name: "council", services: []string{"langgraph"}, run: benchCouncil},
	{name: "redaction", run: benchRedaction},
	{name: "sandbox", services: []string{"docker"}, run: benchSandbox},
	{name: "completion", services: []string{"python"}, run: benchCompletion},
	{name: "receipt", services: []string{"python", "codex"}, run: benchReceipt},
	{name: "frontdoor", services: []string{"nginx", "node", "portkey", "litellm"}, run: benchFrontdoor},
	{name: "streams", run: benchStreams},
	{name: "soak", run: benchSoak},
	// These print tables of their own, so they come last.
	{name: "verbs", run: benchVerbs},
	{name: "library", run: benchLibrary},
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	r := &rig{}
	if r.root, err = testenv.Root(); err != nil {
		return err
	}
	if r.llmKit, err = testenv.Build("llm-kit"); err != nil {
		return err
	}
	if r.server, err = testenv.Build("llm-kit-server"); err != nil {
		return err
	}
	if !testenv.Restarted() {
		if err := r.prepare(ctx, chosen); err != nil {
			return err
		}
	}
	if err := testenv.Isolate(); err != nil {
		return err
	}

	fmt.Printf("%s %s/%s, %d cores\n\n%s\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), tableHead)
	var failures error
	for _, b := range chosen {
		if r.dir, err = os.MkdirTemp("", "llm-kit-bench-"); err != nil {
			return err
		}
		if err := errors.Join(b.run(ctx, r), os.RemoveAll(r.dir)); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", b.name, err))
		}
	}
	return failures
}

func choose(names []string) (chosen []benchmark, err error) {
	var all []string
	for _, b := range benchmarks {
		if all = append(all, b.name); len(names) == 0 || slices.Contains(names, b.name) {
			chosen = append(chosen, b)
		}
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("no benchmark named %q; there are: %s", name, strings.Join(all, " "))
		}
	}
	return chosen, nil
}
