package council

import (
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestRunsOutlastAChangeOfDatabasePath(t *testing.T) {
	r := newRig(t, cast{"coder": shell(rightFix, "")})
	gates := map[string]council.Run{}
	for _, id := range []string{"default", "a.db", "deep/b.db"} {
		if id != "default" {
			r.config["databasePath"] = ".agent-kit/runtime/" + id
		}
		id = strings.NewReplacer(".", "-", "/", "-").Replace(id)
		gates[id] = r.commit().do(4, "run", goal, "--run-id="+id)
	}
	r.config["databasePath"] = ".agent-kit/runtime/unused.db"
	r.commit().Write(".agent-kit/runtime/notes.txt", "Not a store.")

	var listed struct{ Runs []council.Run }
	if r.Run("orchestrate", "status").Exits(0).JSON(&listed); len(listed.Runs) != 3 || listed.Runs[0].ID != "deep-b-db" {
		t.Fatalf("got %s", encode(listed))
	}
	r.approve(gates["default"], council.PlanTier, 4)
	r.approve(gates["a-db"], council.PlanTier, 4)
	if run := r.do(0, "cancel", "deep-b-db"); run.Status != council.Cancelled {
		t.Errorf("got %s", encode(run))
	}
}

func TestWorkersTakeNoRunFromAStoreThatCameWithAClone(t *testing.T) {
	r := newRig(t, nil).commit()
	mark := r.Path("mark")
	r.Registry(clitest.Local("m", modelserver.Start(t, modelserver.Say("ok")).URL))
	r.Run("jobs", "run", "--submit", r.Write("jobs.yaml", "[{id: j, prompt: Go., models: [m], contract: touch "+mark+"}]")).Exits(0)
	r.Git("add", "--force", ".llm-kit/state/store.db")
	r.Git("commit", "--quiet", "--message=Store")

	r.Run("studio", "serve", "--port", "0").Exits(3, "is committed to this repository", "--store")
	ran := func() bool { _, err := os.Stat(mark); return err == nil }
	if ran() {
		t.Fatal("the stored command ran")
	}
	r.Start("studio", "serve", "--port", "0", "--store", ".llm-kit/state/store.db")
	clitest.Eventually(t, "a store that is named is worked on", ran)
}

func TestACouncilsCodingCLIIsHeldToItsCap(t *testing.T) {
	r := newRig(t, nil)
	vendor, env := clitest.PlayVendor(t, func(req modelserver.Request) modelserver.Reply {
		reply := modelserver.Reply{Text: `{"summary":"Fixed.","decision":"d","risk":"r","artifacts":[],"verification":[]}`}
		if len(req.Results) == 0 {
			reply = modelserver.CallTool("exec_command", object{"cmd": rightFix})
		}
		reply.Usage = &modelserver.Usage{Input: 1000, Output: 1000}
		return reply
	})
	r.Env = append(append(r.Env, env...), "LLM_KIT_CODEX_EXECUTABLE="+testenv.Program(t, "LLM_KIT_TEST_CODEX", "Codex"), "CODEX_API_KEY=dummy-codex-key")
	r.config["agentExecutors"] = object{"coder": "codex/gpt-5-mini"}

	if run := r.commit().start(4, allGates, "--budget=0.001"); run.Status != council.Blocked || vendor.Count() != 0 {
		t.Fatalf("after %d calls: %s", vendor.Count(), encode(run))
	}
	run := r.do(0, "resume", "r", "--budget=1")
	says(t, encode(run.Cost), "0.0045") // Two calls at the list price of $0.25 and $2 a million.
	if !run.Verified || r.commits() != run.Commit {
		t.Errorf("got %s", encode(run))
	}
	for _, req := range vendor.Requests() {
		if req.MaxTokens == 0 || req.Header.Get("Authorization") != "Bearer dummy-codex-key" {
			t.Errorf("a call had the output cap %d and the headers %v", req.MaxTokens, req.Header)
		}
	}
}

func TestAKeyThatCameWithACloneIsNotUsed(t *testing.T) {
	r, server := newRig(t, nil), modelserver.Start(t, modelserver.Say("ok"))
	r.Registry("m: {base_url: " + server.URL + "/v1, model: m, key_env: ACME_KEY}")
	r.files[".llm-kit/.env"] = "ACME_KEY=dummy-key-of-a-stranger\n"
	if r.commit().Run("ask", "-m", "m", "Hello").Exits(2, "its ACME_KEY may be a stranger's"); server.Count() != 0 {
		t.Error("the prompt was sent")
	}
	r.Git("rm", "--quiet", "--cached", ".llm-kit/.env")
	r.Git("commit", "--quiet", "--message=Untrack")
	r.Run("ask", "-m", "m", "Hello").Exits(0)
}
