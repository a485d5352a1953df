package council

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestValidateListsEveryFault(t *testing.T) {
	t.Parallel()
	p, key := clitest.New(t), "sk-"+strings.Repeat("Qw3rT", 9)
	p.Write(".agent-kit/orchestrator.json", `{"schemaVersion": 1, "enabled": true,
"defaultAlais": "x",
"databasePath": ".agent-kit/runtime/../../db",
"providers": {"p": {"kind": "openai", "credentialRef": "`+key+`"},
  "q": {"kind": "vllm", "baseUrl": "http://127.x.example/v1"}},
"modelAliases": {"balanced": {"candidates": [{"provider": "pp", "model": "m"}]}},
"agentRoutes": {"ghost": "balanced"},
"agentExecutors": {"coder": "claude"},
"limits": {"maxAgentVisits": 0},
"mcpServers": {"s": {"transport": "stdio", "command": "x", "args": ["--token", "Zq81Vb7Kq2Lm"]}}}`)
	p.Write(".agent-kit/agent-roster.json", `{"schemaVersion": 1, "defaultWorkflow": "none",
"agents": [{"id": "coder", "skills": ["a"], "handsOffTo": ["qa"]},
  {"id": "spy", "skills": ["a"], "file": "link.md"}],
"workflows": [{"id": "w", "sequence": ["codr"]},
  {"id": "loop", "sequence": ["coder", "spy", "coder", "spy", "coder"], "implementer": "spy"},
  {"id": "w", "sequence": ["coder"], "verify": ["make && make test"]}]}`)
	outside := filepath.Join(t.TempDir(), "private.md")
	ok(t, os.WriteFile(outside, []byte("private"), 0o600))
	ok(t, os.Symlink(outside, p.Path("link.md")))

	result := p.Run("orchestrate", "validate").Exits(3)
	says(t, result.Stderr, `orchestrator.json:2: unknown key "defaultAlais"`, "json:3: databasePath", "json:4: credentialRef holds what looks like a secret",
		"json:5: baseUrl: it must be HTTPS", `json:6: there is no provider "pp"`, `json:7: there is no agent "ghost"`, "json:8: claude runs on the host",
		"json:9: maxAgentVisits", "unbounded", "json:10: an item of args holds what looks like a secret",
		`roster.json:1: there is no workflow "none"`, `roster.json:2: there is no agent "qa"`, `roster.json:3: file: "link.md": refused`, `roster.json:4: there is no agent "codr"`,
		`roster.json:5: workflow "loop": its sequence cycles`, `its implementer "spy"`, "roster.json:6: there are two workflows", "roster.json:6: no shell")
	if all := result.Stdout + result.Stderr; strings.Contains(all, key) || strings.Contains(all, "Zq81") {
		t.Errorf("a secret was quoted: %s", all)
	}
	p.Write(".agent-kit/orchestrator.json", "{\n\"enabled\": true,\n}")
	p.Run("orchestrate", "validate").Exits(3, "orchestrator.json:3: this is not valid JSON")
}

// The files have every key of the format that councils take over, and none of ours.
func TestAnExistingProjectWorksUnchanged(t *testing.T) {
	r := newRig(t, nil)
	r.files["agents/planner.md"] = "\ufeffPlan well.\r\nReally.\r\n"
	r.commit()
	config := `{"schemaVersion": 1, "enabled": true, "defaultWorkflow": "planning", "defaultAlias": "balanced", "databasePath": ".agent-kit/runtime/runtime.sqlite",
"providers": {"p": {"kind": "ollama", "baseUrl": "` + r.server.URL + `/v1", "capabilities": ["text", "tools"], "allowPrivateNetwork": false, "timeoutMs": 120000}},
"modelAliases": {"balanced": {"requiredCapabilities": ["text"], "maxAttempts": 2, "candidates": [{"provider": "p", "model": "m"}]}},
"agentRoutes": {"planner": "balanced"}, "agentExecutors": {"planner": "model"}, "mutationAgents": ["qa-engineer", "gone"], "mcpServers": {},
"cursor": {"enabled": false, "command": "cursor-agent", "args": ["--print", "--output-format", "stream-json", "--force"], "timeoutMs": 900000},
"sandbox": {"provider": "docker", "image": "node:22-bookworm-slim", "network": "none", "allowHostMutations": false, "timeoutMs": 600000, "memoryMb": 2048, "cpus": 2},
"approvals": {"mode": "risk-tiered", "requirePlan": true, "requireFinalCommit": true},
"limits": {"maxSteps": 24, "maxAgentVisits": 2, "maxRetriesPerNode": 2, "maxToolCallsPerAgent": 20, "runTimeoutMs": 3600000}}`
	roster := `{"schemaVersion": 1, "id": "r", "stack": "s", "required": true, "defaultWorkflow": "planning", "principle": "Ship \ud83d\ude80", "handoffRules": ["Be clear."],
"agents": [{"id": "planner", "name": "P", "file": "agents/planner.md", "skills": ["a"], "defaultFor": ["plans"], "handsOffTo": ["qa-engineer"]},
	{"id": "qa-engineer", "skills": ["b"], "handsOffTo": ["planner"]}],
"workflows": [{"id": "planning", "sequence": ["planner", "qa-engineer"], "council": [], "requiredOutputs": ["plan"], "triggers": ["plan"]},
	{"id": "core-change", "sequence": ["planner", "qa-engineer"], "council": ["planner"], "requiredOutputs": [], "triggers": ["api"]}]}`
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(roster)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	r.Write(".agent-kit/orchestrator.json", "\ufeff"+strings.ReplaceAll(config, "\n", "\r\n"))
	r.Write(".agent-kit/agent-roster.json", string(wide))
	r.Git("commit", "--quiet", "--all", "--message=Council")
	r.Run("orchestrate", "validate").Exits(0, `mutationAgents names "gone"`)
	says(t, r.Run("orchestrate", "plan", "Extend the API", "--format=mermaid").Exits(0).Stdout, "flowchart TD", "qa-engineer writes", "on objection")
	r.Run("orchestrate", "run", "Extend the API").Exits(3, "no usable container engine", "sandbox.provider")

	root := r.Dir
	r.Dir = r.Path("agents") // Verbs work from anywhere in the project.
	run := r.approve(r.do(4, "run", "A rapid look"), council.PlanTier, 0)
	says(t, r.calls("planner")[0].System, "Plan well.\nReally.", "Ship 🚀")
	if _, err := os.Stat(filepath.Join(root, ".agent-kit/runtime/runtime.sqlite")); err != nil || run.Workflow != "planning" || r.Git("status", "--porcelain") != "" {
		t.Errorf("%v, in %s", err, encode(run))
	}
}

func TestInit(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Run("orchestrate", "validate").Exits(3, "llm-kit init")
	says(t, p.Run("orchestrate", "status").Exits(0).Stdout, `"runs":[]`)
	p.Write(".agent-kit/agents/planner.md", "Mine.")
	if says(t, p.Run("init").Exits(0).Stdout, `"kept":[".agent-kit/agents/planner.md"]`); p.Read(".agent-kit/agents/planner.md") != "Mine." {
		t.Error("a file was replaced")
	}
	says(t, p.Run("orchestrate", "validate").Exits(0).Stdout, `"enabled":false`, `["planning","core-change","testing","code-review","security-review"]`)
	for goal, want := range map[string]string{
		"Fix paging": "core-change", "Add tests for paging": "testing", "Review paging": "code-review", "Do a security review": "security-review", "Think": "planning",
	} {
		says(t, p.Run("orchestrate", "plan", goal).Exits(0).Stdout, `"workflowId":"`+want+`"`)
	}
	p.Run("orchestrate", "run", "Fix paging").Exits(3, "switched off")
}

func TestInitWritesAQuickstartThatRuns(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	var err error
	p.Env, err = testenv.SuiteEnv(t.TempDir()) // Its check needs the go command.
	ok(t, err)
	p.Run("init", "--quickstart").Exits(0, "llm-kit jobs run quickstart/jobs.yaml")
	says(t, p.Run("jobs", "run", "quickstart/jobs.yaml").Exits(0).Stdout, `"accepted":3`)
}
