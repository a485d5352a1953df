package studio

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// serve starts llm-kit-server in place of Studio.
func (r *rig) serve(args ...string) {
	cmd := r.Command()
	cmd.Path, cmd.Args = testenv.Binary(r.t, "llm-kit-server"), append([]string{"llm-kit-server", "--listen", "127.0.0.1:0"}, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	log, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		r.t.Fatal("the server did not start", err)
	}
	r.t.Cleanup(func() {
		_, _ = io.Copy(r.t.Output(), log)
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct{ Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Address != "" {
			r.home = "http://" + entry.Address + "/"
			return
		}
	}
	r.t.Fatal("the server never listened")
}

func TestTheServerOnSQLite(t *testing.T) {
	t.Parallel()
	useServer(t, "")
}

func TestTheServerOnPostgreSQL(t *testing.T) {
	t.Parallel()
	database, err := pgtest.Start(t.Context(), testenv.Docker(t, pgtest.Image))
	if err != nil {
		t.Fatal(err)
	}
	url, err := database.Database(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c := useServer(t, url)

	// An outage is told apart from a bad token, and the question that was open outlasts it.
	run := c.start(`{"kind": "jobs", "file": "jobs.yaml"}`)
	decision, back := c.question(), make(chan error, 1)
	go func() { back <- database.Crash(t.Context(), 2*time.Second) }()
	clitest.Eventually(t, "the API says that the store is away", func() bool { return c.get("/caller").status == 503 })
	if err := <-back; err != nil {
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
