package pipeline

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func TestRowsFinishInAnyOrderAndOnlyTheFailedOneIsRedone(t *testing.T) {
	third, first := make(chan struct{}), make(chan struct{})
	r := newRig(t, triage, func(req request) reply {
		switch ticketIn(req) {
		case ticket(1):
			<-third
			defer close(first)
		case ticket(2):
			<-first
			return reply{Status: http.StatusBadRequest, Text: "not today"}
		default:
			defer close(third)
		}
		return classify(req)
	})
	want := r.withTickets(3)
	r.do("run").Exits(1, "line 3: failed", "llm-kit pipeline retry p.yaml")
	r.calls(3)
	equal(t, "status", r.column("out.csv", "_status"), []string{"ok", "failed", "ok"})
	equal(t, "error", r.column("out.csv", "_error")[1], "triage: small: bad_request (HTTP 400): not today")
	status := reportOf(r.do("status").Exits(0))
	if f := status.Failures; len(f) != 1 || f[0].Line != 3 || status.Rows.Failed != 1 {
		t.Errorf("status = %+v, want line 3 failed", status)
	}

	r.rescript(classify)
	r.do("run").Exits(0)
	equal(t, "the call", ticketIn(r.calls(1)[0]), ticket(2))
	equal(t, "output", r.Read("out.csv"), want)
}

func TestRetryTakesOnlyTheFailedRowsAndRejectedAnswersAreNotKept(t *testing.T) {
	r := newRig(t, triage, func(request) reply { return reply{Text: `{"label":"nonsense"}`} })
	r.withTickets(3)
	r.do("run", "--limit", "1").Exits(1)
	r.calls(3)
	r.rescript(classify)
	r.do("retry").Exits(0)
	equal(t, "the prompt", r.calls(1)[0].Prompt, "Ticket: "+ticket(1))
	equal(t, "status", r.column("out.csv", "_status"), []string{"ok", "pending", "pending"})
}

func TestARejectedAnswerIsRepairedByAStrongerModel(t *testing.T) {
	r := newRig(t, `
input: in.csv
output: out.csv
models: small
steps:
  - id: quote
    prompt: "Ticket: ${text}"
    escalate: large
    max_attempts: 4
    validate:
      - {max_words: 2, quoted_from: "${text}"}
      - command: [grep, -qv, 'answer":"card']
`, func(req request) reply {
		return reply{Text: []string{"my card is lost", "no such", "Card is", "card is", "is lost"}[min(req.Number-1, 4)]}
	})
	r.Write("in.csv", "text\nMy card is lost\n")
	r.do("run").Exits(0)
	calls := r.calls(3)
	equal(t, "models", []string{calls[0].Model, calls[1].Model, calls[2].Model}, []string{"small", "large", "large"})
	if p := calls[1].Prompt; !strings.Contains(p, "my card is lost\n") || !strings.Contains(p, "has 4 words, and must have at most 2") {
		t.Errorf("the second prompt lacks the answer or the reason: %s", p)
	}
	if p := calls[2].Prompt; strings.Contains(p, "4 words") || !strings.Contains(p, "word for word") {
		t.Errorf("the third prompt should have only the latest reason: %s", p)
	}
	equal(t, "answer", r.column("out.csv", "quote"), []string{"Card is"})

	// A new validator judges the stored answer first, and a call follows only if it is rejected.
	r.edit("p.yaml", "max_words: 2", "max_words: 3")
	r.do("run").Exits(0)
	r.calls(0)
	r.edit("p.yaml", "max_words: 3", "not_matches: ^C")
	r.do("run").Exits(0)
	if p := r.calls(2)[1].Prompt; !strings.Contains(p, "its check exited with 1") {
		t.Errorf("the prompt lacks the command's verdict: %s", p)
	}
	equal(t, "answer", r.column("out.csv", "quote"), []string{"is lost"})
}

func TestACommandSeesTheAnswerAndTheRowAndNoKey(t *testing.T) {
	r := newRig(t, triage+"    max_attempts: 1\n    validate: [{command: sh check.sh}]\n", classify)
	r.Registry("small: {base_url: " + r.url + "/v1, model: m, key_env: TEST_KEY, price: {input: 1, output: 1}}")
	r.Write("in.csv", "id,text\n007,$(touch x)\n")
	r.Write("check.sh", `cat; echo "key=$TEST_KEY"; exit 1`)
	r.do("run").Exits(1)
	equal(t, "error", r.column("out.csv", "_error")[0], `triage: {"answer":{"label":"bug"},"row":{"id":"007","text":"$(touch x)"}}`+"\nkey=")
	r.calls(1)

	r.edit("p.yaml", "sh check.sh", "./absent")
	r.do("run").Exits(3, "a validator of step triage could not run")
	r.calls(1)
	r.Write("absent", "#!/bin/sh\n")
	r.edit("p.yaml", "./absent", "sh absent")
	r.do("run").Exits(0)
}

func TestAFaultOfTheAccountStopsTheRunAndFailsNoRow(t *testing.T) {
	for status, exit := range map[int]int{http.StatusUnauthorized: 3, http.StatusPaymentRequired: 4} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			r := newRig(t, "concurrency: 2\n"+triage, func(request) reply { return reply{Status: status} })
			want := r.withTickets(500)
			equal(t, "pending rows", reportOf(r.do("run").Exits(exit, "llm-kit pipeline run p.yaml")).Rows.Pending, 500)
			if n := r.server.Count(); n > 2 {
				t.Errorf("%d calls were made after the first was refused", n)
			}
			r.rescript(classify)
			r.do("run").Exits(0)
			equal(t, "output", r.Read("out.csv"), want)
		})
	}
}

func TestARunInWhichEveryRowFailsStopsEarly(t *testing.T) {
	r := newRig(t, "concurrency: 1\n"+triage+"    max_attempts: 1\n", func(request) reply { return reply{Text: "no"} })
	r.withTickets(150)
	r.do("run").Exits(3, "100 rows failed one after another")
	r.calls(100)
	r.do("run").Exits(1)
	r.calls(50)
}

func TestAFallbacksAnswerLastsWhileItIsListed(t *testing.T) {
	r := newRig(t, strings.Replace(triage, "[small]", "[small, large]", 1), func(req request) reply {
		if req.Model == "small" {
			return reply{Status: http.StatusBadRequest}
		}
		return classify(req)
	})
	r.withTickets(1)
	r.do("run").Exits(0)
	r.calls(2)
	r.rescript(classify)
	r.do("run").Exits(0)
	r.calls(0)
	r.do("run", "--model", "small").Exits(0)
	r.calls(1)
}

func TestConcurrencyBacksOffUnderThrottling(t *testing.T) {
	const capacity = 4
	var inFlight, refused atomic.Int64
	r := newRig(t, "concurrency: 64\n"+triage, func(req request) reply {
		defer inFlight.Add(-1)
		if inFlight.Add(1) > capacity {
			refused.Add(1)
			return reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After-Ms": {"20"}}}
		}
		time.Sleep(10 * time.Millisecond)
		return classify(req)
	})
	want := r.withTickets(300)
	r.do("run").Exits(0)
	equal(t, "output", r.Read("out.csv"), want)
	// At a fixed 64, each answer would come with several refusals.
	if n := refused.Load(); n == 0 || n > 300 {
		t.Errorf("%d calls were refused for 300 answers", n)
	}
}

func TestOneProcessRunsAPipelineAtATime(t *testing.T) {
	release := make(chan struct{})
	finish := sync.OnceFunc(func() { close(release) })
	defer finish()
	r := newRig(t, triage, func(req request) reply {
		<-release
		return classify(req)
	})
	r.withTickets(1)
	first := r.Start("pipeline", "run", "p.yaml")
	clitest.Eventually(t, "the call arrives", func() bool { return r.server.Count() == 1 })
	r.do("run").Exits(3, "another process is running it")
	equal(t, "status", reportOf(r.do("status").Exits(0)).Run.Status, "running")
	finish()
	first.Wait().Exits(0)
	r.calls(1)
}
