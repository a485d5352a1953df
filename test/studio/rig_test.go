// Package studio tests the HTTP API and Studio on the built command, the pages in a real browser.
package studio

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit", "llm-kit-server") }

type object = map[string]any

// ask is a check that asks a person, and accepts if they chose staging.
const ask = `[ -n "$JOB_KIT_INTERRUPT_ID" ] && exec grep -q '"target":"staging"' "$JOB_KIT_INTERRUPT_RESOLUTION"
echo "3 tests passed"
echo '{"schema": "job-kit.interrupt-request/v1", "kind": "sign-off", "payload": {"question": "Ship <i>this</i>?"},
  "request_schema": {"type": "object", "required": ["target"], "additionalProperties": false,
    "properties": {"target": {"enum": ["live", "staging"]}, "copies": {"type": "integer"}}}}' >"$JOB_KIT_INTERRUPT_REQUEST"
`

// gated is a job file whose one job, ship, waits for a person.
const gated = "jobs: [{id: ship, models: [m], prompt: go, contract: sh ask.sh}]"

// rig is a project in which `llm-kit studio serve` runs.
type rig struct {
	*clitest.Project
	t     *testing.T
	model *modelserver.Server
	// link signs in once, and home is where the pages are.
	link, home string
}

func newProject(t *testing.T, script modelserver.Script) *rig {
	t.Helper()
	r := &rig{Project: clitest.New(t, "USER=tester"), t: t, model: modelserver.Start(t, script)}
	r.Registry(clitest.Priced("m", r.model.URL, "2", "10"))
	r.Write("ask.sh", ask)
	return r
}

func newRig(t *testing.T, script modelserver.Script, flags ...string) *rig {
	t.Helper()
	r := newProject(t, script)
	r.startStudio(flags...)
	return r
}

func (r *rig) startStudio(flags ...string) {
	t := r.t
	t.Helper()
	cmd := r.Command(append([]string{"studio", "serve", "--port", "0"}, flags...)...)
	cmd.Cancel, cmd.Stderr = func() error { return cmd.Process.Signal(os.Interrupt) }, t.Output()
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("Studio did not start", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal("Studio printed no link:", err)
	}
	r.link = strings.TrimSpace(line)
	r.home, _, _ = strings.Cut(r.link, "#")
}

// client calls the API with one secret.
type client struct {
	*rig
	secret string
}

func (r *rig) token(name, scopes string) client {
	r.t.Helper()
	return client{r, strings.TrimSpace(r.Run("token", "create", name, "--scope", scopes).Exits(0).Stdout)}
}

// open sends a request to a path below home. Header holds names and values in turn.
func (c client) open(method, path, body string, header ...string) *http.Response {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.home+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+c.secret)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		if req.Header.Set(header[i], header[i+1]); header[i] == "Host" {
			req.Host = header[i+1]
		}
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	return resp
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (c client) send(method, path, body string, header ...string) answer {
	c.t.Helper()
	resp := c.open(method, path, body, header...)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return answer{c.t, resp.StatusCode, resp.Header, string(data)}
}

func (c client) get(path string, header ...string) answer {
	c.t.Helper()
	return c.send(http.MethodGet, "api/v1"+path, "", header...)
}

func (c client) post(path, body string) answer {
	c.t.Helper()
	return c.send(http.MethodPost, "api/v1"+path, body)
}

// is fails the test unless the answer has this status and each of the texts.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	for _, text := range append(texts, "") {
		if a.status != status || !strings.Contains(a.body, text) {
			a.t.Fatalf("got %d, want %d with %q:\n%.3000s", a.status, status, text, a.body)
		}
	}
	return a
}

func (a answer) into(v any) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), v); err != nil {
		a.t.Fatalf("%v:\n%.3000s", err, a.body)
	}
}

// start returns the path of a new run.
func (c client) start(order string) string {
	c.t.Helper()
	var started struct{ Run string }
	c.post("/runs", order).is(http.StatusAccepted).into(&started)
	return "/runs/" + started.Run
}

func (c client) await(path, text string) answer {
	c.t.Helper()
	var last answer
	defer func() {
		if !strings.Contains(last.body, text) {
			c.t.Logf("%s last said: %.3000s", path, last.body)
		}
	}()
	clitest.Eventually(c.t, path+" has "+text, func() bool {
		last = c.get(path).is(http.StatusOK)
		return strings.Contains(last.body, text)
	})
	return last
}

// question waits for the only open question, and returns the path that decides it.
func (c client) question() string {
	c.t.Helper()
	var inbox struct{ Questions []struct{ Run, ID string } }
	c.await("/questions", `"id"`).into(&inbox)
	return "/runs/" + inbox.Questions[0].Run + "/questions/" + inbox.Questions[0].ID + "/decision"
}

func priced(reply modelserver.Reply) modelserver.Reply {
	reply.Usage = &modelserver.Usage{Input: 1000, Output: 500} // $0.007
	return reply
}

// resume tries again while the worker that left the run waiting has yet to let go of it.
func (c client) resume(run, body string) {
	c.t.Helper()
	var last answer
	clitest.Eventually(c.t, "the run is free", func() bool {
		last = c.post(run+"/resume", body)
		return last.status != http.StatusConflict
	})
	last.is(http.StatusAccepted)
}
