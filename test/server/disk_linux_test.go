package server

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestWorkPausesWhileTheDatabasesDiskIsFull(t *testing.T) {
	t.Parallel()
	const rows = 600
	server, err := pgtest.StartSmall(t.Context(), testenv.Docker(t, pgtest.Image))
	ok(t, err)
	t.Cleanup(func() { ok(t, server.Stop()) })
	url, err := server.Database(t.Context())
	ok(t, err)

	// One pipeline runs on a laptop and one on a worker. Their models differ, so they share no answer.
	laptop, team := newTeam(t, url), newTeam(t, url)
	laptop.model.allow(20)
	team.model.allow(20)
	run, worker := team.submitRows(rows), team.worker()
	p := laptop.withPipeline(rows, "steps: [{id: echo, prompt: '${text}', max_tokens: 10}]")
	said, err := os.Create(p.Path("said"))
	ok(t, err)
	defer said.Close()
	cmd := p.Command("pipeline", "run", "p.yaml")
	cmd.Stderr = said
	ok(t, cmd.Start())
	clitest.Eventually(t, "both have calls in flight", func() bool { return laptop.model.holding() > 0 && team.model.holding() > 0 })

	free, err := server.Fill(t.Context())
	ok(t, err)
	laptop.model.allow(math.MaxInt)
	team.model.allow(math.MaxInt)
	clitest.Eventually(t, "the command says why it waits", func() bool { return strings.Contains(p.Read("said"), "disk is full") })
	if !strings.Contains(p.Read("said"), "Waiting for the store") {
		t.Fatalf("the command did not wait:\n%s", p.Read("said"))
	}
	worker.awaitLine("waiting for the store")
	clitest.Eventually(t, "the database itself stops", func() bool { return server.TurnLog(t.Context()) != nil })
	ok(t, free())

	if err := cmd.Wait(); err != nil || strings.Count(p.Read("out.csv"), ",ok,") != rows || laptop.model.Count() != rows {
		t.Errorf("the command ended with %v after %d calls for %d rows:\n%s", err, laptop.model.Count(), rows, p.Read("said"))
	}
	s := team.await(run, "completed")
	team.checkOutput(run, rows)
	t.Logf("the worker made %d calls for %d rows, and the command said:\n%s", team.model.Count(), rows, p.Read("said"))
	if math.Abs(s.Spent-rows*callCost) > 1e-9 {
		t.Errorf("the worker spent $%f, want each row charged once", s.Spent)
	}
}
