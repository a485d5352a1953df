//go:build unix

package launcher_test

import (
	"context"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/process/processtest"
)

func ExampleLauncher() {
	result, err := launcher.Launcher{}.Run(context.Background(), process.Command{
		Argv:    []string{"sh", "-c", "echo started; sleep 99 & wait"},
		Env:     []string{"PATH=/usr/bin:/bin"},
		Timeout: time.Second,
	})
	fmt.Printf("%q %v %v\n", result.Stdout.Text, result.TimedOut, err)
	// Output: "started\n" true <nil>
}

func TestConformance(t *testing.T) { processtest.Launcher(t, launcher.Launcher{}) }

func BenchmarkRun(b *testing.B) {
	cmd := process.Command{Argv: []string{"true"}, Env: []string{"PATH=/usr/bin:/bin"}}
	run := func() {
		if _, err := (launcher.Launcher{}).Run(b.Context(), cmd); err != nil {
			b.Error(err)
		}
	}
	b.Run("serial", func(b *testing.B) {
		for b.Loop() {
			run()
		}
	})
	b.Run("parallel", func(b *testing.B) {
		b.SetParallelism(32)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				run()
			}
		})
	})
}

// BenchmarkOSExec is the floor for BenchmarkRun: the same program with no clean-up.
func BenchmarkOSExec(b *testing.B) {
	for b.Loop() {
		if _, err := exec.CommandContext(b.Context(), "true").Output(); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkStop times the worst stop, that of a tree which ignores SIGTERM.
func BenchmarkStop(b *testing.B) {
	cmd := processtest.Shell("trap '' TERM; sleep 99 & wait")
	cmd.Timeout = 50 * time.Millisecond
	for b.Loop() {
		if r, err := (launcher.Launcher{}).Run(b.Context(), cmd); err != nil || !r.TimedOut {
			b.Fatal(r, err)
		}
	}
}
