package server

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// rowsVar sets the size of TestRowsSurviveFaults. Setting it also says that the
// machine is idle, so that the time of a take-over can be held to its limit.
const rowsVar = "LLM_KIT_TEST_ROWS"

// noteRewrites has the database itself note each answer that is written twice.
// An answer's key is a digest of 16 bytes.
const noteRewrites = `CREATE TABLE llm_kit.rewrites (key bytea);
CREATE FUNCTION llm_kit.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO llm_kit.rewrites VALUES (new.key); RETURN new; END';
CREATE TRIGGER note AFTER UPDATE ON llm_kit.kept FOR EACH ROW WHEN (length(new.key) = 16) EXECUTE FUNCTION llm_kit.note()`

// trial is one run on three workers, which meets each fault with calls in flight.
type trial struct {
	*team
	database *pgtest.Server
	relay    *relay
	workers  []*node
	run      string
	// stretch is how many rows are answered between two faults.
	stretch int
}

func TestRowsSurviveFaults(t *testing.T) {
	t.Parallel()
	rows, err := strconv.Atoi(cmp.Or(os.Getenv(rowsVar), "8000"))
	if err != nil || rows < 8000 {
		t.Fatalf("%s must be 8000 or more", rowsVar)
	}
	server, err := pgtest.Start(t.Context(), testenv.Docker(t, pgtest.Image))
	ok(t, err)
	t.Cleanup(func() { ok(t, server.Stop()) })
	url, err := server.Database(t.Context())
	ok(t, err)
	r := &trial{team: newTeam(t, url), database: server, relay: newRelay(t, server.Addr), stretch: rows / 7}

	limit := math.Floor(0.9*float64(rows)*callCost*100) / 100
	r.model.allow(r.stretch)
	r.run = r.submitRows(rows, "--budget", fmt.Sprint(limit))
	ok(t, pgtest.Exec(t.Context(), url, noteRewrites))
	for range 3 {
		r.hire()
	}
	r.killTheLeader()
	r.stallAWorker()
	repeated := r.repeats()
	r.crashTheDatabase()
	r.cutConnections()
	if now := r.repeats(); now != repeated {
		t.Errorf("an outage and cut connections made %d calls happen again", now-repeated)
	}

	r.model.allow(math.MaxInt)
	s := r.await(r.run, "waiting")
	billed := float64(r.model.Count()) * callCost
	t.Logf("at the cap of $%.2f: $%.4f billed, $%.4f spent, $%.4f held", limit, billed, s.Spent, s.Held)
	if !strings.Contains(s.Reason, "budget") || billed > s.Spent+s.Held+1e-9 || s.Spent+s.Held > limit || s.Spent+s.Held < limit-0.01 {
		t.Errorf("the run is %+v after a bill of $%f, under a cap of $%f", s, billed, limit)
	}
	r.machine().Run("runs", "submit", r.run, "--budget", fmt.Sprint(2*limit)).Exits(0)
	s = r.await(r.run, "completed")
	r.checkOutput(r.run, rows)
	answers, rewrites := r.count("llm_kit.kept WHERE length(key) = 16"), r.count("llm_kit.rewrites")
	t.Logf("%d rows: %d answers stored, %d written twice, %d calls", rows, answers, rewrites, r.model.Count())
	if answers != rows || rewrites != 0 || math.Abs(s.Spent-float64(rows)*callCost) > 1e-9 {
		t.Errorf("$%f was spent, want each row stored and charged once", s.Spent)
	}
}

func (r *trial) hire() {
	p := r.machine("LLM_KIT_STORE=" + strings.Replace(r.store, r.database.Addr, r.relay.Addr().String(), 1))
	r.workers = append(r.workers, serve(r.T, p, "--parts", "workers"))
}

func (r *trial) count(from string) (n int) {
	ok(r.T, pgtest.Exec(r.Context(), r.store, "SELECT count(*) FROM "+from, &n))
	return n
}

// repeats waits until every answer is stored and every worker is held up by the
// model, and returns how many calls came to nothing.
func (r *trial) repeats() int {
	var last [3]int
	still := 0
	clitest.Eventually(r.T, "all calls are held", func() bool {
		time.Sleep(300 * time.Millisecond)
		before := last
		last = [3]int{r.model.Count(), r.count("llm_kit.kept WHERE length(key) = 16"), r.model.holding()}
		if still++; last != before {
			still = 0
		}
		// A new leader sends no chunk until the old one's are back, so a worker may have none.
		return still >= 1 && last[2] == 3*16 || still >= 10 && last[2] > 0
	})
	return last[0] - last[1] - last[2]
}

// victim returns a worker that has a run of this kind, once calls are in flight on all.
func (r *trial) victim(kind string) *node {
	r.repeats()
	return r.workers[slices.IndexFunc(r.workers, func(n *node) bool { return slices.Contains(slices.Collect(maps.Values(n.turns())), kind) })]
}

// awaitTakeOver returns once other workers have all the runs of one that is silent.
func (r *trial) awaitTakeOver(silent *node) {
	runs, since := silent.turns(), time.Now()
	ids := "'" + strings.Join(slices.Collect(maps.Keys(runs)), "', '") + "'"
	// The model stays silent too until the leases are out, so that rows are left for the other faults.
	time.Sleep(postgres.LeaseTime + 500*time.Millisecond)
	r.model.allow(r.stretch)
	clitest.Eventually(r.T, "other workers take over", func() bool {
		for _, n := range r.workers {
			for _, line := range n.lines() {
				if n != silent && line.Msg == "turn began" {
					delete(runs, line.Run)
				}
			}
		}
		// Each has had an owner after the silent one, which came after its creator.
		return len(runs) == 0 && r.count("llm_kit.runs WHERE NOT llm_kit.begun(epoch - 1) AND id IN ("+ids+")") == 0
	})
	took := time.Since(since)
	if r.Logf("its work was resumed after %.1f s", took.Seconds()); os.Getenv(rowsVar) != "" && took > 15*time.Second {
		r.Error("that is over 15 s")
	}
}

func (r *trial) killTheLeader() {
	leader := r.victim("pipeline")
	r.Log("kill -9 of the worker that leads the run")
	ok(r.T, leader.Process.Kill())
	r.awaitTakeOver(leader)
	r.workers = slices.DeleteFunc(r.workers, func(n *node) bool { return n == leader })
	r.hire()
}

func (r *trial) stallAWorker() {
	stalled := r.victim("pipeline-chunk")
	r.Log("SIGSTOP of a worker, past its leases")
	ok(r.T, stalled.Process.Signal(syscall.SIGSTOP))
	r.awaitTakeOver(stalled)
	// The answers to its calls are waiting for it, and it will try to record them.
	ok(r.T, stalled.Process.Signal(syscall.SIGCONT))
	stalled.awaitLine("fenced")
}

func (r *trial) crashTheDatabase() {
	r.Log("a crash of PostgreSQL, for longer than a lease")
	ok(r.T, r.database.Crash(r.Context(), func() {
		lapsed := time.After(postgres.LeaseTime + time.Second)
		clitest.Eventually(r.T, "a worker is not ready", func() bool {
			status, _ := r.workers[0].get("/readyz")
			return status == http.StatusServiceUnavailable
		})
		if status, _ := r.workers[0].get("/healthz"); status != http.StatusOK {
			r.Errorf("/healthz = %d during an outage, which would have the worker restarted", status)
		}
		r.model.allow(r.stretch) // These answers come while they cannot be recorded.
		<-lapsed
	}))
	r.repeats()
}

func (r *trial) cutConnections() {
	r.Log("connections cut between a commit and its answer")
	r.relay.cuts.Store(10)
	r.model.allow(r.stretch)
	clitest.Eventually(r.T, "the connections are cut", func() bool { return r.relay.cuts.Load() <= 0 })
}
