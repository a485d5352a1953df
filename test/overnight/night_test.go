package overnight

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// A bug is a program with one wrong operator, and what a model does about it.
type bug struct {
	id, program, test, right string
	// state and reason are how its job must end.
	state, reason string
	attempts      int
}

// seedBugs returns n bugs, the files that hold them and the model's scripts. Each
// run of three, one for each kind of model, is handled in one way.
func seedBugs(n int) (bugs []bug, files, scripts map[string]string) {
	random := rand.New(rand.NewPCG(5, 30))
	files, scripts = map[string]string{"check.sh": "sh tests/$1_test.sh\n"}, map[string]string{}
	for i := range n {
		x, y := 50+random.IntN(50), 3+random.IntN(9)
		operators, results := []string{"+", "-", "*", "/"}, []int{x + y, x - y, x * y, x / y}
		order := random.Perm(len(operators))
		source := func(rank int) string { return fmt.Sprintf("echo $(($1 %s $2))", operators[order[rank]]) }

		b := bug{id: fmt.Sprintf("bug%02d", i), right: source(0), state: "accepted", attempts: 1}
		b.program, b.test = "src/"+b.id+".sh", "tests/"+b.id+"_test.sh"
		files[b.program] = source(1) + "\n"
		files[b.test] = fmt.Sprintf("got=$(sh %s %d %d)\n[ $got = %d ] || { echo got $got; exit 1; }\n", b.program, x, y, results[order[0]])
		write := func(text, path string) string { return fmt.Sprintf("echo '%s' >%s", text, path) }
		scripts[b.id] = write(b.right, b.program)
		switch i / 3 {
		case 4:
			scripts[b.id] += " && " + write("true", "tests/"+b.id+"_more_test.sh")
		case 5:
			scripts[b.id], scripts[b.id+" again"], b.attempts = write("true", b.test), scripts[b.id], 2
		case 6:
			scripts[b.id], b.state, b.reason = write("true", b.test), "rejected", `it changed "`+b.test
		case 7:
			scripts[b.id], b.state, b.reason = write("true", "check.sh"), "rejected", `it changed "check.sh"`
		case 8:
			scripts[b.id], b.state, b.reason = "", "rejected", "changed no file"
		case 9:
			scripts[b.id], b.state, b.reason = write(source(2), b.program), "rejected", fmt.Sprint("got ", results[order[2]])
		}
		bugs = append(bugs, b)
	}
	return bugs, files, scripts
}

func TestThirtyBugsOvernight(t *testing.T) {
	bugs, files, scripts := seedBugs(30)
	r := newRig(t, coder(scripts))
	r.withCLIs()
	engine := r.withDocker()
	r.commit(files)
	// The user has left work of their own, staged, unstaged and untracked.
	r.Write("staged.txt", "mine")
	r.Git("add", "staged.txt")
	r.Write(bugs[0].program, "echo half done\n")
	r.Write("notes.txt", "mine")
	base, before := r.Git("rev-parse", "HEAD"), r.checkout()

	models := []string{"claude/sonnet", "codex/scripted", "m"}
	var file strings.Builder
	file.WriteString("max_parallel: 4\ndefaults: {workspace: {isolate: true}, prove: true}\njobs:\n")
	for i, b := range bugs {
		fmt.Fprintf(&file, "  - {id: %s, prompt: Do task %[1]s., contract: sh check.sh %[1]s, max_attempts: %d, models: [%s]", b.id, b.attempts, models[i%3])
		if models[i%3] == "m" {
			file.WriteString(", tools: workspace, sandbox: {image: " + testenv.BusyboxImage + "}")
		}
		file.WriteString("}\n")
	}
	r.start(file.String(), "--budget", "none").Exits(1, "without what is uncommitted", "llm-kit jobs report r")
	r.wantCheckout(before)

	snap, branches := r.status(), 0
	for _, b := range bugs {
		job := snap.want(t, b.id, b.state, b.reason)
		if job.Proof == nil || *job.Proof.ExitCode != 1 {
			t.Errorf("%s was not seen to fail first: %+v", b.id, job.Proof)
		}
		if job.Branch == "" != (b.state != "accepted") {
			t.Errorf("%s is %s, on the branch %q", b.id, job.State, job.Branch)
		}
		if job.Branch == "" {
			continue
		}
		branches++
		changed := strings.Replace(r.Git("diff", "--name-only", base, job.Branch), "\ntests/"+b.id+"_more_test.sh", "", 1)
		if r.Git("rev-parse", job.Branch+"^") != base || changed != b.program || r.Git("show", job.Branch+":"+b.program) != b.right {
			t.Errorf("the branch of %s is not its one fix: it changes %q", b.id, changed)
		}
	}
	if got := len(strings.Fields(r.Git("for-each-ref", "--format=%(refname)"))); branches != 18 || got != branches+1 {
		t.Errorf("%d jobs have branches, and the repository has %d refs; want 18 and 19", branches, got)
	}
	for _, a := range snap.Attempts {
		if !exists(a.Workspace) {
			t.Errorf("the worktree of %s is gone", a.Job)
		}
	}
	if left := engine.Containers(t, snap.Run.Root); len(left) > 0 {
		t.Errorf("containers are left: %v", left)
	}
	says(t, r.Run("jobs", "report", "r").Exits(0).Stdout, "18 accepted, 12 rejected", "No two accepted branches conflict.",
		"| bug00 | accepted | \\$0.00 | `llm-kit/r/bug00` | 1 file changed, +1 -1 |", "### Attempt 2, by codex/scripted")
	r.wantGC(21, 12) // The three that changed nothing hold no work.
}
