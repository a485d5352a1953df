package server

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// commitAll makes a repository of a directory in a project.
func commitAll(t *testing.T, p *clitest.Project, dir string) {
	git := exec.CommandContext(t.Context(), "sh", "-ec", "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm a")
	git.Dir, git.Env = p.Path(dir), p.Env
	p.Launch(git).Wait().Exits(0)
}

func TestSubmittedCouncilIsApprovedFromAnotherMachine(t *testing.T) {
	t.Parallel()
	m := newTeam(t, database(t))
	model := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		if strings.Contains(string(r.Body), "(agent coder)") && len(r.Results) == 0 {
			return modelserver.CallTool("write", map[string]string{"path": "done", "content": "yes"})
		}
		return modelserver.Reply{Text: `{"summary": "Done.", "decision": "go on", "risk": "low", "verdict": "approve"}`}
	})
	p := m.machine()
	p.Write(".agent-kit/orchestrator.json", `{"schemaVersion": 1, "enabled": true, "mutationAgents": ["coder"], "verify": ["test -f done"],
"providers": {"local": {"kind": "vllm", "baseUrl": "`+model.URL+`/v1", "capabilities": ["text", "tools"]}},
"modelAliases": {"balanced": {"candidates": [{"provider": "local", "model": "m"}]}}, "sandbox": {"provider": "host", "allowHostMutations": true}}`)
	p.Write(".agent-kit/agent-roster.json", `{"schemaVersion": 1, "id": "t", "stack": "sh", "required": true, "defaultWorkflow": "fix",
"agents": [{"id": "coder", "skills": ["code"]}, {"id": "reviewer", "skills": ["review"]}],
"workflows": [{"id": "fix", "sequence": ["coder"], "council": ["reviewer"], "requiredOutputs": ["the cause"]}]}`)
	commitAll(t, p, ".")
	run := submit(p, "orchestrate", "run", "Finish", "--allow-gates", "plan,host,write")
	serve(t, m.machine("LLM_KIT_NODE=other"), "--parts", "workers").awaitLine("run left to other workers")
	worker := serve(t, p, "--parts", "workers")
	m.await(run, "waiting")

	var gate string
	ok(t, open(t, m.store).Pool().QueryRow(t.Context(), "SELECT convert_from(id, 'UTF8') FROM interrupts WHERE resolution IS NULL").Scan(&gate))
	m.machine().Run("orchestrate", "approve", run, "--approval", gate).Exits(0)
	worker.awaitLine("completed")
	if status := p.Run("orchestrate", "status", run).Exits(0).Stdout; !strings.Contains(status, `"complete"`) {
		t.Errorf("the council did not complete:\n%s", status)
	}
}
