package overnight

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// persistent plays a model that runs a script until it has seen it finish.
func persistent(script string) modelserver.Script {
	return func(req modelserver.Request) modelserver.Reply {
		if n := len(req.Results); n > 0 && strings.Contains(req.Results[n-1].Text, "finished") {
			return modelserver.Reply{Text: "Fixed."}
		}
		return modelserver.CallTool("run", object{"argv": []string{"sh", "-c", script + "; echo finish''ed"}})
	}
}

func (r *rig) wantOneFixEach(ids []string) {
	r.t.Helper()
	snap := r.status()
	for _, id := range ids {
		branch := snap.want(r.t, id, "accepted").Branch
		if changed := r.Git("diff", "--name-only", "main", branch); changed != "add.sh" || r.Git("rev-parse", branch+"^") != snap.Run.Bases[id] {
			r.t.Errorf("the branch of %s changes %q, or is not one commit", id, changed)
		}
	}
	if refs := strings.Fields(r.Git("for-each-ref", "--format=%(refname)")); len(refs) != len(ids)+1 {
		r.t.Errorf("refs: %v", refs)
	}
	r.wantGC(len(ids), 0)
	if list := r.Git("worktree", "list"); strings.Contains(list, "\n") {
		r.t.Errorf("worktrees are left:\n%s", list)
	}
}

func TestKillsAtRandomPointsOfCodingJobs(t *testing.T) {
	r := newRig(t, persistent(fix))
	r.commit(adder)
	before := r.checkout()
	var ids []string
	for i := range 12 {
		ids = append(ids, fmt.Sprint("j", i))
	}
	// Were it to run twice in one worktree, this setup would fail.
	args := []string{"jobs", "run", r.put("jobs.yaml", tasks(onHost+proved+", setup: mkdir deps", ids...)), "--run-id", "r"}
	random, kills := rand.New(rand.NewPCG(2, 5)), 0
	for ; ; kills++ {
		// Each go makes at least one call, so the run ends however slow the machine is.
		calls, run := r.server.Count(), r.Start(args...)
		clitest.Eventually(t, "it calls or ends", func() bool {
			select {
			case <-run.Done:
				return true
			default:
				return r.server.Count() > calls
			}
		})
		time.Sleep(time.Duration(20+random.IntN(300)) * time.Millisecond)
		if result := run.Crash(); result.Code != -1 {
			result.Exits(0)
			break
		}
		args = []string{"jobs", "resume", "r"}
	}
	t.Logf("%d kills, %d calls", kills, r.server.Count())
	// A kill costs each of the two running jobs at most one call: a lost one, or that after a lost tool.
	if kills == 0 || r.server.Count() > 2*len(ids)+2*kills {
		t.Errorf("%d calls after %d kills", r.server.Count(), kills)
	}
	r.wantOneFixEach(ids)
	r.wantCheckout(before)
}

// processesWith returns the command lines, of containers too, that hold a text.
func processesWith(text string) (lines []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), text) {
			lines = append(lines, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return lines
}

// gated returns a rig whose jobs each start a daemon in their container, and then
// wait for a file aside: gates/JOB. Mark is in the command lines of both.
func gated(t *testing.T, ids ...string) (r *rig, engine *testenv.Engine, file, mark string) {
	mark = fmt.Sprint("mark-", rand.Uint64())
	r = newRig(t, func(req modelserver.Request) modelserver.Reply {
		id := strings.TrimSuffix(strings.TrimPrefix(req.Prompt, "Do task "), ".")
		return persistent(fmt.Sprintf(`(setsid sh -c "sleep 600; : %s-%s" >/dev/null 2>&1 &); until [ -f $GATES/%[2]s ]; do sleep 0.05; done; %s`, mark, id, fix))(req)
	})
	engine = r.withDocker()
	r.commit(adder)
	ok(t, os.Mkdir(r.aside+"/gates", 0o755))
	box := "sandbox: {image: " + testenv.BusyboxImage + ", caches: {GATES: gates}}, "
	return r, engine, r.put("jobs.yaml", "workspace_root: trees\n"+tasks(isolated+box+proved, ids...)), mark
}

func (r *rig) awaitCommands(mark string, ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		clitest.Eventually(r.t, id+" runs its command", func() bool { return len(processesWith(mark+"-"+id)) >= 2 })
	}
}

func TestKillTheManagerAndThenTheSupervisor(t *testing.T) {
	ids := []string{"a", "b", "c", "d", "e"}
	r, engine, file, mark := gated(t, ids...)
	shell := exec.CommandContext(t.Context(), "sh", "-c",
		`"$0" jobs run "$1" --run-id r --detach >$ASIDE/handle && touch $ASIDE/started && exec sleep 600`, testenv.Binary(t, "llm-kit"), file)
	shell.Dir, shell.Env, shell.SysProcAttr = r.Dir, r.Env, &syscall.SysProcAttr{Setpgid: true}
	manager, handle := r.Launch(shell), r.aside+"/handle"
	clitest.Eventually(t, "the run is detached", func() bool { return exists(r.aside + "/started") })
	t.Cleanup(func() { // So that a test which fails leaves no detached run.
		cancel := exec.CommandContext(context.WithoutCancel(t.Context()), testenv.Binary(t, "llm-kit"), "supervise", "cancel", handle)
		cancel.Env = r.Env
		_ = cancel.Run()
	})
	r.awaitCommands(mark, "a", "b")

	ok(t, syscall.Kill(-manager.Pid, syscall.SIGKILL))
	var status struct {
		State      string
		Supervisor struct{ PID int }
	}
	if r.Run("supervise", "adopt", handle).Exits(0).JSON(&status); status.State != "running" {
		t.Fatalf("after its manager died the run is %s", status.State)
	}
	r.put("gates/a", "")
	r.put("gates/b", "")
	r.awaitCommands(mark, "c", "d")

	if live := engine.Containers(t, r.aside); len(live) != 2 {
		t.Errorf("the running jobs have the containers %v, want one each", live)
	}
	ok(t, syscall.Kill(status.Supervisor.PID, syscall.SIGKILL))
	r.Run("supervise", "inspect", "--wait", handle).Exits(1)
	r.Run("supervise", "adopt", handle).Exits(0)
	gone := func() bool {
		return len(engine.Containers(t, r.aside))+len(processesWith(mark))+len(processesWith(file)) == 0
	}
	clitest.Eventually(t, "no process or container is left", gone)

	for _, id := range ids {
		r.put("gates/"+id, "")
	}
	r.Run("jobs", "resume", "r").Exits(0)
	if !gone() {
		t.Errorf("the finished run left %v and %q", engine.Containers(t, r.aside), processesWith(mark))
	}
	// Two calls a job, and one more for each command that was cut short.
	if r.server.Count() != 2*len(ids)+2 {
		t.Errorf("%d calls were made", r.server.Count())
	}
	r.wantOneFixEach(ids)
}

// Field fault 48, and the same for a runner that gets no chance to tidy up.
func TestNoContainerOutlivesACancelOrAKill(t *testing.T) {
	r, engine, file, mark := gated(t, "a", "b")
	run := r.Start("jobs", "run", file, "--run-id", "r")
	r.awaitCommands(mark, "a", "b")
	r.wantGC(0, 0, "--force")
	r.Run("jobs", "cancel", "r", "--job", "a").Exits(0)
	if live := engine.Containers(t, r.aside); len(live) != 1 || len(processesWith(mark+"-a")) > 0 {
		t.Errorf("after one job was cancelled there are %v and %q", live, processesWith(mark))
	}
	run.Crash()
	clitest.Eventually(t, "nothing is left", func() bool { return len(engine.Containers(t, r.aside))+len(processesWith(mark)) == 0 })
	r.put("gates/b", "")
	r.Run("jobs", "resume", "r").Exits(1)
	r.status().want(t, "b", "accepted")
}

// Field fault 47.
func TestACheckThatHangsKeepsItsOutput(t *testing.T) {
	r, mark := newRig(t, echo), fmt.Sprint("mark-", rand.Uint64())
	r.withDocker()
	r.Write("hang.sh", `echo so far; sh -c "sleep 600; : `+mark+`" & wait`)
	r.start("defaults: {models: m, prompt: p, contract: sh hang.sh}\nmax_parallel: 2\njobs: [{id: host}, {id: box, sandbox: {image: "+testenv.BusyboxImage+"}}]", "--timeout", "4").Exits(1)
	snap := r.status()
	for _, id := range []string{"host", "box"} {
		snap.want(t, id, "rejected", "ran out of time: so far")
	}
	if left := processesWith(mark); len(left) > 0 {
		t.Errorf("left: %q", left)
	}
}
