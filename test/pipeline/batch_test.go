package pipeline

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// forEachAPI runs a test of a pipeline with batch: true on each batch API.
func forEachAPI(t *testing.T, file string, script modelserver.Script, test func(*testing.T, *rig)) {
	for name, kind := range map[string]string{"chat": "openai", "responses": "openai, dialect: responses", "messages": "anthropic"} {
		t.Run(name, func(t *testing.T) { test(t, batchRig(t, kind, file, script)) })
	}
}

func batchRig(t *testing.T, kind, file string, script modelserver.Script) *rig {
	r := newRig(t, "batch: true\n"+file, script)
	r.Registry("small: {kind: " + kind + ", base_url: " + r.url + "/v1, model: m, key_env: TEST_KEY, price: {input: 1, output: 1, cache_write: 1}}")
	return r
}

func TestBatchesCostHalfAndCarryStepsAndRepairs(t *testing.T) {
	var once sync.Map
	forEachAPI(t, triage+"    validate: [{field: label, not_contains: x}]\n"+replyStep, func(req request) reply {
		_, again := once.LoadOrStore(req.Path+req.Prompt, true)
		switch {
		case req.Prompt == "Ticket: "+ticket(1):
			return reply{Text: "not JSON"}
		case req.Prompt == "Ticket: "+ticket(2) && !again:
			return reply{Status: http.StatusInternalServerError}
		case req.Prompt == "Ticket: "+ticket(3):
			return reply{Status: http.StatusBadRequest, Text: "too odd"}
		}
		return classifyOrReply(req)
	}, func(t *testing.T, r *rig) {
		r.withTickets(10)
		r.Write("in.csv", r.Read("in.csv")+"twin,"+ticket(4)+"\n")
		run := reportOf(r.do("run").Exits(1))
		equal(t, "failure", strings.HasSuffix(run.Failures[0].Reason, "too odd"), true)
		equal(t, "ok rows", run.Rows.OK, 10)
		for _, call := range r.calls(10 + 2 + 9) {
			if !strings.HasPrefix(call.Path, modelserver.InBatch) {
				t.Fatalf("%q was asked live", call.Prompt)
			}
		}
		equal(t, "spent, held and billed", []money.USD{run.Run.Spent, run.Run.Held, r.billed()}, []money.USD{19 * callCost / 2, 0, 19 * callCost / 2})
		equal(t, "reply", r.column("out.csv", "reply")[1], "About a "+labelOf(ticket(2))+" ticket: "+ticket(2))
	})
}

func TestABatchIsNeverSubmittedTwice(t *testing.T) {
	for name, mute := range map[string]bool{"killed while it waits": false, "killed before it hears the id": true} {
		t.Run(name, func(t *testing.T) {
			forEachAPI(t, triage, classify, func(t *testing.T, r *rig) {
				until := make(chan struct{})
				r.server.Plan = func(int, int) modelserver.Fate { return modelserver.Fate{Until: until, Mute: mute} }
				want := r.withTickets(20)
				p := r.Start("pipeline", "run", "p.yaml")
				clitest.Eventually(t, "the batch arrives", func() bool { return len(r.server.Sizes()) > 0 })
				p.Crash()
				if status := reportOf(r.do("status").Exits(0)); status.Batches != 1 || status.Run.Held == 0 {
					t.Errorf("%d batches are open, with %s held", status.Batches, status.Run.Held)
				}

				p = r.Start("pipeline", "run", "p.yaml")
				clitest.Eventually(t, "it runs again", func() bool { return reportOf(r.do("status")).Run.Status == "running" })
				close(until)
				run := reportOf(p.Wait().Exits(0)).Run
				equal(t, "batches", r.server.Sizes(), []int{20})
				equal(t, "output", r.Read("out.csv"), want)
				equal(t, "spent and held", []money.USD{run.Spent, run.Held}, []money.USD{r.billed(), 0})
			})
		})
	}
}

func TestBatchesStayUnderTheCap(t *testing.T) {
	r := batchRig(t, "openai", "budget: 0.005\n"+triage, classify)
	want := r.withTickets(200)
	waiting := reportOf(r.do("run").Exits(4))
	if r.billed() > money.Cent/2 || len(r.server.Sizes()) < 2 || waiting.Rows.OK < 50 {
		t.Fatalf("the bill is %s for %d rows in batches of %v", r.billed(), waiting.Rows.OK, r.server.Sizes())
	}
	r.do("run", "--budget", "1").Exits(0)
	r.calls(200)
	equal(t, "output", r.Read("out.csv"), want)
}

func TestBatchesShrinkToWhatTheProviderWillQueue(t *testing.T) {
	r := batchRig(t, "openai", triage, classify)
	r.server.Plan = func(_, size int) modelserver.Fate {
		if size > 5 {
			return modelserver.Fate{Refusal: "token_limit_exceeded"}
		}
		return modelserver.Fate{}
	}
	want := r.withTickets(20)
	r.do("run").Exits(0)
	equal(t, "batches", r.server.Sizes(), []int{20, 10, 5, 5, 5, 5})
	equal(t, "output", r.Read("out.csv"), want)
}

func TestABatchRefusedAsAWholeFailsNoRow(t *testing.T) {
	r := batchRig(t, "openai", triage, classify)
	r.server.Plan = func(int, int) modelserver.Fate { return modelserver.Fate{Refusal: "model_not_found"} }
	r.withTickets(3)
	stopped := reportOf(r.do("run").Exits(3, "did not take a batch", "model_not_found"))
	if stopped.Rows.Pending != 3 || stopped.Run.Held != 0 {
		t.Errorf("rows = %+v, with %s held", stopped.Rows, stopped.Run.Held)
	}
}

func TestPastItsDeadlineABatchIsCancelledAndTheRestGoesLive(t *testing.T) {
	forEachAPI(t, "deadline: 100h\n"+triage, classify, func(t *testing.T, r *rig) {
		r.server.Plan = func(int, int) modelserver.Fate { return modelserver.Fate{Until: make(chan struct{}), Done: 6} }
		want := r.withTickets(10)
		p := r.Start("pipeline", "run", "p.yaml")
		clitest.Eventually(t, "the batch's id is stored", func() bool {
			return len(r.server.Sizes()) > 0 && reportOf(r.do("status")).Batches == 1
		})
		p.Crash()
		r.edit("p.yaml", "100h", "1m")
		run := reportOf(r.do("run").Exits(0, "live calls")).Run
		r.calls(10)
		equal(t, "output", r.Read("out.csv"), want)
		equal(t, "spent and held", []money.USD{run.Spent, run.Held}, []money.USD{6*callCost/2 + 4*callCost, 0})
	})
}

func TestBatchesKeepToTheirLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves over 100 MiB")
	}
	const plain = "input: in.csv\nkey: id\noutput: out.csv\nmodels: [small]\nbudget: none\nsteps:\n  - {id: s, prompt: '${text}', max_tokens: 5}\n"
	t.Run("requests", func(t *testing.T) {
		r := batchRig(t, "anthropic", plain, classify)
		r.withTickets(10_001)
		equal(t, "ok rows", reportOf(r.do("run").Exits(0)).Rows.OK, 10_001)
		equal(t, "batches", r.server.Sizes(), []int{10_000, 1})
	})
	t.Run("bytes", func(t *testing.T) {
		r, text := batchRig(t, "openai", plain, classify), strings.Repeat("x", 11<<20)
		r.Write("in.csv", "id,text\n1,a"+text+"\n2,b"+text+"\n3,c"+text+"\n")
		equal(t, "ok rows", reportOf(r.do("run").Exits(0)).Rows.OK, 3)
		equal(t, "batches", r.server.Sizes(), []int{2, 1})
	})
	t.Run("a result", func(t *testing.T) {
		var answered atomic.Bool
		r := batchRig(t, "openai", plain, func(req request) reply {
			if req.Prompt == ticket(1) && !answered.Swap(true) {
				return reply{Text: strings.Repeat("x", 64<<20)}
			}
			return classify(req)
		})
		r.withTickets(3)
		run := reportOf(r.do("run").Exits(0))
		equal(t, "ok rows", run.Rows.OK, 3)
		equal(t, "batches", r.server.Sizes(), []int{3, 1})
		equal(t, "its cost is held", run.Run.Held > 0, true)
	})
}
