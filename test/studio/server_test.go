package studio

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"testing"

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
	useServer(t, url)
}

func useServer(t *testing.T, store string) {
	r := newProject(t, modelserver.Sequence(priced(modelserver.Reply{Text: "hi"})))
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
}
