package council

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestOnlyWhatTheCommitHoldsCanPass(t *testing.T) {
	for name, test := range map[string]struct{ script, verify, want string }{
		"an ignored file":     {"echo x >note; touch pass.local", "test -f pass.local", "exited with 1"},
		"a newly ignored one": {"echo pass >>.gitignore; touch pass", "test -f pass", "exited with 1"},
		"an empty folder":     {"echo x >note; mkdir pass", "test -d pass", "exited with 1"},
		"the home":            {"echo x >note; touch ~/pass", "sh -c 'test -f ~/pass'", "exited with 1"},
		"the check itself":    {"echo true >check.sh", "sh check.sh", "which the check rests on"},
		"a check that mends":  {"echo x >note", "sed -i s/-/+/ add.sh", "passed only after they changed"},
		"a guarded file":      {rightFix + "; echo A=1 >.env", "sh check.sh", "which agents may not touch"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, cast{"coder": shell(test.script, "")}).inDocker()
			r.config["verify"], r.config["limits"] = list{test.verify}, object{"maxAgentVisits": 1}
			run := r.commit().start(1, allGates)
			if says(t, run.Error, test.want); run.Status != council.Failed || r.commits() != "" || len(r.calls("reviewer")) > 0 {
				t.Errorf("got %s", encode(run))
			}
		})
	}
}

func TestSetupServesTheAgentAndTheCheck(t *testing.T) {
	r := newRig(t, cast{"coder": shell("cp fix.local add.sh", "")})
	r.files["install.sh"] = strings.Replace(rightFix, "add.sh", "fix.local", 1)
	r.config["sandbox"].(object)["setup"], r.config["verify"] = "sh install.sh", list{"test -f fix.local", "sh check.sh"}
	if run := r.commit().start(0, allGates); r.Git("diff", "--name-only", "main", run.Commit) != "add.sh" {
		t.Errorf("got %s", encode(run))
	}
}

func TestCouncilReviewsInParallelAndSendsBack(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	member := func(first string) modelserver.Script {
		return func(req modelserver.Request) modelserver.Reply {
			if strings.Contains(req.Prompt, "+documented") {
				return verdict("approve", "Good.")
			}
			both.Done()
			both.Wait() // Neither is answered until both have asked.
			return verdict(first, "It lacks a note.")
		}
	}
	r := newRig(t, cast{"coder": shell(rightFix, "echo documented >NOTE"), "reviewer": member("approve"), "auditor": member("object")})
	r.workflow["council"] = list{"reviewer", "auditor"}
	run := r.commit().start(0, allGates)
	says(t, r.calls("coder")[2].Prompt, "auditor objects: It lacks a note.")
	says(t, r.calls("reviewer")[0].Prompt, "sh check.sh: exit code 0")
	if r.Git("show", run.Commit+":NOTE") != "documented" || len(run.Verifications) != 2 {
		t.Errorf("got %s", encode(run))
	}
}

func TestAFailedRunKeepsAllAndResumes(t *testing.T) {
	for limit, value := range map[string]int{"maxAgentVisits": 2, "maxSteps": 4} {
		t.Run(limit, func(t *testing.T) {
			bad, good := shell(wrongFix, wrongFix), shell("", rightFix)
			r := newRig(t, cast{"coder": func(req modelserver.Request) modelserver.Reply {
				if req.Number <= 4 {
					return bad(req)
				}
				return good(req)
			}})
			r.config["limits"] = object{"maxAgentVisits": 10, limit: value}
			failed := r.commit().start(1, allGates)
			says(t, failed.Error, limit)
			says(t, r.Git("worktree", "list")+r.Git("branch")+r.Read(".agent-kit/runtime/runs/r/run.json"), failed.Worktree, "agent-kit/r", `"status": "failed"`)
			if r.server.Count() != 4 || failed.Verified {
				t.Fatalf("%d calls in %s", r.server.Count(), encode(failed))
			}
			if done := r.do(0, "resume", "r"); r.commits() != done.Commit || r.server.Count() != 7 {
				t.Errorf("%d calls in %s", r.server.Count(), encode(done))
			}
		})
	}
}

func TestAnUnusableResultIsAFailure(t *testing.T) {
	cut := verdict("approve", "Whole JSON, and yet cut off.")
	cut.Finish = modelserver.Length
	read := modelserver.Call{Name: "list"}
	for name, test := range map[string]struct {
		agent string
		reply modelserver.Reply
		calls int
		want  string
	}{
		"prose":                {"coder", modelserver.Reply{Text: "All done!"}, 3, "gave no result"},
		"cut off":              {"coder", cut, 1, "gave no result"},
		"a reader is retried":  {"reviewer", cut, 3, "gave no result"},
		"no verdict":           {"reviewer", modelserver.Reply{Text: `{"summary":"s","decision":"d","risk":"r"}`}, 9, "verdict"},
		"too many tool calls":  {"coder", modelserver.Reply{Calls: []modelserver.Call{read, read, read}}, 3, "more than 5 tool calls"},
		"a server's rejection": {"reviewer", modelserver.Reply{Status: 400, Text: "no such model"}, 1, "no such model"},
	} {
		t.Run(name, func(t *testing.T) {
			parts := cast{"coder": shell(rightFix, "")}
			parts[test.agent] = modelserver.Sequence(test.reply)
			r := newRig(t, parts)
			r.config["limits"] = object{"maxToolCallsPerAgent": 5}
			run := r.commit().start(1, allGates)
			if says(t, run.Error, test.want); len(r.calls(test.agent)) != test.calls || r.commits() != "" {
				t.Errorf("%d calls in %s", len(r.calls(test.agent)), encode(run))
			}
		})
	}
}

func TestTimeLimit(t *testing.T) {
	r := newRig(t, cast{"planner": modelserver.Sequence(modelserver.Reply{Hang: true})})
	r.workflow["sequence"], r.config["limits"] = list{"planner"}, object{"runTimeoutMs": 1000}
	says(t, r.commit().start(1, allGates).Error, "runTimeoutMs")
}

func TestPlanningCannotWrite(t *testing.T) {
	r := newRig(t, cast{
		"coder":    modelserver.Sequence(modelserver.CallTool("write", object{"path": "x", "content": "x"}), verdict("approve", "Planned.")),
		"reviewer": modelserver.Sequence(verdict("object", "It is vague.")),
	})
	r.workflow["id"] = "planning"
	run := r.commit().start(0, "--allow-gates=plan")
	if slices.Contains(r.calls("coder")[0].Tools, "write") || run.Changed || run.Results[1].Verdict != "object" || r.Git("-C", run.Worktree, "status", "--porcelain") != "" {
		t.Errorf("got %s", encode(run))
	}
}

func TestDestructiveCommandsAreRefusedInAShellToo(t *testing.T) {
	r := newRig(t, cast{"coder": shell("true; /bin/rm .gitignore", rightFix)})
	run := r.commit().start(0, allGates)
	if says(t, r.calls("coder")[1].Results[0].Text, "denies this command"); len(run.Change.Files) != 1 {
		t.Errorf("got %s", encode(run))
	}
}

func TestCandidatesAreTriedInOrder(t *testing.T) {
	r := newRig(t, cast{"planner": func(req modelserver.Request) modelserver.Reply {
		if req.Model == "first" {
			return modelserver.Reply{Status: 500, Text: "on fire"}
		}
		return verdict("approve", "Planned.")
	}})
	plain, keyless, vendor := r.provider("vllm"), r.provider("vllm"), r.provider("anthropic")
	plain["capabilities"], keyless["credentialRef"], vendor["baseUrl"] = list{"text"}, "env:UNSET_KEY", r.server.URL
	r.Env = append(r.Env, "ANTHROPIC_API_KEY=the-vendors-own-dummy-key")
	r.config["providers"] = object{"plain": plain, "keyless": keyless, "a": r.provider("vllm"), "b": vendor}
	r.config["modelAliases"] = object{"balanced": object{"candidates": list{
		object{"provider": "plain", "model": "no-tools"}, object{"provider": "keyless", "model": "k"}, object{"provider": "a", "model": "first"},
		object{"provider": "b", "model": "second", "price": object{"input": 1, "output": 100}}, object{"provider": "a", "model": "past-the-limit"},
	}}}
	r.workflow["sequence"], r.workflow["council"] = list{"planner"}, list{}
	gate := r.commit().start(4, "--allow-gates=plan", "--budget=0.01")
	says(t, gate.Pending.Detail, "your credential env:UNSET_KEY to "+r.server.URL)
	blocked := r.approve(gate, council.NetworkTier, 4)
	run := r.do(0, "resume", "r", "--budget=5")
	if blocked.Status != council.Blocked || run.Cost.Spent == 0 {
		t.Errorf("got %s, and then %s", encode(blocked), encode(run))
	}

	var got []string
	for _, a := range r.events("provider_selected")[0].Data["attempts"].(list) {
		got = append(got, a.(object)["model"].(string)+" "+a.(object)["outcome"].(string))
	}
	if want := []string{"no-tools capability-mismatch", "k error", "first error", "second selected"}; !slices.Equal(slices.Compact(got), want) {
		t.Errorf("got %q, want %q", got, want)
	}
	last := r.calls("planner")[r.server.Count()-1]
	if last.Model != "second" || last.Path != "/v1/messages" || strings.Contains(encode(last.Header), "vendors-own") {
		t.Errorf("the last request was for %s at %s, with %v", last.Model, last.Path, last.Header)
	}
}

func TestMoreSkippedCandidatesThanAnEventHolds(t *testing.T) {
	r := newRig(t, cast{"planner": func(modelserver.Request) modelserver.Reply { return verdict("approve", "Planned.") }})
	plain := r.provider("vllm")
	plain["capabilities"] = list{"text"}
	r.config["providers"] = object{"plain": plain, "a": r.provider("vllm")}
	var candidates list
	for i := range 300 {
		candidates = append(candidates, object{"provider": "plain", "model": strings.Repeat("m", i/3+1) + string(rune('a'+i%3))})
	}
	r.config["modelAliases"] = object{"balanced": object{"candidates": append(candidates, object{"provider": "a", "model": "able"})}}
	r.workflow["sequence"], r.workflow["council"] = list{"planner"}, list{}
	r.commit().start(0, "--allow-gates=plan")
	if got := r.calls("planner"); len(got) != 1 || got[0].Model != "able" {
		t.Errorf("the planner made %d calls", len(got))
	}
}
