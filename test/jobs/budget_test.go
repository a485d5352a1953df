package jobs

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// TestCapHoldsThroughRestarts has the upstream bill each request as it arrives,
// whether or not anyone is left to read the answer.
func TestCapHoldsThroughRestarts(t *testing.T) {
	t.Parallel()
	const (
		jobs  = 1200
		limit = money.Dollar
		// A token costs $0.0000005 in and $0.00001 out.
		input, output = 500, 10_000
	)
	var billed, gate atomic.Int64
	server := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		usage := modelserver.Usage{Input: len(r.Body) / 4, Output: r.MaxTokens - r.Number%20}
		billed.Add(int64(usage.Input*input + usage.Output*output))
		return modelserver.Reply{Text: "{}", Usage: &usage, Delay: 5 * time.Millisecond, Hang: int64(r.Number) > gate.Load()}
	})
	p := clitest.New(t)
	p.Registry(clitest.Priced("m", server.URL, "0.5", "10"))
	p.Write("jobs.yaml", manyJobs(jobs, "max_parallel: 64\nbudget: 1", "schema: {type: object}, options: {max_tokens: 100}"))

	next := []string{"jobs", "run", "jobs.yaml", "--run-id", "r"}
	for range 3 {
		gate.Store(int64(server.Count() + 100))
		runner := p.Start(next...)
		clitest.Eventually(t, "64 calls are in flight", func() bool { return int64(server.Count()) == gate.Load()+64 })
		runner.Crash()
		next = []string{"jobs", "resume", "r"}
	}
	gate.Store(1 << 30)
	paused := snapshotOf(p.Run(next...).Exits(4, "llm-kit jobs resume r --budget"))
	bill, b := money.USD(billed.Load()), paused.Budget
	t.Logf("cap %s: billed %s, spent %s, held %s", limit, bill, b.Spent, b.Held)
	if bill > b.Spent+b.Held || b.Spent+b.Held > limit || b.Spent+b.Held < limit*9/10 || b.Spent >= bill || b.Reserved != 0 {
		t.Errorf("billed %s against %+v", bill, b)
	}
	if paused.Run.Status != "waiting" || paused.Counts["pending"] == 0 || paused.Counts["pending"]+paused.Counts["accepted"] != jobs {
		t.Errorf("the run is %s with %v", paused.Run.Status, paused.Counts)
	}

	calls := server.Count()
	if p.Run(next...).Exits(4); server.Count() != calls {
		t.Error("a resume under the same cap spent more")
	}
	done := snapshotOf(p.Run("jobs", "resume", "r", "--budget", "2").Exits(0))
	if bill = money.USD(billed.Load()); done.Counts["accepted"] != jobs || bill > done.Budget.Spent+done.Budget.Held || server.Count() != jobs+3*64 {
		t.Errorf("counts %v after %d calls, billed %s against %+v", done.Counts, server.Count(), bill, done.Budget)
	}
	eventsOf(t, p, "r")
}

func TestUnpricedModelNeedsNoCap(t *testing.T) {
	t.Parallel()
	p, server := clitest.New(t), modelserver.Start(t, modelserver.Say("{}"))
	p.Registry("m: {base_url: " + server.URL + ", model: m}")
	p.Write("jobs.yaml", manyJobs(1, "", "schema: {type: object}"))
	if p.Run("jobs", "run", "jobs.yaml").Exits(3, "has no price", "--budget none"); server.Count() != 0 {
		t.Error("it was called under the default cap")
	}
	p.Run("jobs", "run", "jobs.yaml", "--budget", "none").Exits(0)
}

func TestBillAboveItsReservationPauses(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "{}", Usage: &modelserver.Usage{Input: 5, Output: 9000}}))
	p.Registry(clitest.Priced("m", server.URL, "1", "1"))
	p.Write("jobs.yaml", manyJobs(3, "", "schema: {type: object}, options: {max_tokens: 10}"))
	if p.Run("jobs", "run", "jobs.yaml").Exits(4, "above its reservation"); server.Count() != 1 {
		t.Errorf("%d calls were made", server.Count())
	}
}

func TestEmptyAccountPauses(t *testing.T) {
	t.Parallel()
	p, server := project(t, modelserver.Sequence(
		modelserver.Reply{Status: 429, Body: `{"error":{"code":"insufficient_quota","message":"Top up."}}`}, modelserver.Reply{Text: "{}"}))
	p.Write("jobs.yaml", manyJobs(3, "", "schema: {type: object}"))
	if snap := snapshotOf(p.Run("jobs", "run", "jobs.yaml", "--run-id", "r").Exits(4, "Top up.")); snap.Counts["pending"] != 3 || server.Count() != 1 {
		t.Errorf("counts %v after %d calls", snap.Counts, server.Count())
	}
	p.Run("jobs", "resume", "r").Exits(0)
}
