package jobs

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// TestKillsAtRandomPoints kills ten runs five times each: at start-up, in calls,
// in checks and in commits.
func TestKillsAtRandomPoints(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			surviveKills(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func surviveKills(t *testing.T, random *rand.Rand) {
	const jobs, parallel, kills = 40, 4, 5
	// Calls past the gate hang, so that no run can finish before its kill.
	var gate atomic.Int64
	p, server := project(t, func(r modelserver.Request) modelserver.Reply {
		text := map[bool]string{true: "good", false: "bad"}[strings.Contains(r.Prompt, "rejected")]
		return modelserver.Reply{Text: text, Hang: int64(r.Number) > gate.Load()}
	})
	p.Write("jobs.yaml", manyJobs(jobs, fmt.Sprint("max_parallel: ", parallel), "max_attempts: 2, contract: grep -q good"))

	next, lost := []string{"jobs", "run", "jobs.yaml", "--run-id", "r"}, 0
	for range kills {
		trigger, delay := server.Count()+random.IntN(9), random.IntN(4000)
		if trigger == server.Count() {
			delay *= 8 // Somewhere in start-up.
		}
		gate.Store(int64(trigger + parallel))
		process := p.Start(next...)
		clitest.Eventually(t, "the calls before the kill arrive", func() bool { return server.Count() >= trigger })
		time.Sleep(time.Duration(delay) * time.Microsecond)
		process.Crash().Exits(-1)

		status := p.Run("jobs", "status", "r")
		if status.Code != 0 && next[1] == "run" {
			continue // It died before the run was stored.
		}
		snap := snapshotOf(status.Exits(0))
		if now := len(snap.Reservations) - len(snap.Attempts); now-lost > parallel {
			t.Errorf("one kill lost %d calls, with %d in flight at most", now-lost, parallel)
		}
		next, lost = []string{"jobs", "resume", "r"}, len(snap.Reservations)-len(snap.Attempts)
		eventsOf(t, p, "r")
	}
	gate.Store(1 << 30)
	snap := snapshotOf(p.Run(next...).Exits(0))

	// Each job needs two answers. Any further call must be one that was in flight.
	allowed := map[string]int{}
	for _, r := range snap.Reservations {
		if r.Disposition == "process_lost" {
			allowed[r.Job]++
		}
	}
	for _, r := range server.Requests() {
		job, _, _ := strings.Cut(r.Prompt, "\n")
		if allowed[job]--; allowed[job] < -2 {
			t.Errorf("job %s repeated a call that was recorded", job)
		}
	}
	events := eventsOf(t, p, "r")
	if len(snap.Attempts) != 2*jobs || snap.Counts["accepted"] != jobs || count(events, event.Terminal) != jobs ||
		count(events, event.CallStarted) != count(events, event.Result) {
		t.Errorf("%d attempts, counts %v, %d calls started, %d results", len(snap.Attempts), snap.Counts,
			count(events, event.CallStarted), count(events, event.Result))
	}
}

func TestSecondRunnerIsRefused(t *testing.T) {
	t.Parallel()
	p, server := project(t, modelserver.Sequence(modelserver.Reply{Hang: true}, modelserver.Reply{Text: "x"}))
	p.Write("jobs.yaml", manyJobs(1, "", `contract: ["true"]`))
	first := p.Start("jobs", "run", "jobs.yaml", "--run-id", "r")
	clitest.Eventually(t, "the first runner calls", func() bool { return server.Count() == 1 })

	p.Run("jobs", "resume", "r").Exits(3, "another process is running it")
	p.Run("jobs", "run", "jobs.yaml", "--run-id", "r").Exits(3, "exists")
	if server.Count() != 1 {
		t.Error("a refused runner made a call")
	}
	first.Crash()
	p.Run("jobs", "resume", "r").Exits(0)
}

func TestCancelFromAnotherProcess(t *testing.T) {
	t.Parallel()
	// One job hangs in its call, one in its check, and the others have not begun.
	p, server := project(t, func(r modelserver.Request) modelserver.Reply {
		return modelserver.Reply{Text: "x", Hang: r.Prompt == "j0"}
	})
	p.Write("jobs.yaml", manyJobs(5, "max_parallel: 2", `contract: [sh, -c, 'touch checking; sleep 600']`))
	runner := p.Start("jobs", "run", "jobs.yaml", "--run-id", "r")
	clitest.Eventually(t, "a call and a check hang", func() bool {
		_, err := os.Stat(p.Path("checking"))
		return err == nil && server.Count() == 2
	})

	p.Run("jobs", "cancel", "r", "--job", "j9").Exits(3, "j9")
	p.Run("jobs", "cancel", "other").Exits(3, "no such run")
	p.Run("jobs", "cancel", "r").Exits(0)
	if snap := snapshotOf(runner.Wait().Exits(1)); snap.Counts["cancelled"] != 5 || server.Count() != 2 {
		t.Errorf("counts %v after %d calls", snap.Counts, server.Count())
	}
	for _, r := range server.Requests() {
		<-r.Context.Done()
	}
	if events := eventsOf(t, p, "r"); count(events, event.Terminal) != 5 {
		t.Errorf("%d terminal events", count(events, event.Terminal))
	}
}

func TestCtrlCLetsRunningJobsFinish(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs signals")
	}
	t.Parallel()
	release := make(chan struct{})
	p, server := project(t, func(modelserver.Request) modelserver.Reply { <-release; return modelserver.Reply{Text: "x"} })
	p.Write("jobs.yaml", manyJobs(3, "", `contract: ["true"]`))
	cmd := p.Command("jobs", "run", "jobs.yaml", "--run-id", "r")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `exec "$0" "$@" 2>log`}, cmd.Args...)
	runner := p.Launch(cmd)
	clitest.Eventually(t, "the first job calls", func() bool { return server.Count() == 1 })
	if err := runner.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	clitest.Eventually(t, "the runner says that it drains", func() bool { return strings.Contains(p.Read("log"), "Ctrl-C") })
	close(release)

	if snap := snapshotOf(runner.Wait().Exits(130)); snap.Counts["accepted"] != 1 || snap.Counts["pending"] != 2 {
		t.Errorf("counts %v", snap.Counts)
	}
	if p.Run("jobs", "resume", "r").Exits(0); server.Count() != 3 {
		t.Errorf("%d calls in all", server.Count())
	}
}
