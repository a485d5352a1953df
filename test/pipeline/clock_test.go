package pipeline

import (
	"fmt"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestALostBatchIsFoundThoughTheClockIsWrong(t *testing.T) {
	for _, kind := range []string{"openai", "anthropic"} {
		for _, skew := range []time.Duration{-48 * time.Hour, 48 * time.Hour} {
			t.Run(fmt.Sprint(kind, " ", skew), func(t *testing.T) {
				r := batchRig(t, kind, triage, classify)
				// Ours is the first, and the second is a later one of another pipeline's.
				r.server.Plan = func(number, _ int) modelserver.Fate { return modelserver.Fate{Mute: number == 1, Skew: skew} }
				want := r.withTickets(3)
				p := r.Start("pipeline", "run", "p.yaml")
				clitest.Eventually(t, "the batch arrives", func() bool { return len(r.server.Sizes()) > 0 })
				p.Crash()
				r.Write("other.csv", "text\nanother\n")
				r.Write("other.yaml", "batch: true\ninput: other.csv\noutput: other-out.csv\nmodels: [small]\nsteps:"+triageStep)
				r.Run("pipeline", "run", "other.yaml").Exits(0)

				r.do("run").Exits(0)
				equal(t, "batches", r.server.Sizes(), []int{3, 1})
				equal(t, "output", r.Read("out.csv"), want)
			})
		}
	}
}
