package server

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

// councilAnswer has the coder write a file, and everyone agree.
func councilAnswer(r modelserver.Request) modelserver.Reply {
	if strings.Contains(string(r.Body), "(agent coder)") && len(r.Results) == 0 {
		return modelserver.CallTool("write", map[string]string{"path": "done", "content": "yes"})
	}
	return modelserver.Reply{Text: `{"summary": "Done.", "decision": "go on", "risk": "low", "verdict": "approve"}`}
}

func councilModel(t *testing.T) *modelserver.Server { return modelserver.Start(t, councilAnswer) }

// withCouncil returns a machine whose repository has a council that makes three calls to m.
func (m *team) withCouncil() *clitest.Project {
	p := m.machine()
	p.Write(".agent-kit/orchestrator.json", `{"schemaVersion": 1, "enabled": true, "mutationAgents": ["coder"], "verify": ["test -f done"],
"modelAliases": {"balanced": {"candidates": [{"model": "m"}]}}, "sandbox": {"provider": "host", "allowHostMutations": true}}`)
	p.Write(".agent-kit/agent-roster.json", `{"schemaVersion": 1, "id": "t", "stack": "sh", "required": true, "defaultWorkflow": "fix",
"agents": [{"id": "coder", "skills": ["code"]}, {"id": "reviewer", "skills": ["review"]}],
"workflows": [{"id": "fix", "sequence": ["coder"], "council": ["reviewer"], "requiredOutputs": ["the cause"]}]}`)
	p.CommitAll(".")
	return p
}

func TestCouncilIsSubmittedAndApprovedWithNoKeysOrFilesOfTheWorker(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	m.models = []string{"m: {base_url: " + councilModel(t).URL + "/v1, model: m, key_env: M_KEY, price: {input: 1, output: 1}}"}
	p := m.withCouncil()
	run := submit(p, "orchestrate", "run", "Finish", "--allow-gates", "plan,host,write")
	serve(t, m.machine("LLM_KIT_NODE=keyless"), "--parts", "workers")
	m.awaitReason(run, "M_KEY")
	data := t.TempDir()
	hire := func() *node {
		return serve(t, m.machine("LLM_KIT_NODE=able", "M_KEY=dummy", "XDG_DATA_HOME="+data), "--parts", "workers")
	}
	able := hire()
	m.await(run, "waiting")
	able.stop()

	var gate string
	ok(t, open(t, m.store).Pool().QueryRow(t.Context(), "SELECT convert_from(id, 'UTF8') FROM interrupts WHERE resolution IS NULL").Scan(&gate))
	ok(t, os.Rename(p.Dir, p.Dir+".away")) // The machine that approves has no such repository.
	m.machine().Run("orchestrate", "approve", run, "--approval", gate).Exits(0)
	ok(t, os.Rename(p.Dir+".away", p.Dir))
	hire().awaitLine("completed")
	var status struct{ Status, WorktreePath, Commit string }
	m.machine().Run("orchestrate", "status", run).Exits(0).JSON(&status)
	if status.Status != "complete" || status.Commit == "" || !strings.HasPrefix(status.WorktreePath, data) {
		t.Errorf("the council is %+v, want it complete, in %s", status, data)
	}
	p.Run("runs", "delete", run).Exits(0)
	var kept int
	ok(t, pgtest.Exec(t.Context(), m.store, "SELECT count(*) FROM llm_kit.kept", &kept))
	if _, err := os.Stat(status.WorktreePath); err == nil || kept > 0 {
		t.Errorf("the deleted run left %d values, and its worktree gives %v", kept, err)
	}
}

func TestCouncilIsCancelledFromAMachineWithoutItsRepository(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	p := m.withCouncil()
	run := submit(p, "orchestrate", "run", "Finish")
	ok(t, os.RemoveAll(p.Dir))
	m.machine().Run("orchestrate", "cancel", run).Exits(0)
	m.await(run, "completed")
	m.machine().Run("runs", "delete", run).Exits(0)
}

func TestSIGTERMEndsACouncilAfterTheStepUnderWay(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	proceed := make(chan struct{})
	model := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		select {
		case <-proceed:
		case <-r.Context.Done():
		}
		return councilAnswer(r)
	})
	m.models = []string{clitest.Priced("m", model.URL, "1", "1")}
	run, home := submit(m.withCouncil(), "orchestrate", "run", "Finish", "--allow-gates", "plan,host,write,commit"), m.machine()
	first := serve(t, home, "--parts", "workers", "--grace", "10m")
	clitest.Eventually(t, "the coder is asked", func() bool { return model.Count() == 1 })
	ok(t, first.Process.Signal(syscall.SIGTERM))
	first.awaitLine("handing over")
	close(proceed)
	if ok(t, first.Wait()); model.Count() != 2 || m.show(run).Status != "pending" {
		t.Fatalf("the run was left as %+v after %d calls, want only the coder's two", m.show(run), model.Count())
	}
	serve(t, home, "--parts", "workers")
	if s := m.await(run, "completed"); model.Count() != 3 {
		t.Errorf("the run is %+v after %d calls, want 3", s, model.Count())
	}
}
