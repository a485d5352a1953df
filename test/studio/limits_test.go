package studio

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestARequestCannotLiftTheCap(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	r.Write("jobs.yaml", gated)
	r.Write("dear.yaml", "budget: 900\n"+gated)
	r.Write("agent.yaml", "model: m")
	c := r.token("ci", everything)
	run := c.start(`{"kind": "jobs", "file": "jobs.yaml", "budget": "100"}`)
	for _, budget := range []string{"100.01", "none"} {
		c.post("/runs", `{"kind": "jobs", "file": "jobs.yaml", "budget": "`+budget+`"}`).is(403, "--max-budget")
		c.post(run+"/resume", `{"budget": "`+budget+`"}`).is(403, "--max-budget")
		c.post("/sessions/s/turns", `{"config": "agent.yaml", "text": "Hi", "budget": "`+budget+`"}`).is(403, "--max-budget")
	}
	c.get(run).is(200, `"cap_usd":100,`)
	c.get(c.start(`{"kind": "jobs", "file": "dear.yaml"}`)).is(200, `"cap_usd":900,`)

	r = newRig(t, modelserver.Say("hi"), "--max-budget", "none")
	r.Write("jobs.yaml", gated)
	c = r.token("ci", everything)
	if got := c.get(c.start(`{"kind": "jobs", "file": "jobs.yaml", "budget": "none"}`)).is(200); strings.Contains(got.body, "cap_usd") {
		t.Errorf("the run has a cap: %s", got.body)
	}
}

func TestARequestReachesOnlyDefinitionsAndTheRegistry(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	c := r.token("ci", everything)
	r.Write("jobs.yaml", gated)
	r.Write(".env", "the-private-words: 1")
	r.Write(".llm-kit/state/left.yaml", gated)
	if err := os.Symlink(".env", r.Path("env.yaml")); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{".env", "env.yaml", ".llm-kit/state/left.yaml", ".llm-kit/state/store.db"} {
		c.post("/runs", fmt.Sprintf(`{"kind": "jobs", "file": %q}`, file)).is(422, "cannot be started")
		c.post("/sessions/s/turns", fmt.Sprintf(`{"config": %q, "text": "Hi"}`, file)).is(422, "cannot be started")
	}
	for _, model := range []string{"replay/" + r.Path(".env"), "openai/any", "claude/sonnet"} {
		c.post("/runs", fmt.Sprintf(`{"kind": "jobs", "file": "jobs.yaml", "models": [%q]}`, model)).is(422, "only the entries")
	}
	c.get("/runs").is(200, `"runs":[]`)
	c.start(`{"kind": "jobs", "file": "jobs.yaml", "models": ["m"]}`)
}

func TestEachTokenHasItsOwnRate(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"), "--api-rate", "1")
	busy, calm := r.token("busy", "read"), r.token("calm", "read")
	for range 5 {
		busy.get("/caller").is(200)
	}
	var last answer
	clitest.Eventually(t, "a request is refused", func() bool {
		last = busy.get("/caller")
		return last.status != http.StatusOK
	})
	if last.is(429, "--api-rate").header.Get("Retry-After") == "" {
		t.Error("the refusal has no Retry-After")
	}
	calm.get("/caller").is(200)
}

func TestStreamsAreCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	r.Write("jobs.yaml", gated)
	c := r.token("ci", everything)
	events := "api/v1" + c.start(`{"kind": "jobs", "file": "jobs.yaml"}`) + "/events"
	var first *http.Response
	for n := range 256 {
		stream := c.open("GET", events, "")
		defer stream.Body.Close()
		if stream.StatusCode != http.StatusOK {
			t.Fatalf("stream %d: %s", n+1, stream.Status)
		}
		if n == 0 {
			first = stream
		}
	}
	c.send("GET", events, "").is(429, "256 open event streams")
	first.Body.Close()
	clitest.Eventually(t, "its place is free", func() bool {
		stream := c.open("GET", events, "")
		defer stream.Body.Close()
		return stream.StatusCode == http.StatusOK
	})
}
