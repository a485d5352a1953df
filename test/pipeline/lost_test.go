package pipeline

import (
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func TestACallThatIsLostAgainAndAgainFailsItsRow(t *testing.T) {
	var asked atomic.Int64
	over := make(chan struct{})
	defer close(over)
	r := newRig(t, "concurrency: 1\n"+triage, func(req request) reply {
		if ticketIn(req) == ticket(1) && asked.Add(1) <= durable.MaxLost+1 {
			<-over
		}
		return classify(req)
	})
	want := r.withTickets(1)
	// The first crash is what makes the row's calls worth counting.
	for crashes := range int64(durable.MaxLost + 1) {
		p := r.Start("pipeline", "run", "p.yaml")
		clitest.Eventually(t, "the call arrives", func() bool { return asked.Load() > crashes })
		p.Crash()
	}
	r.do("run").Exits(1, durable.ErrLost.Error())
	equal(t, "calls", asked.Load(), durable.MaxLost+1)

	r.do("retry").Exits(0)
	equal(t, "output", r.Read("out.csv"), want)
}
