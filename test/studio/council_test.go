package studio

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// member mends add.sh if it is the coder, and then approves.
func member(req modelserver.Request) modelserver.Reply {
	if strings.Contains(string(req.Body), "(agent coder)") && len(req.Results) == 0 {
		return priced(modelserver.CallTool("write", object{"path": "add.sh", "content": "echo $(($1 + $2))\n"}))
	}
	return priced(modelserver.Reply{Text: `{"summary": "It adds.", "decision": "go on", "risk": "low", "verdict": "approve"}`})
}

func (r *rig) writeCouncil() {
	r.Write("add.sh", "echo $(($1 - $2))\n")
	r.Write("check.sh", `[ "$(sh add.sh 2 3)" = 5 ] && echo "it adds up"`)
	r.Write(".agent-kit/orchestrator.json", `{"schemaVersion": 1, "enabled": true, "mutationAgents": ["coder"], "verify": ["sh check.sh"],
"providers": {"local": {"kind": "vllm", "baseUrl": "`+r.model.URL+`/v1", "capabilities": ["text", "tools"]}},
"modelAliases": {"balanced": {"candidates": [{"provider": "local", "model": "m"}]}},
"sandbox": {"provider": "host", "allowHostMutations": true}}`)
	r.Write(".agent-kit/agent-roster.json", `{"schemaVersion": 1, "id": "test", "stack": "sh", "required": true, "defaultWorkflow": "fix",
"agents": [{"id": "coder", "skills": ["code"]}, {"id": "reviewer", "skills": ["review"]}],
"workflows": [{"id": "fix", "sequence": ["coder"], "council": ["reviewer"], "requiredOutputs": ["the cause"]}]}`)
	r.CommitAll(".")
}

func TestACouncilPassesItsGatesInTheBrowser(t *testing.T) {
	b, r := newBrowser(t), newRig(t, member)
	r.writeCouncil()
	c := r.token("ci", everything)
	c.post("/runs", `{"kind": "council", "file": "add.sh", "goal": "Add"}`).is(422, "orchestrator.json")
	b.open(r.link)
	b.click("button", "New run")
	b.sees("dialog", "New run")
	b.press(".agent-kit/orchestrator.json")
	b.fill("dialog textarea", "Make add.sh add")
	b.click("dialog button", "Start")
	b.sees("h1", "Make add.sh add")

	b.press("i")
	for _, gate := range [][]string{
		{"Start this plan?", "Goal: Make add.sh add"},
		{"Run these on this machine", "no sandbox"},
		{"Let agents change the worktree?", "coder may change"},
		{"Commit this tree?", "+echo $(($1 + $2))", "it adds up"},
	} {
		b.sees(".question", gate...)
		b.snap("council")
		b.click(".question button", "Approve")
	}
	var list struct{ Runs []struct{ ID string } }
	c.await("/runs?kind=council", `"state":"succeeded"`).into(&list)
	c.get("/runs/"+list.Runs[0].ID+"/export?format=report").is(200, "# Council run", "- Commit: ", "- Verified: yes", "Studio")

	// A rejection ends the run, and its evidence says so.
	run := c.start(`{"kind": "council", "file": ".agent-kit/orchestrator.json", "goal": "Again"}`)
	c.post(c.question(), `{"action": "answer", "input": {"approved": false}}`).is(422)
	c.post(c.question(), `{"action": "reject", "reason": "Once is enough"}`).is(200)
	c.await(run, `"state":"cancelled"`)
	if evidence := r.Read(".agent-kit/runtime" + run + "/run.json"); !strings.Contains(evidence, "Once is enough") {
		t.Errorf("run.json lacks the rejection:\n%s", evidence)
	}
}
