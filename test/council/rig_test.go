// Package council tests "llm-kit orchestrate" on real repositories.
package council

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) {
	if point := os.Getenv(crashVariable); point != "" {
		runUntilKilled(point)
	}
	testenv.Main(m, "llm-kit")
}

type (
	object = map[string]any
	list   = []any
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in: %.6000s", want, text)
		}
	}
}

func encode(v any) string {
	data, _ := json.MarshalIndent(v, "", "\t")
	return string(data)
}

// cast plays each agent by its id. One that has no part approves.
type cast map[string]modelserver.Script

var agentID = regexp.MustCompile(`\(agent ([a-z-]+)\)`)

func who(req modelserver.Request) string { return string(agentID.FindSubmatch(req.Body)[1]) }

func (c cast) play(req modelserver.Request) modelserver.Reply {
	if part := c[who(req)]; part != nil {
		return part(req)
	}
	return verdict("approve", "It looks right.")
}

func verdict(word, summary string) modelserver.Reply {
	return modelserver.Reply{Text: encode(object{"summary": summary, "decision": "go on", "risk": "low", "artifacts": list{}, "verification": list{"all tests pass"}, "verdict": word})}
}

func sentBack(req modelserver.Request) bool { return strings.Contains(req.Prompt, "was sent back") }

// shell runs one script, or after an objection the other, and claims success. It
// runs a script again if it hears that it was interrupted.
func shell(first, second string) modelserver.Script {
	return func(req modelserver.Request) modelserver.Reply {
		if n := len(req.Results); n > 0 && !strings.Contains(req.Results[n-1].Text, "interrupted") {
			return verdict("approve", "Fixed.")
		}
		script := first
		if sentBack(req) {
			script = second
		}
		return modelserver.CallTool("run", object{"argv": list{"sh", "-c", script}})
	}
}

const (
	wrongFix = `echo 'echo $(($1 * $2))' >add.sh`
	rightFix = `echo 'echo $(($1 + $2))' >add.sh`
	goal     = "Make add.sh add"
	allGates = "--allow-gates=plan,network,host,write,commit"
)

// rig is a repository with a bug, and a council whose commands run on the host.
type rig struct {
	*clitest.Project
	t      *testing.T
	server *modelserver.Server
	// config, workflow and files can be changed before commit.
	config, workflow object
	files            map[string]string
}

func newRig(t *testing.T, parts cast) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, server: modelserver.Start(t, parts.play)}
	// No test may find the machine's own engine.
	r.Project = clitest.New(t, "USER=ada", "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none.sock"),
		"GIT_AUTHOR_DATE=2027-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2027-01-01T00:00:00Z")
	r.config = object{
		"schemaVersion": 1, "enabled": true, "mutationAgents": list{"coder"}, "verify": list{"sh check.sh"},
		"providers":    object{"local": r.provider("vllm")},
		"modelAliases": object{"balanced": object{"candidates": list{object{"provider": "local", "model": "m"}}}},
		"sandbox":      object{"provider": "host", "allowHostMutations": true},
	}
	r.workflow = object{"id": "fix", "sequence": list{"coder"}, "council": list{"reviewer"}, "requiredOutputs": list{"the cause"}}
	r.files = map[string]string{
		"add.sh":     "echo $(($1 - $2))\n",
		"check.sh":   `[ "$(sh add.sh 2 3)" = 5 ] || { echo "2 + 3 is not $(sh add.sh 2 3)"; exit 7; }` + "\n",
		".gitignore": "*.local\n",
	}
	return r
}

func (r *rig) provider(kind string) object {
	return object{"kind": kind, "baseUrl": r.server.URL + "/v1", "capabilities": list{"text", "tools"}}
}

func (r *rig) inDocker() *rig {
	r.Env = append(r.Env, "DOCKER_HOST="+testenv.Docker(r.t, testenv.BusyboxImage).Host)
	r.config["sandbox"] = object{"image": testenv.BusyboxImage}
	return r
}

func (r *rig) commit() *rig {
	r.t.Helper()
	var agents list
	for _, id := range []string{"planner", "coder", "reviewer", "auditor"} {
		agents = append(agents, object{"id": id, "skills": list{id}})
	}
	files := maps.Clone(r.files)
	files[".agent-kit/orchestrator.json"] = encode(r.config)
	files[".agent-kit/agent-roster.json"] = encode(object{
		"schemaVersion": 1, "id": "test", "stack": "sh", "required": true, "defaultWorkflow": r.workflow["id"],
		"agents": agents, "workflows": list{r.workflow}, "handoffRules": list{"Be brief."},
	})
	for name, content := range files {
		r.Write(name, content)
	}
	r.Git("init", "--quiet", "--initial-branch=main", "--template=")
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--message=Begin")
	return r
}

// do runs a verb in a new process, which must exit with code and print the run.
func (r *rig) do(code int, args ...string) (run council.Run) {
	r.t.Helper()
	r.Run(append([]string{"orchestrate"}, args...)...).Exits(code).JSON(&run)
	return run
}

// start begins the run "r".
func (r *rig) start(code int, flags ...string) council.Run {
	r.t.Helper()
	return r.do(code, append([]string{"run", goal, "--run-id=r"}, flags...)...)
}

// approve passes the gate that the run waits at, which must be of this tier.
func (r *rig) approve(run council.Run, tier council.Tier, code int) council.Run {
	r.t.Helper()
	if run.Pending == nil || run.Pending.Risk != tier {
		r.t.Fatalf("want the gate %s, got %s", tier, encode(run))
	}
	return r.do(code, "approve", run.ID, "--approval", run.Pending.ID)
}

func (r *rig) commits() string { return r.Git("rev-list", "--all", "--not", "main") }

func (r *rig) calls(agent string) (requests []modelserver.Request) {
	for _, req := range r.server.Requests() {
		if who(req) == agent {
			requests = append(requests, req)
		}
	}
	return requests
}

// events returns the lines of one type in events.jsonl, which must be numbered from 1.
func (r *rig) events(kind string) (found []council.Event) {
	r.t.Helper()
	for i, line := range strings.Split(strings.TrimSpace(r.Read(".agent-kit/runtime/runs/r/events.jsonl")), "\n") {
		var e council.Event
		if ok(r.t, json.Unmarshal([]byte(line), &e)); e.Sequence != i+1 {
			r.t.Fatalf("line %d: %s", i+1, line)
		}
		if e.Type == kind {
			found = append(found, e)
		}
	}
	return found
}

// wantValidStream holds the store's own events to their contract.
func (r *rig) wantValidStream() {
	r.t.Helper()
	db, err := sqlite.Open(r.t.Context(), r.Path(".llm-kit/state/store.db"))
	ok(r.t, err)
	defer db.Close()
	var events []event.Event
	for line, err := range durable.New(db, redact.New()).Events(r.t.Context(), "r") {
		ok(r.t, err)
		e, err := event.Parse(line)
		ok(r.t, err)
		events = append(events, e)
	}
	ok(r.t, event.ValidateStream(events))
}
