package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/docker"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// benchSandbox times a trivial command in a warm sandbox, and in a docker run of
// its own with the same image and limits. A second row adds the cost of opening
// and closing the sandbox to an attempt of twenty commands.
func benchSandbox(ctx context.Context, r *rig) (err error) {
	engine, err := testenv.StartEngine(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Stop()) }()
	if err := errors.Join(engine.Load(ctx, testenv.BusyboxImage), r.write("file", "content")); err != nil {
		return err
	}
	provider := docker.New(docker.Config{Host: engine.Host})
	spec := sandbox.Spec{Image: testenv.BusyboxImage, Dir: r.dir, Limits: sandbox.Limits{CPUs: 1}}
	warm, err := provider.Open(ctx, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, warm.Close()) }()

	inSandbox := func(s sandbox.Sandbox) error {
		result, err := s.Run(ctx, sandbox.Command{Argv: []string{"cat", "file"}})
		return errors.Join(err, checkPrinted(result.Stdout.Text))
	}
	const commands = 20
	attempt := func() error {
		s, err := provider.Open(ctx, spec)
		if err != nil {
			return err
		}
		for range commands {
			err = errors.Join(err, inSandbox(s))
		}
		return errors.Join(err, s.Close())
	}
	dockerRun := func() error {
		flags := "run --rm --init --read-only --cap-drop ALL --security-opt no-new-privileges --network none " +
			"--pids-limit 512 --memory 2g --memory-swap 2g --cpus 1 --log-driver none --tmpfs /tmp --workdir /workspace"
		out, err := engine.CLI(ctx, append(strings.Fields(flags), "--volume", r.dir+":/workspace", spec.Image, "cat", "file")...)
		return errors.Join(err, checkPrinted(out))
	}

	m, err := medians(21, wallOf(dockerRun), wallOf(func() error { return inSandbox(warm) }), wallOf(attempt))
	if err != nil {
		return err
	}
	version, err := engine.CLI(ctx, "version", "--format", "{{.Server.Version}}")
	against := "`docker run` for each command, Docker " + version
	row{measure: "A sandboxed command, ms", ours: m[1], against: against, theirs: m[0], lessIsBetter: true, target: 3}.print()
	row{measure: "The same, with the container's start and removal shared by 20, ms", ours: m[2] / commands, against: against, theirs: m[0], lessIsBetter: true, target: 3}.print()
	return err
}

func checkPrinted(out string) error {
	if out != "content" {
		return fmt.Errorf("the command printed %q", out)
	}
	return nil
}

// wallOf measures the milliseconds that do takes.
func wallOf(do func() error) func() (float64, error) {
	return func() (float64, error) {
		start := time.Now()
		err := do()
		return milliseconds(time.Since(start)), err
	}
}
