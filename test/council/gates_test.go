package council

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestSecondPatchPassesAndOneCommitResults(t *testing.T) {
	r := newRig(t, cast{"coder": shell(wrongFix+"; exit 3", rightFix)}).inDocker()
	r.workflow["sequence"], r.workflow["council"] = list{"planner", "coder"}, list{"reviewer", "auditor"}
	r.commit()
	ok(t, os.Chmod(r.Write(".git/hooks/reference-transaction", "#!/bin/sh\ntouch "+r.Path("hook-ran")+"\n"), 0o700))

	run := r.start(4)
	if want := fmt.Sprintf("approval-%.10x", sha256.Sum256([]byte("r\x00plan"))); run.Pending.ID != want || r.server.Count() != 0 {
		t.Fatalf("after %d calls the gate is %s, want %s", r.server.Count(), run.Pending.ID, want)
	}
	run = r.approve(r.approve(run, council.PlanTier, 4), council.WriteTier, 4)
	says(t, run.Pending.Detail+run.Pending.Diff, "exit code 0: sh check.sh", "+echo $(($1 + $2))")
	if r.commits() != "" {
		t.Fatal("there is a commit before the final gate")
	}
	shown := run.Pending.Tree
	run = r.approve(run, council.CommitTier, 0)

	if r.commits() != run.Commit || r.Git("rev-parse", "agent-kit/r^{tree}") != shown || !run.Verified {
		t.Errorf("commits %q, run %s", r.commits(), encode(run))
	}
	says(t, r.Git("log", "-1", "--format=%B%P", run.Commit), goal+"\n\nAgent-Kit-Run: r\n"+r.Git("rev-parse", "main"))
	if status := r.Git("status", "--porcelain"); status != "" {
		t.Errorf("the checkout changed: %s", status)
	}
	coder := r.calls("coder")
	says(t, coder[1].Results[0].Text, "exit code 3")
	says(t, coder[2].Prompt, "exited with 7: 2 + 3 is not 6")
	for _, id := range []string{"planner", "reviewer", "auditor"} {
		if got := r.calls(id); len(got) != 1 || !slices.Equal(got[0].Tools, []string{"read", "list", "search"}) {
			t.Errorf("%s was asked %d times, with %q", id, len(got), got[0].Tools)
		}
	}
	page := r.Run("orchestrate", "export", "r").Exits(0).Stdout
	says(t, page, "| final-commit | approval-", "| approve | ada |", "| coder | local | m | selected |", "| exit code 3 |",
		"| the runner | sh check.sh | exit code 7 |", "+echo $(($1 + $2))", "Cost: ")
	says(t, r.Read(".agent-kit/runtime/runs/r/run.json"), `"status": "complete"`, run.Commit)
	if info, err := os.Stat(r.Path(".agent-kit/runtime/runs/r/run.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("run.json: %v, %v", info, err)
	}
	r.wantValidStream()
}

func TestADecisionIsSpentOnce(t *testing.T) {
	r := newRig(t, cast{"coder": shell(rightFix, "")}).commit()
	first := r.start(4).Pending.ID
	r.Run("orchestrate", "approve", "r").Exits(4, "Start this plan?", "Nothing was decided", "llm-kit orchestrate approve r --approval "+first)
	r.Run("orchestrate", "resume", "r", "--decision=reject").Exits(4, "--decision reject --approval "+first)
	ahead := fmt.Sprintf("approval-%.10x", sha256.Sum256([]byte("r\x00mutation")))
	r.Run("orchestrate", "approve", "r", "--approval", ahead).Exits(2, "no such interrupt")

	second := r.do(4, "approve", "r", "--approval", first, "--note=fine", "--actor=grace").Pending.ID
	before := r.Read(".agent-kit/runtime/runs/r/events.jsonl")
	again := r.do(4, "approve", "r", "--approval", first, "--note=other")
	r.do(4, "resume", "r")
	r.Run("orchestrate", "resume", "r", "--decision=reject", "--approval", first).Exits(2, "was approved")
	if a := again.Approvals[0]; again.Pending.ID != second || a.Note != "fine" || a.Actor != "grace" || r.Read(".agent-kit/runtime/runs/r/events.jsonl") != before {
		t.Errorf("a repeat changed the run: %s", encode(again))
	}

	if run := r.do(1, "resume", "r", "--decision=reject", "--approval", second, "--note=not here"); run.Status != council.Cancelled || run.Error != "not here" {
		t.Errorf("got %s", encode(run))
	}
	if r.do(1, "resume", "r", allGates).Status != council.Cancelled || r.server.Count() != 0 {
		t.Error("a rejected run went on")
	}
}

func TestATreeChangedAfterTheGateIsNotCommitted(t *testing.T) {
	r := newRig(t, cast{"coder": shell(rightFix, "")}).commit()
	shown := r.start(4, "--allow-gates=plan,host,write")
	ok(t, os.WriteFile(filepath.Join(shown.Worktree, "late.txt"), []byte("late\u202e\n"), 0o600))
	next := r.approve(shown, council.CommitTier, 4)
	if r.commits() != "" || next.Pending.ID == shown.Pending.ID || next.Pending.Tree == shown.Pending.Tree || len(next.Verifications) != 2 {
		t.Fatalf("commits %q, run %s", r.commits(), encode(next))
	}
	r.Run("orchestrate", "approve", "r", "--approval", shown.Pending.ID).Exits(4, "Nothing has changed", `+late\u202e`)

	ok(t, os.RemoveAll(next.Worktree)) // It is put back as it was last seen.
	if done := r.approve(next, council.CommitTier, 0); r.Git("rev-parse", done.Commit+"^{tree}") != next.Pending.Tree || !done.Approvals[0].InAdvance || done.Approvals[3].InAdvance {
		t.Errorf("got %s", encode(done))
	}
}

func TestAnEditCannotWidenARun(t *testing.T) {
	r := newRig(t, cast{"coder": shell(rightFix, "")}).commit()
	run := r.start(4, "--allow-gates=plan,host")
	r.config["mutationAgents"], r.config["verify"] = list{"coder", "reviewer"}, list{"true"}
	r.config["approvals"], r.config["providers"] = object{"requireFinalCommit": false}, "not even valid"
	r.Write(".agent-kit/orchestrator.json", encode(r.config))
	run = r.approve(run, council.WriteTier, 4)
	says(t, run.Pending.Detail, "sh check.sh")
	if slices.Contains(r.calls("reviewer")[0].Tools, "write") {
		t.Error("the reviewer could write")
	}
}

func TestUncheckedWorkNeedsTheFinalGate(t *testing.T) {
	r := newRig(t, cast{"coder": shell(wrongFix, "")})
	r.config["verify"], r.config["approvals"] = list{}, object{"requirePlan": false, "requireFinalCommit": false}
	run := r.commit().start(4, "--allow-gates=host,write")
	if says(t, run.Pending.Detail, "NOT VERIFIED"); r.approve(run, council.CommitTier, 0).Verified {
		t.Error("the run calls itself verified")
	}
}

func TestDirtyCheckout(t *testing.T) {
	r := newRig(t, cast{"coder": shell(rightFix+"; ls >seen", "")}).commit()
	r.Write("draft.txt", "mine")
	r.Write("check.sh", "exit 1")
	r.Run("orchestrate", "run", goal).Exits(3, "draft.txt", "--acknowledge-dirty-base")
	run := r.start(0, "--acknowledge-dirty-base", allGates)
	if seen := r.Git("show", run.Commit+":seen"); strings.Contains(seen, "draft") || r.Read("check.sh") != "exit 1" || r.events("run_started")[0].Data["excludedDirtyChanges"] != true {
		t.Errorf("the agent saw %q", seen)
	}
}

func TestACheckedOutBranchIsNotMoved(t *testing.T) {
	r := newRig(t, cast{"coder": shell(rightFix, "")}).commit()
	run := r.start(4, "--allow-gates=plan,host,write")
	r.Git("switch", "--quiet", "agent-kit/r")
	says(t, r.approve(run, council.CommitTier, 3).Error, "checked out")
	r.Git("switch", "--quiet", "main")
	if done := r.do(0, "resume", "r"); r.commits() != done.Commit || len(done.Approvals) != 4 {
		t.Errorf("got %s", encode(done))
	}
}

func TestCancelFromAnotherProcess(t *testing.T) {
	r := newRig(t, cast{"coder": modelserver.Sequence(modelserver.Reply{Hang: true})}).commit()
	working := r.Start("orchestrate", "run", goal, "--run-id=r", allGates)
	clitest.Eventually(t, "the model is asked", func() bool { return r.server.Count() == 1 })
	if run := r.do(0, "status", "r"); run.Status != council.Running || run.ActiveAgent != "coder" {
		t.Errorf("got %s", encode(run))
	}
	r.Run("orchestrate", "resume", "r").Exits(3, "another process")
	r.do(0, "cancel", "r")
	working.Wait().Exits(1, "cancelled")
	says(t, r.Read(".agent-kit/runtime/runs/r/run.json"), `"status": "cancelled"`)
}
