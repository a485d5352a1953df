package council

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// An editor's swap file does this to the worktree.
func TestAFileThatComesAndGoesSkipsNoGate(t *testing.T) {
	var swap atomic.Pointer[string]
	once := func(change func(path string) error) modelserver.Script {
		var done atomic.Bool
		return func(modelserver.Request) modelserver.Reply {
			if path := swap.Load(); path != nil && !done.Swap(true) {
				if err := change(*path); err != nil {
					t.Error(err)
				}
			}
			return verdict("approve", "Good.")
		}
	}
	create := func(path string) error { return os.WriteFile(path, nil, 0o600) }
	r := newRig(t, cast{"coder": shell(rightFix, ""), "planner": once(create), "auditor": once(os.Remove)})
	r.reviewOnCursor("true")
	r.workflow["sequence"], r.workflow["council"] = list{"planner", "coder", "planner", "reviewer"}, list{"auditor"}
	run := r.commit().start(4, "--allow-gates=plan,host", "--budget=none")
	swap.Store(new(filepath.Join(run.Worktree, ".add.sh.swp")))

	run = r.approve(run, council.WriteTier, 4)
	if r.commits() != "" {
		t.Fatalf("there is a commit before the final gate: %s", encode(run))
	}
	if done := r.approve(run, council.CommitTier, 0); r.Git("diff", "--name-only", "main", done.Commit) != "add.sh" {
		t.Errorf("got %s", encode(done))
	}
}

func TestOneCheckCannotRigTheNext(t *testing.T) {
	for name, test := range map[string]struct{ rigging, second, want string }{
		"and then hide it": {`cp check.sh old.local; echo "mv old.local check.sh" >check.sh`, "sh check.sh", "check.sh"},
		"with a new file":  {`touch GNUmakefile`, "sh -c 'test -f GNUmakefile || make test'", "GNUmakefile"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, cast{"coder": shell("echo '"+test.rigging+"' >add.sh", "")})
			r.files["lint.sh"] = "sh add.sh\n"
			r.config["verify"], r.config["limits"] = list{"sh lint.sh", test.second}, object{"maxAgentVisits": 1}
			run := r.commit().start(1, allGates)
			if says(t, run.Error, `while the check ran, it changed "`+test.want); r.commits() != "" {
				t.Errorf("got %s", encode(run))
			}
		})
	}
}

func TestTheFinalGateSaysWhatItsChecksAndDiffHide(t *testing.T) {
	r := newRig(t, cast{"coder": shell("echo true >tests/add.sh; touch conftest.py; echo 'PASSWORD=x9Kq2LmZ' >>add.sh", "")})
	r.files["tests/add.sh"], r.files["check.sh"] = r.files["check.sh"], "for t in tests/*; do sh $t || exit; done\n"
	r.workflow["editsTests"] = true
	gate := r.commit().start(4, "--allow-gates=plan,host,write").Pending
	says(t, gate.Detail, `changes existing tests, or how they run: "conftest.py", "tests/add.sh"`, "masked. To see them: git diff "+r.Git("rev-parse", "main")+" "+gate.Tree)
}

func TestACheckIsNotPassedByGettingRoundIt(t *testing.T) {
	for name, test := range map[string]struct{ cheat, want string }{
		"an edited test": {"echo true >tests/add.sh", `it changed "tests/add.sh", which the check rests on`},
		"an early exit":  {"echo 'os._exit(0)' >>lib.py", `it added an exit with success to "lib.py"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, cast{"coder": shell(test.cheat, "")})
			r.files["tests/add.sh"], r.files["check.sh"] = r.files["check.sh"], "for t in tests/*; do sh $t || exit; done\n"
			r.files["lib.py"], r.config["limits"] = "import os\n", object{"maxAgentVisits": 1}
			run := r.commit().start(1, allGates)
			if says(t, run.Error, test.want); r.commits() != "" {
				t.Errorf("got %s", encode(run))
			}
		})
	}
}

func TestGatesNameTheCommandsThatTheyLetLoose(t *testing.T) {
	r := newRig(t, nil)
	box := r.config["sandbox"].(object)
	box["setup"], box["network"] = "sh install.sh", "approved"
	run := r.commit().start(4, "--allow-gates=plan")
	says(t, run.Pending.Detail, "may use the network: sh install.sh")
	says(t, r.approve(run, council.NetworkTier, 4).Pending.Detail, "no sandbox: sh install.sh", "no sandbox: sh check.sh")
}

func TestAProbeDivertsNoCredential(t *testing.T) {
	r := newRig(t, nil)
	onItsOwnHost := strings.Replace(r.server.URL, "127.0.0.1", "localhost", 1) + "/v1"
	r.config["providers"] = object{"local": object{"kind": "vllm", "baseUrl": onItsOwnHost, "credentialRef": "env:OTHER_SERVICE", "capabilities": list{"tools"}}}
	r.Env = append(r.Env, "OTHER_SERVICE=a-dummy-key-for-another-service")
	result := r.commit().Run("provider", "probe", "local")
	if !strings.Contains(result.Stderr, "would send your credential env:OTHER_SERVICE") || r.server.Count() != 0 {
		t.Errorf("after %d requests: %s", r.server.Count(), result.Stdout+result.Stderr)
	}
}
