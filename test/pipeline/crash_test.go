package pipeline

import (
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// fumble gets every seventh ticket wrong at first, so that kills also fall in repairs.
func fumble(r request) reply {
	if len(r.Prompt)%7 == 0 && strings.HasPrefix(r.Prompt, "Ticket") && !strings.Contains(r.Prompt, "rejected") {
		return reply{Text: `{"label":"wrong"}`}
	}
	out := classifyOrReply(r)
	out.Delay = 2 * time.Millisecond
	return out
}

func TestTwentyKillsChangeNothing(t *testing.T) {
	const rows, kills, concurrency, limit = 1500, 20, 8, money.Dollar
	// The cap leaves room for the worst case of every call that a kill can catch.
	file := "budget: 1\nconcurrency: 8\n" + triage + replyStep + "    max_tokens: 50\n"
	r := newRig(t, file, fumble)
	r.withTickets(rows)
	r.Write("unbroken.yaml", strings.Replace(file, "out.csv", "unbroken.csv", 1))
	r.Run("pipeline", "run", "unbroken.yaml", "--store", "unbroken.db").Exits(0)
	needed, before := r.server.Count(), r.billed()

	random := rand.New(rand.NewPCG(6, 2027))
	for kill := range kills {
		p, from := r.Start("pipeline", "run", "p.yaml"), r.server.Count()
		if kill%5 == 0 { // Some fall while it starts.
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
		} else {
			calls := 1 + random.IntN(needed/kills)
			clitest.Eventually(t, "calls arrive", func() bool { return r.server.Count() >= from+calls })
		}
		p.Crash().Exits(-1)
	}
	run := reportOf(r.do("run").Exits(0)).Run
	equal(t, "output", r.Read("out.csv"), r.Read("unbroken.csv"))
	if bill := r.billed() - before; bill > limit || bill < run.Spent || bill > run.Spent+run.Held {
		t.Errorf("the bill is %s under a cap of %s, with %s spent and %s held", bill, limit, run.Spent, run.Held)
	}
	repeated := r.server.Count() - 2*needed
	if t.Logf("%d calls were needed, and %d repeated", needed, repeated); repeated >= kills*2*concurrency {
		t.Errorf("%d calls were repeated, more than were in flight or being stored", repeated)
	}
}

func TestTheCapHoldsThroughKills(t *testing.T) {
	const limit = 2 * money.Cent
	r := newRig(t, "budget: 0.02\nconcurrency: 2\n"+triage, fumble)
	want := r.withTickets(1000)
	for range 5 {
		p, from := r.Start("pipeline", "run", "p.yaml"), r.server.Count()
		clitest.Eventually(t, "calls arrive, or the cap is reached", func() bool {
			select {
			case <-p.Done:
				return true
			default:
				return r.server.Count() > from+5
			}
		})
		p.Crash()
	}
	waiting := reportOf(r.do("run").Exits(4, "is over the", "llm-kit pipeline run p.yaml --budget 1.02"))
	if r.billed() > limit || waiting.Rows.OK == 0 || waiting.Rows.OK+waiting.Rows.Pending != 1000 {
		t.Fatalf("the bill is %s under a cap of %s, for %+v", r.billed(), limit, waiting.Rows)
	}
	equal(t, "rows in the output", len(r.column("out.csv", "_status")), 1000)

	// Neither a rerun nor a retry starts a new run with a new budget.
	r.do("retry").Exits(0)
	r.do("run").Exits(4)
	done := reportOf(r.do("run", "--budget", "1").Exits(0))
	equal(t, "run", done.Run.ID, waiting.Run.ID)
	equal(t, "output", r.Read("out.csv"), want)
}

func TestAForecastOverTheCapIsToldBeforeAnySpend(t *testing.T) {
	r := newRig(t, "budget: 0.001\n"+triage, classify)
	r.withTickets(500)
	equal(t, "over the cap", reportOf(r.do("plan").Exits(0, "is over the $0.001")).Forecast.OverCap, true)
	equal(t, "over the cap", reportOf(r.do("plan", "--budget", "none").Exits(0)).Forecast.OverCap, false)
	r.do("run").Exits(4, "is over the $0.001")
	r.calls(0)
}

func TestCtrlCLetsRunningRowsFinishAndWritesTheOutput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	r := newRig(t, "concurrency: 2\n"+triage, func(req request) reply {
		out := classify(req)
		out.Delay = 50 * time.Millisecond
		return out
	})
	r.withTickets(5000)
	p := r.Start("pipeline", "run", "p.yaml")
	clitest.Eventually(t, "calls arrive", func() bool { return r.server.Count() > 0 })
	must(t, p.Signal(os.Interrupt))
	stopped := reportOf(p.Wait().Exits(130, "To go on: llm-kit pipeline run p.yaml"))
	equal(t, "answers in the output", strings.Count(r.Read("out.csv"), ",ok,"), r.server.Count())
	equal(t, "held", stopped.Run.Held, 0)
}

func TestATornLastRowIsMendedAndOtherDamageIsRefused(t *testing.T) {
	r := newRig(t, strings.Replace(triage, "out.csv", "out.jsonl", 1), classify)
	r.withTickets(7)
	r.do("run").Exits(0)
	r.calls(7)
	whole := r.Read("out.jsonl")
	six, _, _ := strings.Cut(whole, `{"id":"007"`)
	r.Write("out.jsonl", six+`{"id":"007","te`)
	r.do("run").Exits(0)
	equal(t, "output", r.Read("out.jsonl"), whole)

	r.edit("out.jsonl", `{"id":"003",`, `{"id":"003"`)
	damaged := r.Read("out.jsonl")
	r.do("run").Exits(3, "out.jsonl, line 3", "left as it is")
	equal(t, "output", r.Read("out.jsonl"), damaged)
	r.calls(0)
}
