package studio

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// serve starts llm-kit-server in place of Studio. Its log goes to a file, which unlike a pipe never fills.
func (r *rig) serve(args ...string) {
	log, err := os.Create(r.Path("server.log"))
	if err != nil {
		r.t.Fatal(err)
	}
	defer log.Close()
	cmd := r.Command()
	cmd.Path, cmd.Args = testenv.Binary(r.t, "llm-kit-server"), append([]string{"llm-kit-server", "--listen", "127.0.0.1:0"}, args...)
	cmd.Cancel, cmd.Stderr = func() error { return cmd.Process.Signal(os.Interrupt) }, log
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() {
		_ = cmd.Wait()
		r.t.Log(r.Read("server.log"))
	})
	var entry struct{ Address string }
	clitest.Eventually(r.t, "the server listens", func() bool {
		return slices.ContainsFunc(strings.Split(r.Read("server.log"), "\n"), func(line string) bool {
			return json.Unmarshal([]byte(line), &entry) == nil && entry.Address != ""
		})
	})
	r.home = "http://" + entry.Address + "/"
}

func TestTheServerOnSQLite(t *testing.T) {
	t.Parallel()
	c := useServer(t, "")
	c.Write("agent.yaml", "model: m\nlog_events: true")
	c.post("/sessions/s/turns", `{"config": "agent.yaml", "text": "Hello"}`).is(200, `"stop":"answered"`)
	if !strings.Contains(c.Read("server.log"), "runtime."+string(agent.TurnEnd)) {
		t.Error("log_events logged no end of the turn")
	}
}

func TestTheServerOnPostgreSQL(t *testing.T) {
	t.Parallel()
	database, err := pgtest.Start(t.Context(), testenv.Docker(t, pgtest.Image))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = database.Stop() })
	url, err := database.Database(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c := useServer(t, url)

	// An outage is told apart from a bad token, and the question that was open outlasts it.
	run := c.start(`{"kind": "jobs", "file": "jobs.yaml"}`)
	decision := c.question()
	if err := database.Crash(t.Context(), func() {
		clitest.Eventually(t, "the API says that the store is away", func() bool { return c.get("/caller").status == 503 })
	}); err != nil {
		t.Fatal(err)
	}
	clitest.Eventually(t, "the answer is taken", func() bool {
		return c.post(decision, `{"action": "answer", "input": {"target": "staging"}}`).status == 200
	})
	clitest.Eventually(t, "the run succeeds", func() bool { return strings.Contains(c.get(run).body, `"state":"succeeded"`) })
}

func useServer(t *testing.T, store string) client {
	r := newProject(t, func(modelserver.Request) modelserver.Reply { return priced(modelserver.Reply{Text: "hi"}) })
	r.Env = append(r.Env, "LLM_KIT_STORE="+store)
	r.Write("jobs.yaml", gated)
	r.serve("--parts", "workers,api,studio", "--studio-host", "studio.test")
	c := r.token("ci", everything)
	client{rig: r}.get("/runs").is(401)
	c.send("POST", "sign-in", "").is(401)
	c.send("GET", "", "", "Host", "studio.test").is(200, "llm-kit Studio")
	c.send("GET", "", "", "Host", "other.test").is(403)

	run := c.start(`{"kind": "jobs", "file": "jobs.yaml"}`)
	c.post(c.question(), `{"action": "answer", "input": {"target": "staging"}}`).is(200)
	c.await(run, `"state":"succeeded"`).is(200, `"spent_usd":0.007`)
	c.get("/runs").is(200, `"progress":{"total":1,"done":1,"failed":0}`)
	c.get(run+"/timeline?unit=ship").is(200, `"text":"hi"`, `"by":"ci"`)
	c.get(run+"/events").is(200, "id: 0\n", "event: end\n")
	c.get("/spend").is(200, `"model":"m","spent_usd":0.007`)
	return c
}
