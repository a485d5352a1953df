package supervise

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func TestCommandOutlivesItsManager(t *testing.T) {
	r := newRig(t)
	r.Write("sub/keep", "")
	printed := r.Run("supervise", "start", "--cwd", "sub", "--env", "WORD=s3cret", "--cancel-argv", `["touch","../cancelled"]`,
		"--", "sh", "-c", until("../go")+`echo "${#WORD} $1 ${PWD##*/}"; echo oops >&2; exit 7`, "sh", "$HOME *").Exits(0).Stdout
	if !regexp.MustCompile(`^\{"nonce":"[0-9a-f]{32}","run_dir":"/[^"]+","schema":1\}\n$`).MatchString(printed) {
		t.Fatalf("the handle is %s", printed)
	}
	running := r.do(0, "running", "inspect", printed)
	r.do(0, "running", "adopt", r.Write("handle.json", printed))
	r.Pipe(printed, "supervise", "inspect", "-").Exits(0)
	if !alive(running.Child.PID) {
		t.Fatal("adopt did not leave a supervised command alone")
	}

	r.Write("go", "now")
	s := r.do(0, "finished", "inspect", "--wait", "handle.json")
	if out, errs := read(t, s.StdoutPath), read(t, s.StderrPath); *s.ReturnCode != 7 || out != "6 $HOME * sub\n" || errs != "oops\n" {
		t.Errorf("it exited with %d, and wrote %q and %q", *s.ReturnCode, out, errs)
	}
	r.do(0, "finished", "cancel", "handle.json")
	r.do(0, "finished", "adopt", "handle.json")
	if r.exists("cancelled") {
		t.Error("the cancel command ran after the command had finished")
	}

	files, _ := filepath.Glob(s.Handle.RunDir + "/*")
	for _, path := range append(files, s.Handle.RunDir) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private", path)
		} else if !info.IsDir() && strings.Contains(read(t, path), "s3cret") {
			t.Errorf("%s holds a variable's value", path)
		}
	}
	if r.Read(".llm-kit/state/.gitignore") != "*\n" {
		t.Error("the records are not hidden from git")
	}
}

func TestDoubleForkCannotEscape(t *testing.T) {
	r := newRig(t)
	// The command exits at once, and the orphan has no mark, session or parent of the command's.
	dir := r.start(daemon("orphan", "env -i")+until("orphan"), "--grace", "0.1")
	r.do(0, "finished", "inspect", "--wait", dir)
	r.wantGone(r.pid("orphan"))
}

func TestDeadOrphansAreReaped(t *testing.T) {
	r := newRig(t)
	dir := r.start(`(sh -c 'sleep 0.1; echo $$ >orphan' &); exec sleep 600`)
	orphan := r.pid("orphan")
	clitest.Eventually(t, "the orphan is no zombie", func() bool { return syscall.Kill(orphan, 0) != nil })
	r.do(0, "cancelled", "cancel", dir)
}

// checkGone is a cancel command that fails if the process in a file still runs.
func checkGone(pidFile string) string {
	return `["sh","-c","echo ran; echo x >>cancels; ! grep -qs ') [^Z] ' /proc/$(cat ` + pidFile + `)/stat"]`
}

func TestCancelStopsTheTreeAndThenRunsTheCancelCommand(t *testing.T) {
	r := newRig(t)
	dir := r.start(daemon("orphan", "env -i")+`echo $$ >shell; sleep 600 & wait`, "--grace", "0.1", "--cancel-argv", checkGone("orphan"))
	orphan, shell := r.pid("orphan"), r.pid("shell")
	s := r.do(0, "cancelled", "cancel", dir, "--reason", "wrong branch")
	r.wantGone(orphan, shell)
	if s.Detail != "wrong branch" || s.Result.Cancel.Stdout != "ran\n" {
		t.Errorf("detail %q, cancel command %+v", s.Detail, s.Result.Cancel)
	}
	r.do(0, "cancelled", "cancel", dir)
	if r.Read("cancels") != "x\n" {
		t.Error("the cancel command ran again after it had succeeded")
	}
}

func TestGraceLetsACommandCleanUp(t *testing.T) {
	r := newRig(t)
	dir := r.start(`trap 'sleep 0.2 && touch cleaned; exit' TERM; echo $$ >shell; while :; do sleep 0.02; done`, "--grace", "600")
	r.pid("shell")
	r.do(0, "cancelled", "cancel", dir)
	if !r.exists("cleaned") {
		t.Error("the command got no SIGTERM, or what it ran on getting it was stopped")
	}
}

func TestCancelThatOutlastsItsWaitStands(t *testing.T) {
	r := newRig(t)
	argv, _ := json.Marshal([]string{"sh", "-c", until("go")})
	dir := r.start("exec sleep 600", "--cancel-argv", string(argv), "--cancel-timeout", "600")
	r.do(1, "cancelling", "cancel", dir, "--wait", "0.05")
	r.Write("go", "now")
	r.do(0, "cancelled", "inspect", "--wait", dir)
}

func TestTimeout(t *testing.T) {
	r := newRig(t)
	dir := r.start("exec sleep 600", "--timeout", "0.1", "--cancel-argv", `["touch","cancelled"]`)
	s := r.do(0, "timeout", "inspect", "--wait", dir)
	r.wantGone(s.Child.PID)
	if !r.exists("cancelled") {
		t.Error("the cancel command did not run")
	}
}

func TestSupervisorToldToStopCancels(t *testing.T) {
	r := newRig(t)
	dir := r.start("exec sleep 600")
	if err := syscall.Kill(r.do(0, "running", "inspect", dir).Supervisor.PID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	r.do(0, "cancelled", "inspect", "--wait", dir)
}

func TestFailedCancelCommandKeepsTheLease(t *testing.T) {
	r := newRig(t)
	dir := r.start("exec sleep 600", "--cancel-argv", `["sh","-c","echo locked >&2; test -e mended"]`)
	s := r.do(1, "indeterminate", "cancel", dir)
	if c := s.Result.Cancel; c.ReturnCode != 1 || c.Stderr != "locked\n" {
		t.Errorf("the cancel command's result is %+v", c)
	}
	r.Run("supervise", "start", "true").Exits(3, dir, "indeterminate: adopt it")
	r.do(1, "indeterminate", "adopt", dir)

	r.Write("mended", "")
	r.do(0, "cancelled", "adopt", dir)
	r.do(0, "finished", "inspect", "--wait", r.start("true"))
}

func TestLeaseAdmitsOneOfMany(t *testing.T) {
	r := newRig(t)
	var starts []*clitest.Process
	for range 6 {
		starts = append(starts, r.Start("supervise", "start", "sh", "-c", "echo x >>ran; echo $$ >pid; exec sleep 600"))
	}
	var winners []string
	for _, start := range starts {
		if result := start.Wait(); result.Code == 0 {
			winners = append(winners, result.Stdout)
		} else {
			result.Exits(3, "is held by")
		}
	}
	if r.pid("pid"); len(winners) != 1 || r.Read("ran") != "x\n" {
		t.Fatalf("%d commands started, and ran holds %q", len(winners), r.Read("ran"))
	}
	r.do(0, "finished", "inspect", "--wait", r.start("true", "--lease", "none"))
	r.do(0, "finished", "inspect", "--wait", r.start("true", "--lease", "other.json"))
	r.do(0, "cancelled", "cancel", ".llm-kit/state/supervised/lease.json")
}

func TestBadInput(t *testing.T) {
	r := newRig(t)
	r.Run("supervise", "start").Exits(2)
	r.Run("supervise", "start", "--cancel-argv", "make clean", "true").Exits(2, "JSON array")
	r.Run("supervise", "start", "--timeout", "-1", "true").Exits(2, "above zero")
	r.Run("supervise", "start", "--env", "WORD", "true").Exits(3, "NAME=value")
	r.Run("supervise", "start", "--run-dir", ".", "true").Exits(3, "needs a new one")
	r.Run("supervise", "start", "--cwd", "nowhere", "true").Exits(3, "working directory")
	r.Run("supervise", "start", "--lease", r.Write("package.json", `{"name":"x"}`), "true").Exits(3, "is not a lease")
	r.Run("supervise", "start", "--run-dir", "missing", "no-such-program").Exits(3, "start no-such-program", "not found")
	r.do(0, "refused", "inspect", "missing")

	r.Run("supervise", "inspect", ".").Exits(3, "not the run directory")
	r.Run("supervise", "inspect", "{").Exits(3, "not the JSON")
	r.Run("supervise", "inspect", "{}").Exits(3, "a handle has")

	dir := r.start("echo x >>ran; echo $$ >pid; exec sleep 600")
	stale := fmt.Sprintf(`{"schema":1,"run_dir":%q,"nonce":%q}`, dir, strings.Repeat("0", 32))
	for _, verb := range []string{"inspect", "adopt", "cancel"} {
		r.Run("supervise", verb, stale).Exits(3, "nonce does not match")
	}
	r.Write("copy/intent.json", read(t, dir+"/intent.json"))
	r.Run("supervise", "adopt", "copy").Exits(3, "moved or copied")
	r.pid("pid")
	r.do(0, "running", "inspect", dir)
	r.do(0, "cancelled", "cancel", dir)
	r.Run("supervise", "serve", dir).Exits(3, "never runs twice")
}
