package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// rig is what a benchmark works with.
type rig struct {
	root string
	// llmKit and server are the paths of the built commands.
	llmKit, server string
	// dir is an empty directory on the disk, removed after the benchmark.
	dir string
}

// peer returns the path of a built peer.
func (r *rig) peer(name string) string { return filepath.Join(r.root, "bin", "bench", name) }

// prepare builds the peers and installs the services, while there is a network.
func (r *rig) prepare(ctx context.Context, chosen []benchmark) error {
	var services []string
	for _, b := range chosen {
		services = append(services, b.services...)
		for _, name := range b.peers {
			build := exec.CommandContext(ctx, "go", "build", "-o", r.peer(name), ".")
			build.Dir = filepath.Join(r.root, "tools", "bench", "peers", name)
			build.Env = append(build.Environ(), "GOWORK=off")
			if _, err := execute(build); err != nil {
				return err
			}
		}
	}
	if len(services) == 0 {
		return nil
	}
	install := exec.CommandContext(ctx, "bash", append([]string{"-ec", `e=$(bash .ci/services "$@"); eval "$e"; env -0`, "-"}, services...)...)
	install.Dir = r.root
	installed, err := execute(install)
	for entry := range strings.SplitSeq(installed.stdout, "\x00") {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "LLM_KIT_TEST_") {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

// write puts a file in the benchmark's directory.
func (r *rig) write(name, content string) error {
	path := filepath.Join(r.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600))
}

// command returns a program to run in the benchmark's directory. Isolation has
// given it a clean environment and an empty home.
func (r *rig) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = r.dir, os.Environ()
	return cmd
}

// execution is one whole run of a program.
type execution struct {
	wall, cpu time.Duration
	stdout    string
}

// execute runs cmd, which must succeed.
func execute(cmd *exec.Cmd) (execution, error) { return executeFor(0, cmd) }

// executeFor runs cmd, which must exit with that code.
func executeFor(code int, cmd *exec.Cmd) (execution, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		return execution{}, fmt.Errorf("%s: %w\n%.2000s\n%.2000s", cmd, cmp.Or(err, errors.New("exit status 0")), &stdout, &stderr)
	}
	return execution{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), stdout.String()}, nil
}

// medians takes each measurement n times and returns its median. They take
// turns, so that a drift in the machine's speed touches all alike.
func medians(n int, measurements ...func() (float64, error)) ([]float64, error) {
	samples := make([][]float64, len(measurements))
	for range n {
		for i, measure := range measurements {
			value, err := measure()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], value)
		}
	}
	middles := make([]float64, len(samples))
	for i, values := range samples {
		slices.Sort(values)
		middles[i] = values[n/2]
	}
	return middles, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
