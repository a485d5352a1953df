package studio

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const everything = "read,approve,run"

func TestARunFromStartToExport(t *testing.T) {
	t.Parallel()
	answered := make(chan struct{})
	r := newRig(t, func(modelserver.Request) modelserver.Reply {
		<-answered
		return priced(modelserver.Reply{Text: "done, with password=hunter2hunter2"})
	})
	r.Write("jobs.yaml", gated)
	c := r.token("ci", everything)
	c.get("/files").is(200, `{"path":"jobs.yaml","kind":"jobs"}`)
	run := c.start(`{"kind": "jobs", "file": "jobs.yaml", "budget": "2.5"}`) // It returns, although the model has not.

	// A stream is left after its first event, and taken up again once the run is over.
	stream := c.open("GET", "api/v1"+run+"/events", "")
	lines := bufio.NewReader(stream.Body)
	id, _ := lines.ReadString('\n')
	first, _ := lines.ReadString('\n')
	if stream.Body.Close(); id != "id: 0\n" || !strings.Contains(first, "job-kit:run-created") {
		t.Fatalf("the stream began with %q and %q", id, first)
	}
	c.await(run+"/timeline?unit=ship", `"status":"running"`)
	close(answered)

	decision := c.question()
	evidence := c.get(run+"/evidence?unit=ship").is(200, "3 tests passed", "done, with password=")
	c.post(decision, `{"action": "answer", "input": {"target": "moon"}}`).is(422, "/target")
	c.post(decision, `{"action": "answer", "by": "someone else"}`).is(422, "body.by")
	for range 2 {
		c.post(decision, `{"action": "answer", "input": {"target": "staging"}}`).is(200, `"by":"ci"`)
	}
	c.post(decision, `{"action": "reject"}`).is(409)
	rest := c.get(run+"/events", "Last-Event-ID", "0").is(200, "event: end\n")

	c.get(run).is(200, `"state":"succeeded"`, `"title":"jobs.yaml"`, `"spent_usd":0.007`, `"cap_usd":2.5`, `"input_tokens":1000`)
	c.get("/spend?days=2").is(200, `"model":"m","spent_usd":0.007`)
	c.get(run+"/export?format=report").is(200, "1 accepted")
	timeline := c.get(run+"/timeline?unit=ship").is(200, `"by":"ci"`, `"accepted":true`)
	if strings.Contains(timeline.body+evidence.body, "hunter2") {
		t.Error("a password is shown")
	}
	streamed := strings.Join(regexp.MustCompile(`(?m){".*\n`).FindAllString(first+rest.body, -1), "")
	printed := r.Run("jobs", "events", strings.TrimPrefix(run, "/runs/")).Exits(0).Stdout
	if exported := c.get(run + "/export").is(200).body; streamed != printed || exported != printed {
		t.Errorf("streamed:\n%s\nexported:\n%s\nprinted:\n%s", streamed, exported, printed)
	}
}

func TestListsArePaged(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	r.Write("jobs.yaml", "defaults: {models: [m], prompt: go}\njobs: [{id: a/1, contract: \"true\"}, {id: b, contract: \"false\"}, {id: c, contract: \"true\"}]")
	for _, id := range []string{"one", "two", "three"} {
		r.Run("jobs", "run", "jobs.yaml", "--run-id", id).Exits(1)
	}
	c := r.token("ci", "read")
	for query, want := range map[string]string{
		"/runs?limit=2": "[{three} {two}] [] two", "/runs?limit=2&after=two": "[{one}] [] ", "/runs?limit=3&kind=jobs": "[{three} {two} {one}] [] ",
		"/runs?kind=pipeline": "[] [] ", "/runs?status=waiting": "[] [] ",
		"/runs/one/units?limit=1": "[] [{a/1}] a/1", "/runs/one/units?after=a%2F1": "[] [{b} {c}] ", "/runs/one/units?state=accepted": "[] [{a/1} {c}] ",
	} {
		var page struct {
			Runs, Units []struct{ ID string }
			Next        string
		}
		if c.get(query).is(200).into(&page); fmt.Sprintf("%v %v %s", page.Runs, page.Units, page.Next) != want {
			t.Errorf("%s gave %v, want %s", query, page, want)
		}
	}
	c.get("/runs/one").is(200, `"state":"failed"`, `"progress":{"total":3,"done":3,"failed":1}`)
	c.get("/runs/one/timeline?unit=d").is(404, "no such unit")
	c.get("/runs/one/evidence?unit=d").is(404, "no such unit")
}

func TestADirectoryOfDataHidesNoFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	for n := range 5001 {
		r.Write(fmt.Sprint("data/", n), "")
	}
	r.Write("night/jobs.yaml", gated)
	r.Write("zebra.yaml", gated)
	r.token("ci", "run").get("/files").is(200, `[{"path":"zebra.yaml","kind":"jobs"},{"path":"night/jobs.yaml","kind":"jobs"}]`)
}

func TestALapsedQuestionIsNotCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	r.Write("ask.sh", strings.Replace(ask, `"kind"`, `"expires_in_s": 1, "kind"`, 1))
	r.Write("jobs.yaml", gated)
	r.Run("jobs", "run", "jobs.yaml", "--run-id", "late")
	c := r.token("ci", everything)
	c.get("/runs/late/timeline?unit=ship").is(200, `"expires_at"`)
	c.await("/questions", `{"questions":[],"more":0}`)
	c.get("/runs/late").is(200, `"questions":0`)
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	c := r.token("ci", everything)
	r.Write("jobs.yaml", gated)
	r.Write("typo.yaml", "jobs:\n  - {id: a, promt: go}")
	outside := filepath.Join(t.TempDir(), "jobs.yaml")
	if os.WriteFile(outside, []byte(gated), 0o600) != nil || os.Symlink(outside, r.Path("link.yaml")) != nil {
		t.Fatal("the file outside the project was not made")
	}
	relative, _ := filepath.Rel(r.Dir, outside)
	for file, want := range map[string]string{
		"typo.yaml": "typo.yaml:2", "absent.yaml": "has no file", ".": "inside the project",
		outside: "inside the project", relative: "inside the project", "link.yaml": "inside the project",
	} {
		c.post("/runs", fmt.Sprintf(`{"kind": "jobs", "file": %q}`, file)).is(422, want)
	}
	c.post("/runs", `{"kind": "jobs", "file": "jobs.yaml", "budget": "lots"}`).is(422, "budget")
	c.post("/runs", `{"kind": "jobs", "file": "jobs.yaml", "models": ["n0ne"]}`).is(422, "n0ne")
	c.post("/runs", `{"kind": "jobs", "file": "jobs.yaml", "goal": "win"}`).is(422, "goal")
	c.post("/runs", `{"kind": "job", "file": "jobs.yaml"}`).is(422, "body.kind")
	c.post("/runs", `{"kind":`).is(400)
	c.post("/runs", `{"goal": "`+strings.Repeat("x", 256<<10)+`"}`).is(413)
	c.get("/runs?limit=501").is(422, "query.limit")
	c.get("/runs?limt=5").is(422, "query.limt")
	for _, path := range []string{"", "/units", "/events", "/export", "/timeline?unit=a", "/evidence?unit=a"} {
		c.get("/runs/absent"+path).is(404, "absent")
	}
	c.get("/questions?run=absent").is(404, "absent")
	c.get("/run").is(404, `"detail":"GET /api/v1/run is no operation`)
	c.get("/runs/absent/cancel").is(405, `"detail"`)
	c.post("/runs/absent/cancel", "{}").is(404)
	c.post("/runs/absent/resume", "{}").is(404)
	c.post("/runs/absent/questions/q/decision", `{"action": "reject"}`).is(404)
	c.get("/runs").is(200, `"runs":[]`)
}

func TestARunOutOfBudgetResumesUnderAHigherCap(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Sequence(priced(modelserver.Reply{Text: "hi"})))
	r.Write("jobs.yaml", `jobs: [{id: a, models: [m], prompt: go, options: {max_tokens: 1000}, contract: "true"}]`)
	c := r.token("ci", everything)
	run := c.start(`{"kind": "jobs", "file": "jobs.yaml", "budget": "0.001"}`)
	c.await(run, `"state":"waiting"`)
	c.resume(run, `{"budget": "1"}`)
	c.await(run, `"state":"succeeded"`).is(200, `"cap_usd":1`)
}

// sorter fails the rows that say "odd".
func sorter(req modelserver.Request) modelserver.Reply {
	if strings.Contains(req.Prompt, "odd") {
		return priced(modelserver.Reply{Text: `{"label": "<b>unsure</b>"}`})
	}
	return priced(modelserver.Reply{Text: `{"label": "bug"}`})
}

func (r *rig) writePipeline() {
	r.Write("tickets.csv", "id,text\n1,crash\n2,odd\n3,hang\n")
	r.Write("triage.yaml", `version: 1
input: tickets.csv
key: id
output: triaged.csv
models: [m]
steps: [{id: triage, prompt: "${text}", max_attempts: 1, schema: {type: object, required: [label], properties: {label: {enum: [bug]}}}}]`)
}

func TestPipelinesShowProgressAndFailedRows(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(client){
		"started by the API":          func(c client) { c.start(`{"kind": "pipeline", "file": "triage.yaml"}`) },
		"started on the command line": func(c client) { c.Start("pipeline", "run", "triage.yaml") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			release := make(chan struct{})
			r := newRig(t, func(req modelserver.Request) modelserver.Reply {
				if req.Prompt == "hang" {
					select {
					case <-release:
					case <-req.Context.Done():
					}
				}
				return sorter(req)
			})
			r.writePipeline()
			c := r.token("ci", everything)
			start(c)
			var list struct{ Runs []struct{ ID string } }
			c.await("/runs", `"progress":{"total":3,"done":2,"failed":1}`).into(&list)
			run := "/runs/" + list.Runs[0].ID
			c.get(run).is(200, `"state":"running"`, `"failed_rows":[{"line":3,`)
			close(release)
			c.await(run, `"state":"failed"`).is(200, `"total":3,"done":3,"failed":1,"failed_rows":[{"line":3,`, "/label")
			if rows := c.get(run + "/export?format=rows"); strings.Contains(name, "API") {
				rows.is(200, "id,text,label,_status,_error", "1,crash,bug,ok,", "2,odd,,failed,")
			} else {
				rows.is(422, "store")
			}
		})
	}
}

func TestASessionWaitsForApproval(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Sequence(modelserver.CallTool("get_current_time", object{}), modelserver.Reply{Text: "It is late."}))
	r.Write("agent.yaml", "model: m\nplugins: [time]\ntools: {approve: [get_current_time]}")
	c := r.token("ci", everything)
	c.get("/sessions/talk").is(404)
	c.post("/sessions/talk/turns", `{"config": "agent.yaml", "text": "What time is it?"}`).is(200, `"stop":"waiting"`, `"questions":["`)
	c.post(c.question(), `{"action": "answer"}`).is(200, `"by":"ci"`)
	c.post("/sessions/talk/turns", `{"config": "agent.yaml"}`).is(200, `"stop":"answered"`, "It is late.")
	c.get("/sessions/talk").is(200, "What time is it?", `"tools":["get_current_time"]`, "It is late.")
	c.get("/runs/talk").is(200, `"kind":"chat"`, `"state":"idle"`)
	c.get("/runs/talk/timeline?unit=chat&limit=1").is(200, `"number":2`, `"earlier":1`)
	c.get("/runs/talk/timeline?unit=chat&before=2").is(200, `"name":"get_current_time"`, `"result":"`, `"earlier":0`)
	c.post("/runs/talk/resume", "{}").is(422, "turn")
}

func TestARepeatedStartIsNotPaidForTwice(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("Done."))
	r.Write("gated.yaml", gated)
	c := r.token("ci", "read,run")
	run := c.start(`{"kind": "jobs", "file": "gated.yaml"}`)
	c.post("/runs", `{"kind": "jobs", "file": "gated.yaml"}`).is(409, strings.TrimPrefix(run, "/runs/"), "cancel it")
	c.start(`{"kind": "jobs", "file": "gated.yaml", "again": true}`)
}
