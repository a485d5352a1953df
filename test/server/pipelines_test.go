package server

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// withPipeline returns a machine with p.yaml, which is rest and so many rows.
func (m *team) withPipeline(rows int, rest string) *clitest.Project {
	p := m.machine()
	p.Write("in.csv", numberedRows(rows))
	p.Write("p.yaml", "input: in.csv\nkey: id\noutput: out.csv\nmodels: m\n"+rest)
	return p
}

func (m *team) awaitReason(run, want string) {
	m.Helper()
	clitest.Eventually(m.T, "the run's reason has "+want, func() bool { return strings.Contains(m.show(run).Reason, want) })
}

func (m *team) awaitEmptyQueue() {
	m.Helper()
	clitest.Eventually(m.T, "no run or chunk is due", func() bool {
		var due int
		ok(m.T, pgtest.Exec(m.Context(), m.store, "SELECT count(*) FROM llm_kit.orders WHERE sent > done", &due))
		return due == 0
	})
}

func TestSubmittedBatchOutlivesItsWorker(t *testing.T) {
	onBothStores(t, func(m *team) {
		const rows = 300
		until := make(chan struct{})
		batches := &modelserver.Batches{Handler: m.model.Handler, Plan: func(int, int) modelserver.Fate { return modelserver.Fate{Until: until} }}
		provider := httptest.NewServer(batches)
		m.Cleanup(provider.Close)
		m.models = []string{"m: {kind: openai, base_url: " + provider.URL + "/v1, model: m, key_env: M_KEY, price: {input: 1, output: 10}}"}
		hire := func() *node { return serve(m.T, m.machine("M_KEY=dummy"), "--parts", "workers") }

		run := submit(m.withPipeline(rows, "batch: true\nsteps: [{id: echo, prompt: '${text}', max_tokens: 100}]"), "pipeline", "run", "p.yaml")
		first := hire()
		clitest.Eventually(m.T, "the batch arrives", func() bool { return len(batches.Sizes()) > 0 })
		ok(m.T, first.Process.Kill())
		close(until)
		hire()
		s := m.await(run, "completed")
		if m.checkOutput(run, rows); fmt.Sprint(batches.Sizes()) != fmt.Sprint([]int{rows}) || m.model.Count() != rows {
			m.Errorf("batches of %v and %d calls, want one batch of all rows", batches.Sizes(), m.model.Count())
		}
		if s.Held != 0 || fmt.Sprintf("%.6f", s.Spent) != fmt.Sprintf("%.6f", rows*callCost/2) {
			m.Errorf("the run cost %+v, want half the live price", s)
		}
	})
}

func TestCommandValidatorRunsOnlyWhereItsScriptIsTheSame(t *testing.T) {
	onBothStores(t, func(m *team) {
		const script = `case $LLM_KIT_STORE in postgres:*) exit 1; esac; ! grep -q 're: row 1"'`
		p := m.withPipeline(3, "steps: [{id: echo, prompt: '${text}', max_tokens: 10, max_attempts: 1, validate: [{command: [sh, check.sh]}]}]")
		p.Write("check.sh", script)
		run := submit(p, "pipeline", "run", "p.yaml")
		ok(m.T, os.Remove(p.Path("in.csv")))

		p.Write("check.sh", "true")
		lax := serve(m.T, m.machine("LLM_KIT_NODE=lax"), "--parts", "workers")
		m.awaitReason(run, "differ here")
		lax.stop()
		if s := m.show(run); s.Status != "pending" || m.model.Count() != 0 {
			m.Fatalf("the run is %+v after %d calls, on a worker with another script", s, m.model.Count())
		}

		p.Write("check.sh", script)
		m.worker()
		m.await(run, "completed")
		m.machine().Run("runs", "fetch", run, "out.csv").Exits(1, "2 ok, 1 failed")
	})
}

func TestToolsRunOnAWorkerAndTheirSecretsStayOutOfTheStore(t *testing.T) {
	t.Parallel()
	node := testenv.Program(t, "LLM_KIT_TEST_NODE", "Node.js")
	everything := testenv.Program(t, "LLM_KIT_TEST_MCP_EVERYTHING", "server-everything")
	m := newTeam(t, database(t))
	model := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		if len(r.Results) == 0 {
			return modelserver.CallTool(r.Tools[0], map[string]string{"message": r.Prompt})
		}
		return modelserver.Reply{Text: strings.Replace(r.Results[0].Text, "Echo", "re", 1)}
	})
	m.models = []string{clitest.Local("m", model.URL)}
	const secret = "hunter2-of-the-crm"
	run := submit(m.withPipeline(3, `mcp_servers:
  demo: {command: `+node+`, args: [`+everything+`], env: {TOKEN: `+secret+`}, allow_host_execution: true, allowed_tools: [echo]}
steps: [{id: echo, prompt: '${text}', tools: [demo]}]`), "pipeline", "run", "p.yaml")
	m.worker()
	m.await(run, "completed")
	m.checkOutput(run, 3)
	var leaks int
	ok(t, pgtest.Exec(t.Context(), m.store, `SELECT count(*) FROM (SELECT body FROM llm_kit.kept UNION ALL SELECT definition FROM llm_kit.runs
		UNION ALL SELECT body FROM llm_kit.records) stored WHERE position('`+secret+`' IN body) > 0`, &leaks))
	if leaks > 0 {
		t.Errorf("%d stored values hold a server's environment", leaks)
	}
}

func TestPipelineOnACodingCLIWaitsForAWorkerThatHasIt(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	run := m.submitRows(3, "--model", "claude/sonnet", "--budget", "none")
	unable := m.worker()
	if m.awaitReason(run, "claude"); m.show(run).Status != "pending" {
		t.Errorf("the run is %+v, want it left for another worker", m.show(run))
	}
	unable.stop()
	m.machine().Run("runs", "cancel", run).Exits(0)
	m.worker()
	m.awaitEmptyQueue()
}

func TestOverrunInOneChunkStopsThoseBehindIt(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	m.model.Script = func(r modelserver.Request) modelserver.Reply {
		return modelserver.Reply{Text: "re: " + r.Prompt, Usage: &modelserver.Usage{Input: 100, Output: 100}}
	}
	run := m.submitRows(3000)
	m.worker()
	// The two chunks that run at once have 31 rows under way each.
	if s := m.await(run, "waiting"); !strings.Contains(s.Reason, "above its reservation") || m.model.Count() > 2*31 {
		t.Errorf("the run is %+v after %d calls that were each billed too much", s, m.model.Count())
	}
	t.Logf("%d calls", m.model.Count())
}
