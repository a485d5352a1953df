package studio

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// The operations come from the OpenAPI document, so a new one cannot be missed.
func TestEveryOperationNeedsItsScope(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	lacking := map[string]client{"read": r.token("a", "approve,run"), "approve": r.token("b", "read,run"), "run": r.token("c", "read,approve")}
	revoked := r.token("gone", "read,approve,run")
	revoked.get("/caller").is(200, `"name":"gone"`)
	r.Run("token", "revoke", "gone").Exits(0)
	frontDoorKey := strings.TrimSpace(r.Run("frontdoor", "keys", "create", "app").Exits(0).Stdout)

	var document struct {
		Paths map[string]map[string]struct {
			OperationID string
			Security    []struct{ Token []string }
		}
	}
	client{rig: r}.get("/openapi.json").is(200, `"openapi":"3.1`).into(&document)
	needs := map[string][]string{}
	for path, methods := range document.Paths {
		path = regexp.MustCompile(`{\w+}`).ReplaceAllString(path[1:], "x")
		for method, op := range methods {
			method = strings.ToUpper(method)
			for _, stranger := range []client{{rig: r}, {r, "llmk_api_wrong"}, {r, frontDoorKey}, revoked} {
				stranger.send(method, path, "{}").is(401)
			}
			scope := strings.Join(op.Security[0].Token, " ")
			if needs[scope] = append(needs[scope], op.OperationID); scope != "" {
				lacking[scope].send(method, path, "{}").is(403, "needs the "+scope+" scope")
			}
			if scope == "read" && method != "GET" {
				t.Errorf("%s changes something with the read scope", op.OperationID)
			}
		}
	}
	for scope, want := range map[string]string{"": "get-caller", "approve": "decide", "run": "cancel-run list-files resume-run start-run take-turn"} {
		if got := strings.Join(slices.Sorted(slices.Values(needs[scope])), " "); got != want {
			t.Errorf("the scope %q allows %s, want %s", scope, got, want)
		}
	}
}

func TestApprovingStartsNoRunThatWorkersWereNotGiven(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	r.Write("jobs.yaml", gated)
	r.Run("jobs", "run", "jobs.yaml", "--run-id", "mine").Exits(4)
	approver, runner := r.token("approver", "read,approve"), r.token("runner", "run")
	approver.post(approver.question(), `{"action": "answer", "input": {"target": "staging"}}`).is(200)

	// Once the workers have finished a later run, they have passed this one over.
	r.Write("later.yaml", `jobs: [{id: a, models: [m], prompt: go, contract: "true"}]`)
	approver.await(runner.start(`{"kind": "jobs", "file": "later.yaml"}`), `"state":"succeeded"`)
	approver.get("/runs/mine").is(200, `"state":"waiting"`, `"questions":0`)
	runner.post("/runs/mine/resume", "{}").is(202)
	approver.await("/runs/mine", `"state":"succeeded"`)
}

func TestTokensAreStoredHashed(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	c := r.token("deploy-bot", "run,read,run")
	c.get("/caller").is(200, `"scopes":["read","run"]`)
	files, _ := filepath.Glob(r.Path(".llm-kit/state/store.db*"))
	var stored []byte
	for _, name := range files {
		data, _ := os.ReadFile(name) // One is a directory.
		stored = append(stored, data...)
	}
	listed := r.Run("token", "list").Exits(0).Stdout
	if !bytes.Contains(stored, []byte("deploy-bot")) || !strings.Contains(listed, "deploy-bot") || strings.Contains(listed+string(stored), c.secret) {
		t.Errorf("want the name and not the secret in the store and in the list:\n%s", listed)
	}
	r.Run("token", "create", "deploy-bot").Exits(2, "exists")
	r.Run("token", "create", "x", "--scope", "aprove").Exits(2, `"approve"`)
	r.Run("token", "create", "tester (Studio)").Exits(2, "a name is")
	r.Run("token", "revoke", "nobody").Exits(2, "no such token")
}

func TestStudioAnswersOnlyItsOwnPages(t *testing.T) {
	t.Parallel()
	r := newRig(t, modelserver.Say("hi"))
	_, code, _ := strings.Cut(r.link, "#sign-in=")
	link, session := client{r, code}, client{rig: r}
	if !strings.HasPrefix(r.home, "http://127.0.0.1:") {
		t.Errorf("Studio is at %s", r.home)
	}
	r.Run("studio", "serve", "--host", "0.0.0.0").Exits(2, "loopback")

	link.get("/runs").is(401)
	link.send("POST", "sign-in", "", "Origin", "http://other.test").is(403)
	link.send("POST", "sign-in", "").is(200).into(&session.secret)
	link.send("POST", "sign-in", "").is(401, "has been used")
	session.send("POST", "sign-in", "").is(401)
	session.get("/caller", "Origin", strings.TrimSuffix(r.home, "/")).is(200, "tester (Studio)")
	for _, path := range []string{"", "main.js", "api/v1/runs", "healthz"} {
		for _, header := range [][]string{{"Host", "other.test"}, {"Host", "127.0.0.1.other.test"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}} {
			session.send("GET", path, "", header...).is(403)
		}
		if policy := session.send("GET", path, "").is(200).header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%q has the policy %q", path, policy)
		}
	}
	session.send("POST", "sign-out", "").is(204)
	session.get("/runs").is(401)
}
