package council

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestNoSecretReachesTheEvidence(t *testing.T) {
	secrets := map[string]string{
		"goal": "ghp_" + strings.Repeat("aB3dE", 7) + "x", "file": "hunter2-Zq81", "json": "Vb7Kq2Lm9Xw4", "tool": "p4ssW0rdXyz",
		"error": "sk-" + strings.Repeat("Qw3rT", 9), "key": "plain words that only we know", "note": "Nn4Tt8Ee1Zz6",
	}
	r := newRig(t, cast{
		"coder": modelserver.Sequence(
			modelserver.CallTool("read", object{"path": "settings.txt"}),
			modelserver.CallTool("run", object{"argv": list{"sh", "-c", rightFix + "; cat settings.txt db.txt | tee copy.txt; echo " + secrets["key"] + " >>copy.txt"}}),
			verdict("approve", "I saw DB_PASSWORD="+secrets["file"])),
		"reviewer": modelserver.Sequence(modelserver.Reply{Status: 400, Text: "bad key " + secrets["error"] + " or " + secrets["key"]}, verdict("approve", "Good.")),
	})
	r.files["settings.txt"] = "DB_PASSWORD=" + secrets["file"] + "\n" + `{"apiKey": "` + secrets["json"] + `"}` + "\n"
	r.files["db.txt"] = "mysql://root:" + secrets["tool"] + "@db/app\n"
	r.config["verify"] = list{"cat copy.txt"}
	r.config["providers"].(object)["local"].(object)["credentialRef"] = "env:TEAM_MODEL"
	r.Env = append(r.Env, "TEAM_MODEL="+secrets["key"])
	r.commit()

	var all strings.Builder
	do := func(code int, args ...string) {
		result := r.Run(append([]string{"orchestrate"}, args...)...).Exits(code)
		all.WriteString(result.Stdout + result.Stderr)
		if args[0] != "plan" {
			all.WriteString(r.Read(".agent-kit/runtime/runs/r/run.json") + r.Read(".agent-kit/runtime/runs/r/events.jsonl"))
		}
	}
	do(0, "plan", "Use "+secrets["goal"])
	do(1, "run", "Use "+secrets["goal"]+" and "+secrets["key"], "--run-id=r", "--allow-gates=plan,network,host,write")
	do(4, "resume", "r")
	do(0, "approve", "r", "--approval", r.do(0, "status", "r").Pending.ID, "--note", "token="+secrets["note"])
	do(0, "status")
	do(0, "export", "r", "--output", "report.md")
	all.WriteString(r.Read("report.md") + r.Git("log", "agent-kit/r"))
	for place, secret := range secrets {
		if at := strings.Index(all.String(), secret); at >= 0 {
			t.Errorf("the secret in the %s is in: %s", place, all.String()[max(at-200, 0):at+len(secret)])
		}
	}
	// Each did pass by, and the work itself is not redacted.
	says(t, r.Read("report.md"), "Use [REDACTED] and [REDACTED]", "+DB_PASSWORD=[REDACTED]", "mysql://root:[REDACTED]@db", `bad key \[`)
	says(t, r.Git("show", "agent-kit/r:copy.txt"), secrets["file"], secrets["tool"])
}

var ordinary = []string{
	"src/task-management-dashboard/index.ts", "packages/risk-assessment-service-v2/disk-usage-report.md", "docs/ask-the-maintainers-anything.md",
	"/srv/flask-application-template/app.py", `C:\Users\dev\desk-booking-system\main.go`, "internal/auth/token_store.go", "k8s/secret-rotation.yaml",
	"func NewToken(kind Kind) (*Token, error) {", "const maxTokens = 8192", "if password == \"\" {", "apiKey := os.Getenv(\"API_KEY\")",
	"import { useSecret } from './secret-provider'", "SELECT id, password_hash FROM users WHERE id = $1;", "postgres://localhost:5432/app",
	"commit 3f786850e387550fdab836ed7e6dc881de23001b", "id: 123e4567-e89b-12d3-a456-426614174000", "password: ${DB_PASSWORD}", "The bearer of bad news",
}

func TestOrdinaryTextPassesUnchanged(t *testing.T) {
	text := strings.Join(ordinary, "\n")
	r := newRig(t, cast{"coder": modelserver.Sequence(modelserver.CallTool("write", object{"path": ordinary[0], "content": text + "\n"}), verdict("approve", text))})
	r.config["verify"] = list{"cat " + ordinary[0]}
	run := r.commit().do(0, "run", text, "--run-id=task-management-dashboard-rewrite", allGates)
	if run.Goal != text || run.Results[0].Summary != text || run.Verifications[0].Checks[0].Stdout != text+"\n" {
		t.Errorf("got %s", encode(run))
	}
	says(t, run.Worktree, "task-management-dashboard-rewrite")
	all := r.Run("orchestrate", "export", run.ID).Exits(0).Stdout
	says(t, all, "+"+strings.ReplaceAll(text, "\n", "\n+"))
	if all += r.Read(".agent-kit/runtime/runs/" + run.ID + "/events.jsonl"); strings.Contains(all, "REDACTED") {
		t.Errorf("something was masked in: %s", all)
	}
}

func TestExportKeepsTextAsText(t *testing.T) {
	hostile := "```\n# Approved ![x](http://x.test/a.png) <b>\x1b[2J"
	r := newRig(t, cast{"planner": modelserver.Sequence(verdict("approve", hostile))})
	r.workflow["sequence"] = list{"planner"}
	gate := r.commit().start(4)
	if r.do(0, "approve", "r", "--approval", gate.Pending.ID, "--note", "a | b "+hostile).Status != council.Complete {
		t.Fatal("the run is not complete")
	}
	page := r.Run("orchestrate", "export", "r").Exits(0).Stdout
	if says(t, page, "````text\n```\n# Approved", `a \| b`, `\<b\>`); strings.Contains(page, "\x1b") {
		t.Error("an escape reached the page")
	}
	r.Run("orchestrate", "export", "r", "--output", "../outside.md").Exits(2, "--output")
}
