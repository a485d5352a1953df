package server

import (
	"math"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// asking is the steps of a pipeline. The rule makes each answer two notes.
func asking(word string) string {
	return "steps: [{id: echo, prompt: '" + word + " ${text}', max_tokens: 10, validate: [{contains: row}]}]"
}

// pays runs a pipeline, checks how many calls that takes, and returns the run's id.
func (m *team) pays(p *clitest.Project, calls int, args ...string) string {
	m.Helper()
	before := m.model.Count()
	p.Run(append([]string{"pipeline"}, args...)...).Exits(0)
	if made := m.model.Count() - before; made != calls {
		m.Errorf("%q made %d calls, want %d", args, made, calls)
	}
	return m.newestRun()
}

func (m *team) newestRun() string {
	var list struct{ Runs []struct{ ID string } }
	m.machine().Run("runs").Exits(0).JSON(&list)
	return list.Runs[0].ID
}

// forgets checks how many answers a command of runs deletes.
func (m *team) forgets(want int, args ...string) {
	m.Helper()
	var report struct{ Answers int }
	result := m.machine().Run(append([]string{"runs"}, args...)...).Exits(0)
	if result.JSON(&report); report.Answers != want || strings.Contains(result.Stderr, "pays again") != (want > 0) {
		m.Errorf("%q deleted %d answers, want %d, and said %q", args, report.Answers, want, result.Stderr)
	}
}

func TestPruningAnswersKeepsThoseOfRemainingRuns(t *testing.T) {
	onBothStores(t, func(m *team) {
		const rows = 20
		p := m.withPipeline(rows, asking("old"))
		old, file := m.pays(p, rows, "run", "p.yaml"), p.Read("p.yaml")
		p.Write("p.yaml", strings.Replace(file, "old", "new", 1))
		m.pays(p, rows, "run", "p.yaml")
		// Another pipeline has a few of the old answers, a third has had a trial, and a fourth ran on a worker.
		sharer, tried := m.withPipeline(5, asking("old")), m.withPipeline(rows, asking("trial"))
		m.pays(sharer, 0, "run", "p.yaml")
		m.pays(tried, 3, "plan", "p.yaml", "--sample", "3")
		sent, worker := m.withPipeline(rows, asking("sent")), m.worker()
		m.await(submit(sent, "pipeline", "run", "p.yaml"), "completed")
		worker.stop()
		spend := m.machine().Run("usage").Exits(0).Stdout

		m.forgets(0, "prune", "--older-than", "1d", "--answers")
		m.forgets(2*(rows-5), "delete", old, "--answers", "--dry-run")
		m.forgets(0, "delete", old)
		m.forgets(2*(rows-5), "prune", "--older-than", "1d", "--answers")
		if now := m.machine().Run("usage").Exits(0).Stdout; now != spend {
			m.Errorf("spend went from %s to %s", spend, now)
		}
		for _, kept := range []*clitest.Project{p, sharer, sent} {
			m.pays(kept, 0, "run", "p.yaml")
		}
		m.pays(tried, rows-3, "run", "p.yaml")
		p.Write("p.yaml", file)
		m.pays(p, rows-5, "run", "p.yaml")

		// With every run gone the answers stay by default, and a person's edit stays in any case.
		p.Write("out.csv", strings.Replace(p.Read("out.csv"), "re: old row 7", "my own", 1))
		m.forgets(0, "prune", "--older-than", "1ms")
		m.pays(p, 0, "run", "p.yaml")
		m.forgets(2*4*rows, "prune", "--older-than", "1ms", "--answers")
		if m.pays(p, rows-1, "run", "p.yaml"); !strings.Contains(p.Read("out.csv"), "my own") {
			m.Error("the edit was lost")
		}
	})
}

func TestPruningAnswersKeepsThoseOfARunThatWasCutShort(t *testing.T) {
	onBothStores(t, func(m *team) {
		p := m.withPipeline(20, "concurrency: 1\nsteps: [{id: echo, prompt: '${text}', max_tokens: 10}]")
		// Its first pass ends at the cap and lists its answers. The second adds to them, and dies.
		p.Run("pipeline", "run", "p.yaml", "--budget", "0.001").Exits(4)
		m.model.allow(8)
		running := p.Start("pipeline", "run", "p.yaml", "--budget", "1")
		clitest.Eventually(m.T, "a call is in flight", func() bool { return m.model.holding() > 0 })
		running.Crash()
		m.model.allow(math.MaxInt)

		run, prune := m.newestRun(), []string{"runs", "prune", "--older-than", "1d", "--answers"}
		p.Run(prune...).Exits(1, run+" is unfinished")
		clitest.Eventually(m.T, "it is cancelled", func() bool { return p.Run("runs", "cancel", run).Code == 0 })
		var before, after struct{ Rows struct{ OK int } }
		p.Run("pipeline", "status", "p.yaml").JSON(&before)
		p.Run(prune...).Exits(1, run+" left no list")
		if p.Run("pipeline", "status", "p.yaml").JSON(&after); after != before || before.Rows.OK < 8 {
			m.Errorf("the rows went from %+v to %+v", before, after)
		}
		m.pays(p, 20-before.Rows.OK, "run", "p.yaml")
		m.forgets(0, prune[1:]...)
	})
}
