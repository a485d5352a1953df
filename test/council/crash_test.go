package council

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// crashVariable makes the test binary a runner that is killed at that point.
const crashVariable = "COUNCIL_TEST_CRASH_AT"

// fatalStore kills its process at a numbered point. There is one before each write,
// when an effect has happened and is not recorded, and one after each write to the
// journal, when the next effect has yet to begin.
type fatalStore struct {
	store.Store
	mu         sync.Mutex
	at, passed int
}

func (s *fatalStore) point() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.passed++; s.passed == s.at {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
}

func (s *fatalStore) Append(ctx context.Context, batch []store.Write) error {
	if s.point(); len(batch[0].Records) > 0 {
		defer s.point()
	}
	return s.Store.Append(ctx, batch)
}

func (s *fatalStore) Resolve(ctx context.Context, run string, r store.Resolution, events ...event.Event) (bool, error) {
	s.point()
	return s.Store.Resolve(ctx, run, r, events...)
}

// runUntilKilled starts the run "r" and approves each gate. If it lives, it prints how many points there were.
func runUntilKilled(point string) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx, redactor := context.Background(), redact.New()
	env, err := kit.SystemEnv()
	check(err)
	registry, err := kit.LoadRegistry(env)
	check(err)
	project, err := kit.LoadCouncil(env, registry)
	check(err)
	db, err := sqlite.Open(ctx, env.Get("LLM_KIT_STORE"))
	check(err)
	fatal := &fatalStore{Store: db}
	fatal.at, err = strconv.Atoi(point)
	check(err)
	backends := kit.Backends{Keys: kit.Keys{Env: env, Redactor: redactor}, Registry: registry}
	runner := kit.NewCouncilRunner(backends, durable.New(fatal, redactor), nil, nil, nil)
	run, err := runner.Start(ctx, project, council.Request{Goal: goal, ID: "r", At: time.Unix(1800000000, 0)}, council.Pass{})
	for err == nil && run.Pending != nil {
		run, _, err = runner.Answer(ctx, "r", council.Decision{Approval: run.Pending.ID, Approve: true, Actor: "before"}, council.Pass{})
	}
	check(err)
	fmt.Print(fatal.passed)
	os.Exit(0)
}

func (r *rig) killedAt(point int) clitest.Result {
	r.t.Helper()
	self, err := os.Executable()
	ok(r.t, err)
	r.Env = append(r.Env, "LLM_KIT_STORE="+filepath.Join(r.t.TempDir(), "store.db"))
	cmd := exec.CommandContext(r.t.Context(), self)
	cmd.Dir, cmd.Env = r.Dir, append([]string{crashVariable + "=" + strconv.Itoa(point)}, r.Env...)
	return r.Launch(cmd).Wait()
}

// finish resumes the run with the real command, and approves what is left.
func (r *rig) finish() (run council.Run) {
	r.t.Helper()
	for args := []string{"orchestrate", "resume", "r"}; ; args = []string{"orchestrate", "approve", "r", "--approval", run.Pending.ID} {
		result := r.Run(args...)
		run = council.Run{}
		if result.JSON(&run); run.Pending == nil {
			result.Exits(0)
			return run
		}
	}
}

// sameBase keeps the server's address out of the repository, so that all have one base commit.
func sameBase(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, cast{"coder": shell(wrongFix, rightFix)})
	r.Registry(clitest.Local("m", r.server.URL))
	r.config["providers"], r.config["modelAliases"] = object{}, object{"balanced": object{"candidates": list{object{"model": "m"}}}}
	return r.commit()
}

func TestKilledAtEveryBoundary(t *testing.T) {
	whole := sameBase(t)
	points, err := strconv.Atoi(whole.killedAt(0).Exits(0).Stdout)
	ok(t, err)
	want := whole.finish()
	if t.Logf("%d points", points); points < 50 || len(want.Approvals) != 4 || len(want.Verifications) != 2 {
		t.Fatalf("%d points in %s", points, encode(want))
	}
	for point := 1; point <= points; point++ {
		t.Run(strconv.Itoa(point), func(t *testing.T) {
			r := sameBase(t)
			r.killedAt(point).Exits(-1)
			got := r.finish()
			if got.Commit != want.Commit || r.commits() != want.Commit || len(got.Results) != len(want.Results) {
				t.Errorf("want only commit %s, got %q with %d results", want.Commit, r.commits(), len(got.Results))
			}
			asked, decided := r.events("approval_requested"), r.events("approval_decided")
			if len(asked) != len(want.Approvals) || len(decided) != len(asked) {
				t.Fatalf("%d gates were asked and %d decided", len(asked), len(decided))
			}
			for i, a := range want.Approvals {
				if asked[i].Approval.ID != a.ID || decided[i].Approval.ID != a.ID {
					t.Errorf("gate %d is %s, want %s", i, asked[i].Approval.ID, a.ID)
				}
			}
			// One more is the call that was in flight, or the one that hears of an interrupted tool.
			if extra := r.server.Count() - whole.server.Count(); extra < 0 || extra > 1 {
				t.Errorf("%d calls were added", extra)
			}
		})
	}
}

func TestKilledInTheMiddleOfACommand(t *testing.T) {
	r := newRig(t, cast{"coder": shell("[ -f began.local ] || { echo half >add.sh; touch began.local; sleep 600; }; "+rightFix, "")}).inDocker().commit()
	run := r.start(4, "--allow-gates=plan")
	working := r.Start("orchestrate", "approve", "r", "--approval", run.Pending.ID)
	clitest.Eventually(t, "the command is half done", func() bool {
		_, err := os.Stat(filepath.Join(r.do(0, "status", "r").Worktree, "began.local"))
		return err == nil
	})
	working.Crash()
	if r.do(0, "status", "r"); !strings.Contains(r.Read(".agent-kit/runtime/runs/r/run.json"), `"status": "interrupted"`) {
		t.Error("the evidence does not say that the run was interrupted")
	}
	done := r.finish()
	says(t, r.calls("coder")[1].Results[0].Text, "outcome is unknown")
	if r.commits() != done.Commit || r.Git("diff", "--name-only", "main", done.Commit) != "add.sh" || !done.Verified || len(done.Approvals) != 3 {
		t.Errorf("got %s", encode(done))
	}
	r.wantValidStream()
}
