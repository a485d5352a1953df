package supervise

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

const jobCount = 8

type detached struct {
	Run    string
	Handle handle
}

// jobsRig has jobs j0 to j7, whose checks each wait for a file named gate-JOB.
// A waiting check leaves a daemon, whose id is in daemon-JOB.
func jobsRig(t *testing.T) (rig, *modelserver.Server) {
	r := newRig(t)
	server := modelserver.Start(t, func(req modelserver.Request) modelserver.Reply { return modelserver.Reply{Text: req.Prompt} })
	r.Registry(clitest.Local("m", server.URL))
	r.Write("check.sh", `job=$(cat)
[ -s gate-$job ] && exit
(setsid sh -c "echo \$\$ >daemon-$job; exec sleep 600" </dev/null >/dev/null 2>&1 &)
`+until("gate-$job"))
	var jobs strings.Builder
	for i := range jobCount {
		fmt.Fprintf(&jobs, "  - {id: j%d, prompt: j%[1]d}\n", i)
	}
	r.Write("jobs.yaml", "max_parallel: 2\ndefaults: {models: [m], contract: [sh, check.sh]}\njobs:\n"+jobs.String())
	return r, server
}

func (r rig) openGates(from, to int) {
	for i := from; i < to; i++ {
		r.Write(fmt.Sprint("gate-j", i), "open")
	}
}

func (r rig) wantAllAcceptedWithOneCallEach(run string, server *modelserver.Server) {
	r.t.Helper()
	var snapshot struct{ Counts map[string]int }
	r.Run("jobs", "status", run).Exits(0).JSON(&snapshot)
	if snapshot.Counts["accepted"] != jobCount || server.Count() != jobCount {
		r.t.Errorf("counts %v after %d calls, want %d accepted with one call each", snapshot.Counts, server.Count(), jobCount)
	}
}

func TestKillTheManagerAndThenTheSupervisor(t *testing.T) {
	r, server := jobsRig(t)
	r.openGates(0, 2)
	script := exec.CommandContext(t.Context(), "sh", "-c",
		`"$0" jobs run jobs.yaml --run-id night --detach >started.json && echo $$ >manager && sleep 600`, testenv.Binary(t, "llm-kit"))
	script.Dir, script.Env, script.SysProcAttr = r.Dir, r.Env, &syscall.SysProcAttr{Setpgid: true}
	manager := r.Launch(script)
	r.pid("manager")
	r.pid("daemon-j2")
	r.pid("daemon-j3")

	if err := syscall.Kill(-manager.Pid, syscall.SIGKILL); err != nil { // Its whole process group.
		t.Fatal(err)
	}
	manager.Wait()
	r.do(0, "running", "adopt", "started.json")
	r.openGates(2, 4)
	daemons := []int{r.pid("daemon-j4"), r.pid("daemon-j5")} // So the run has gone on.

	r.crashSupervisor("started.json")
	if !alive(daemons[0]) || !alive(daemons[1]) {
		t.Fatal("the crash left nothing to adopt")
	}
	r.Run("jobs", "resume", "night", "--detach").Exits(3)
	r.do(0, "cancelled", "adopt", "started.json")
	if left := r.processes(); len(left) > 0 {
		t.Fatalf("adopt left the processes %v", left)
	}

	r.openGates(4, jobCount)
	r.Run("jobs", "resume", "night").Exits(0)
	r.wantAllAcceptedWithOneCallEach("night", server)
	if left := r.processes(); len(left) > 0 {
		t.Errorf("the run left the processes %v", left)
	}
}

func TestDetachedRunIsPausedAndResumed(t *testing.T) {
	r, server := jobsRig(t)
	var first, second detached
	r.Run("jobs", "run", "--detach", "--", "jobs.yaml").Exits(0, "llm-kit jobs status").JSON(&first)
	r.Run("jobs", "status", first.Run).Exits(0)
	r.Run("jobs", "resume", first.Run).Exits(3, "another process")
	r.Run("jobs", "resume", first.Run, "--detach").Exits(3, "another process")
	daemons := []int{r.pid("daemon-j0"), r.pid("daemon-j1")}
	r.do(0, "cancelled", "cancel", first.Handle.RunDir)
	r.wantGone(daemons...)

	r.openGates(0, jobCount)
	r.Run("jobs", "resume", first.Run, "--detach").Exits(0).JSON(&second)
	s := r.do(0, "finished", "inspect", "--wait", second.Handle.RunDir)
	if out := read(t, s.StdoutPath); *s.ReturnCode != 0 || !strings.Contains(out, `"completed"`) {
		t.Errorf("the run exited with %d, and printed %.300s", *s.ReturnCode, out)
	}
	r.wantAllAcceptedWithOneCallEach(first.Run, server)
	r.Run("jobs", "run", "jobs.yaml", "--detach", "--run-id", first.Run).Exits(3, "exists")
}

func TestDetachReportsARefusalAtOnce(t *testing.T) {
	r, server := jobsRig(t)
	r.Run("jobs", "run", r.Write("bad.yaml", "jobz: []"), "--detach").Exits(3, "bad.yaml")
	if _, err := os.Stat(r.Path(".llm-kit/state/supervised")); err == nil {
		t.Error("a supervisor was started for an invalid file")
	}
	// Only the detached process finds this out.
	r.Run("jobs", "run", "jobs.yaml", "--detach", "--allow", "subscription").Exits(3, "consent excludes")
	r.Run("jobs", "resume", "nothing", "--detach").Exits(3, "no such run")
	if server.Count() != 0 {
		t.Errorf("%d calls were made", server.Count())
	}
}

func TestCrashLeavesNoContainer(t *testing.T) {
	engine := testenv.Docker(t, testenv.BusyboxImage)
	r, server := jobsRig(t)
	r.Env = append(r.Env, "DOCKER_HOST="+engine.Host)
	r.Write("jobs.yaml", strings.Replace(r.Read("jobs.yaml"), "defaults: {", "defaults: {sandbox: {image: "+testenv.BusyboxImage+"}, ", 1))
	r.openGates(0, jobCount-2)
	handle := r.Run("jobs", "run", "jobs.yaml", "--run-id", "night", "--detach").Exits(0).Stdout
	r.pid("daemon-j6")
	r.pid("daemon-j7")
	if running := engine.Containers(t, r.Dir); len(running) < 2 {
		t.Fatalf("the containers are %q, want one for each check", running)
	}

	r.crashSupervisor(handle)
	r.do(0, "cancelled", "adopt", handle)
	gone := func() bool { return len(engine.Containers(t, r.Dir)) == 0 }
	clitest.Eventually(t, "the dead run's containers are gone", gone)

	r.openGates(0, jobCount)
	r.Run("jobs", "resume", "night").Exits(0)
	r.wantAllAcceptedWithOneCallEach("night", server)
	if !gone() {
		t.Errorf("the run left the containers %q", engine.Containers(t, r.Dir))
	}
}
