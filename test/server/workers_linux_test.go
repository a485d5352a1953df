package server

import (
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestServerStartsWithNoSetUp(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	n := serve(t, p)
	for path, want := range map[string]string{"/healthz": "ok", "/readyz": "ok", "/metrics": "go_goroutines"} {
		if status, body := n.get(path); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s = %d %.200q", path, status, body)
		}
	}
	n.stop()
	p.Run("runs").Exits(0)

	cmd := exec.CommandContext(t.Context(), testenv.Binary(t, "llm-kit-server"), "--parts", "workrs")
	cmd.Dir, cmd.Env = p.Dir, p.Env
	p.Launch(cmd).Wait().Exits(2, `"workers"`)
}

func TestServerMountsTheFrontDoor(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	m.models = []string{"m: {base_url: " + m.model.URL + "/v1, model: m, price: {input: 1, output: 10}, routing: {group: writer}}"}
	var doors []string
	key := strings.TrimSpace(m.machine().Run("frontdoor", "keys", "create", "app", "--total-cap", "0.002").Exits(0).Stdout)
	for range 2 {
		doors = append(doors, m.door())
	}
	for i := range 40 {
		if ask(t.Context(), doors[i%2], key) == 0 {
			t.Fatal("a door gave no answer")
		}
	}
	if n := m.model.Count(); n == 0 || n > 10 {
		t.Errorf("two doors let %d requests through for a key whose cap pays for 10", n)
	}
}

func TestSIGTERMHandsOverAndRepeatsNothing(t *testing.T) {
	onBothStores(t, func(m *team) {
		const rows = 600
		m.model.allow(100)
		run, first := m.submitRows(rows), m.worker()
		clitest.Eventually(m.T, "calls are in flight", func() bool { return m.model.holding() == 16 })
		ok(m.T, first.Process.Signal(syscall.SIGTERM))
		first.awaitLine("handing over")
		m.model.allow(math.MaxInt)
		ok(m.T, first.Wait())
		if s := m.show(run); s.Status != "pending" {
			m.Fatalf("the run was left as %+v", s)
		}
		second := m.worker()
		s := m.await(run, "completed")
		if m.checkOutput(run, rows); m.model.Count() != rows || s.Held != 0 {
			m.Errorf("%d calls for %d rows, and $%f held", m.model.Count(), rows, s.Held)
		}
		if _, metrics := second.get("/metrics"); !strings.Contains(metrics, `llm_kit_worker_turns_total{kind="pipeline",outcome="completed"} 1`) {
			m.Errorf("the metrics lack the run:\n%s", metrics)
		}
	})
}

func TestCancelStopsEveryWorker(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	m.model.allow(0)
	run := m.submitRows(2000)
	m.worker()
	m.worker()
	clitest.Eventually(t, "both workers have calls in flight", func() bool { return m.model.holding() == 2*16 })
	m.machine().Run("runs", "cancel", run).Exits(0)
	m.awaitEmptyQueue()
	// A worker's two chunks notice up to a tenth of a second apart, so the later
	// can use the slots that the earlier frees. No queued chunk may call at all.
	if m.await(run, "completed"); m.model.Count() > 2*2*16 {
		t.Errorf("%d calls were made, want at most 16 for each of the 4 running chunks", m.model.Count())
	}
	m.machine().Run("runs", "fetch", run, "out.csv").Exits(4, "2000 pending")
}

func TestRateLimitHoldsAcrossWorkers(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	m.models = []string{"m: {base_url: " + m.model.URL + "/v1, model: m, price: {input: 1, output: 10}, rate_limit: {requests_per_minute: 40}}"}
	workers, began := []*node{m.worker(), m.worker()}, time.Now()
	m.submitRows(1000)
	clitest.Eventually(t, "both workers have chunks, and the limit is reached", func() bool {
		return m.model.Count() >= 40 && len(workers[0].turns()) >= 2 && len(workers[1].turns()) >= 2
	})
	time.Sleep(time.Second)
	if n := m.model.Count(); n > 40*(1+int(time.Since(began).Minutes())) {
		t.Errorf("%d calls were made under a limit of 40 a minute", n)
	}
}

func TestDecisionWakesARun(t *testing.T) {
	onBothStores(t, func(m *team) {
		p := m.machine()
		p.Write("check.sh", `test -z "$LLM_KIT_STORE" || case $LLM_KIT_STORE in postgres:*) exit 1; esac
test -z "$JOB_KIT_INTERRUPT_ID" || exit 0
echo '{"schema": "job-kit.interrupt-request/v1", "kind": "approval", "request_schema": {"type": "object"}, "payload": {}}' >"$JOB_KIT_INTERRUPT_REQUEST"`)
		p.Write("jobs.yaml", "jobs: [{id: a, prompt: hi, models: [m], options: {max_tokens: 10}, contract: {command: [sh, check.sh]}}]")
		run := submit(p, "jobs", "run", "jobs.yaml")
		m.worker()
		m.await(run, "waiting")
		var status struct{ Interrupts []struct{ ID string } }
		m.machine().Run("jobs", "status", run).JSON(&status)
		m.machine().Run("jobs", "resolve", run, status.Interrupts[0].ID, "--input", "{}").Exits(0)
		clitest.Eventually(m.T, "the run is woken", func() bool { return m.show(run).Status != "waiting" })
		m.await(run, "completed")
		if out := m.machine().Run("jobs", "status", run).Stdout; !strings.Contains(out, `"state": "accepted"`) && !strings.Contains(out, `"state":"accepted"`) {
			m.Errorf("the job was not accepted:\n%s", out)
		}
	})
}

func TestPlacedRunGoesOnlyToAnAbleWorker(t *testing.T) {
	onBothStores(t, func(m *team) {
		p := m.machine()
		p.Write("repo/a.txt", "a")
		p.CommitAll("repo")
		p.Write("jobs.yaml", `jobs: [{id: a, prompt: hi, models: [m], options: {max_tokens: 10}, directory: repo,
  workspace: {isolate: true}, contract: {command: [test, -f, a.txt]}}]`)
		p.Write("cli.yaml", "{budget: none, jobs: [{id: a, prompt: hi, models: [claude/sonnet], schema: {type: object}}]}")
		needsCLI, needsRepo := submit(p, "jobs", "run", "cli.yaml"), submit(p, "jobs", "run", "jobs.yaml")

		move := func(from, to string) { ok(m.T, syscall.Rename(p.Path(from), p.Path(to))) }
		move("repo", "away")
		unable := serve(m.T, m.machine("LLM_KIT_NODE=unable"), "--parts", "workers")
		clitest.Eventually(m.T, "the worker passes over both runs", func() bool {
			left := map[string]bool{}
			for _, line := range unable.lines() {
				left[line.Run] = line.Msg == "run left to other workers"
			}
			return left[needsCLI] && left[needsRepo]
		})
		ok(m.T, unable.Process.Kill())
		move("away", "repo")

		able := m.machine("LLM_KIT_NODE=able")
		able.Env = append(able.Env, "XDG_DATA_HOME="+able.Path("data"))
		serve(m.T, able, "--parts", "workers")
		m.await(needsRepo, "completed")
		if out := m.machine().Run("jobs", "status", needsRepo).Stdout; !strings.Contains(out, able.Path("data")) || m.model.Count() != 1 {
			m.Errorf("the worktree is not the worker's:\n%s", out)
		}
		if s := m.show(needsCLI); s.Status != "pending" {
			m.Errorf("a run that needs a coding CLI is %+v, with none installed", s)
		}
	})
}

func TestWorkerParksARunThatFails(t *testing.T) {
	onBothStores(t, func(m *team) {
		usual := m.models
		m.models = []string{"m: {base_url: " + m.model.URL + "/v1, model: m, key_env: M_KEY, price: {input: 1, output: 10}}"}
		run, keyless := m.submitRows(3), m.worker()
		if s := m.await(run, "waiting"); !strings.Contains(s.Reason, "M_KEY") {
			m.Errorf("the run waits because %q, want the missing key named", s.Reason)
		}
		keyless.stop()
		m.models = usual
		m.worker()
		m.machine().Run("runs", "submit", run).Exits(0)
		m.await(run, "completed")
		m.checkOutput(run, 3)
	})
}

func TestRunIsParkedOnceTenWorkersHaveDiedOnIt(t *testing.T) {
	t.Parallel()
	// On SQLite a dead owner is seen at once, so all ten deaths are quick.
	m := newTeam(t, filepath.Join(t.TempDir(), "store.db"))
	m.model.allow(0)
	run := m.submitRows(1)
	for deaths := range worker.MaxLost {
		doomed := m.worker()
		clitest.Eventually(t, "a worker makes the call", func() bool { return m.model.Count() > deaths })
		ok(t, doomed.Process.Kill())
		_ = doomed.Wait() // It was killed.
	}
	m.checkParked(run, worker.MaxLost)
}

func TestDeathsAreCountedOnPostgres(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	m.model.allow(0)
	p := m.machine()
	p.Write("jobs.yaml", "jobs: [{id: a, prompt: hi, models: [m], options: {max_tokens: 10}, schema: {type: object}}]")
	run := submit(p, "jobs", "run", "jobs.yaml")
	// Each death takes a lease to be seen, so only the last is real.
	ok(t, pgtest.Exec(t.Context(), m.store, fmt.Sprint("UPDATE llm_kit.orders SET turns = ", worker.MaxLost-1)))
	doomed := m.worker()
	clitest.Eventually(t, "a worker makes the call", func() bool { return m.model.Count() > 0 })
	ok(t, doomed.Process.Kill())
	m.checkParked(run, 1)
}

// checkParked has a new worker park the run with no further call, and go on with it when asked.
func (m *team) checkParked(run string, calls int) {
	m.Helper()
	m.worker()
	if s := m.await(run, "waiting"); !strings.Contains(s.Reason, "10 workers in a row died") || m.model.Count() != calls || s.Held == 0 {
		m.Fatalf("the run is %+v after %d calls, want it parked after %d, which are held", s, m.model.Count(), calls)
	}
	m.model.allow(math.MaxInt)
	m.machine().Run("runs", "submit", run).Exits(0)
	m.await(run, "completed")
}

func TestSubmitRefusesFlagsAboutThisMachine(t *testing.T) {
	t.Parallel()
	newTeam(t, "store.db").machine().Run("pipeline", "run", "p.yaml", "--submit", "--overwrite").Exits(2, "overwrite")
}

func TestPasswordIsInNoOutput(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	p := m.machine("LLM_KIT_STORE=")
	p.Write("jobs.yaml", "jobs: [{id: a, prompt: hi, models: [m], options: {max_tokens: 10}, schema: {type: object}}]")
	const secret = pgtest.Password
	for url, code := range map[string]int{
		m.store: 0,
		strings.Replace(m.store, ":"+secret, "", 1) + "&password=" + secret: 0,
		strings.Replace(m.store, secret, secret+"x", 1):                     3,
		strings.Replace(m.store, secret, "1/"+secret, 1):                    3,
		strings.Replace(m.store, secret, "1?"+secret, 1):                    3,
		strings.Replace(m.store, secret, secret+"%zz", 1):                   3,
		strings.Replace(m.store, "disable", "bad", 1):                       3,
		strings.Replace(m.store, "postgres://", "mysql://", 1):              3,
	} {
		results := []clitest.Result{
			p.Run("jobs", "run", "jobs.yaml", "--again", "--submit", "--store", url).Exits(code), p.Run("runs", "--store", url).Exits(code),
		}
		if code == 0 {
			results = append(results, p.Run("jobs", "run", "jobs.yaml", "--again", "--budget", "0", "--store", url).Exits(4),
				p.Run("jobs", "run", "jobs.yaml", "--detach", "--store", url).Exits(3, "LLM_KIT_STORE"))
		}
		for _, r := range results {
			if strings.Contains(r.Stdout+r.Stderr, secret) {
				t.Errorf("%q shows the password:\n%s%s", r.Args, r.Stdout, r.Stderr)
			}
		}
	}
}
