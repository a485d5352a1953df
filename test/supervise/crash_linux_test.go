package supervise

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func TestAdoptStopsWhatADeadSupervisorLeft(t *testing.T) {
	r := newRig(t)
	// One orphan is known only from the records, and one only by its environment.
	dir := r.start("echo x >>ran\n"+daemon("recorded", "env -i")+until("go")+daemon("marked", "")+"exec sleep 600",
		"--grace", "0.1", "--cancel-argv", checkGone("marked"))
	recorded := r.pid("recorded")
	clitest.Eventually(t, "the orphan is recorded", func() bool {
		tree, _ := os.ReadFile(dir + "/tree.json")
		return strings.Contains(string(tree), fmt.Sprintf(`"pid":%d,`, recorded))
	})
	supervisor := r.do(0, "running", "inspect", dir).Supervisor.PID
	if err := syscall.Kill(supervisor, syscall.SIGSTOP); err != nil { // It sees no more.
		t.Fatal(err)
	}
	r.Write("go", "now")
	marked := r.pid("marked")
	r.crashSupervisor(dir)

	s := r.do(1, "indeterminate", "inspect", dir)
	if !slices.Contains(s.Survivors, process{recorded}) || !slices.Contains(s.Survivors, process{marked}) || !alive(recorded) || !alive(marked) {
		t.Fatalf("inspect must list %d and %d, and leave them alone: %v", recorded, marked, s.Survivors)
	}
	r.Run("supervise", "start", "true").Exits(3, "adopt it")

	r.do(0, "cancelled", "adopt", dir)
	if left := r.processes(); len(left) > 0 || r.Read("cancels") != "x\n" || r.Read("ran") != "x\n" {
		t.Errorf("left %v; the cancel command ran %q, and the command %q", left, r.Read("cancels"), r.Read("ran"))
	}
	r.do(0, "finished", "inspect", "--wait", r.start("true"))
}

func TestReusedProcessIDIsLeftAlone(t *testing.T) {
	r := newRig(t)
	dir := r.start("exec sleep 600")
	child := r.do(0, "running", "inspect", dir).Child.PID
	r.crashSupervisor(dir)

	time.Sleep(20 * time.Millisecond) // Start times count hundredths of a second.
	bystander := exec.CommandContext(t.Context(), "sleep", "600")
	bystander.Env, bystander.SysProcAttr = r.Env, &syscall.SysProcAttr{Setsid: true}
	pid := r.Launch(bystander).Pid
	reused := strings.Replace(read(t, dir+"/child.json"), `"pid":`+strconv.Itoa(child), `"pid":`+strconv.Itoa(pid), 1)
	if err := os.WriteFile(dir+"/child.json", []byte(reused), 0o600); err != nil {
		t.Fatal(err)
	}
	if s := r.do(0, "cancelled", "cancel", dir); s.Child.PID != pid || !alive(pid) {
		t.Errorf("process %d, which only has the id of the record %d, was killed", pid, s.Child.PID)
	}
}

// TestManagerKilledInTheHandshake checks that wherever it dies, the command is
// either under control or never started, and the lease can be had again.
func TestManagerKilledInTheHandshake(t *testing.T) {
	r := newRig(t)
	random, seen := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	for i := range 20 {
		dir, ran := fmt.Sprint("run", i), fmt.Sprint("ran", i)
		manager := r.Start("supervise", "start", "--run-dir", dir, "sh", "-c", "touch "+ran+"; exec sleep 600")
		for deadline := time.Now().Add(time.Minute); !r.exists(dir + "/intent.json"); time.Sleep(100 * time.Microsecond) {
			if time.Now().After(deadline) {
				t.Fatalf("no intent was saved: %+v", manager.Crash())
			}
		}
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(17))) * time.Microsecond)
		manager.Crash()
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)

		var s status
		r.Run("supervise", "cancel", dir).Exits(0).JSON(&s)
		clitest.Eventually(t, "no process is left", func() bool { return len(r.processes()) == 0 })
		if seen[s.State]++; s.Alive || s.State == "refused" && r.exists(ran) {
			t.Fatalf("kill %d: the state is %s, and the command ran: %t", i, s.State, r.exists(ran))
		}
	}
	t.Log(seen)
}
