package studio

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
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

func TestTheServerHasTheAPIAndStudio(t *testing.T) {
	t.Parallel()
	r := newProject(t, modelserver.Sequence(priced(modelserver.Reply{Text: "hi"})))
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
}
