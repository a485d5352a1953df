package overnight

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func echo(req modelserver.Request) modelserver.Reply { return modelserver.Reply{Text: req.Prompt} }

func request(more string) string {
	return `{"schema": "job-kit.interrupt-request/v1", "kind": "sign-off", "request_schema": {"enum": ["yes", "no", "again"]}, "payload": {"for": "logo"}` + more + "}"
}

// asking is a check that asks until it is told yes or no.
func asking(more string) string {
	return `[ -n "$JOB_KIT_INTERRUPT_ID" ] && cat "$JOB_KIT_INTERRUPT_RESOLUTION" && echo " $JOB_KIT_CONTINUATION_NO $(cat)" &&
	! grep -q '"input":"again"' "$JOB_KIT_INTERRUPT_RESOLUTION" && exec grep -q '"input":"yes"' "$JOB_KIT_INTERRUPT_RESOLUTION"
echo '` + request(more) + `' >"$JOB_KIT_INTERRUPT_REQUEST"` + "\n"
}

// resolve decides the latest question.
func (r *rig) resolve(flags ...string) clitest.Result {
	r.t.Helper()
	asked := r.status().Interrupts
	return r.Run(append([]string{"jobs", "resolve", "r", asked[len(asked)-1].ID}, flags...)...)
}

func TestACheckAsksAPerson(t *testing.T) {
	r := newRig(t, echo)
	r.Env = append(r.Env, "USER=tester", "JOB_KIT_INTERRUPT_ID=outer")
	r.Write("ask.sh", asking(""))
	r.start(`
defaults: {models: [m]}
jobs:
  - {id: later, needs: first, prompt: "after ${first}", contract: "true"}
  - {id: first, prompt: red, contract: sh ask.sh}`).Exits(4, `first asks (sign-off): {"for":"logo"}`, "llm-kit jobs resolve r ")
	r.Run("jobs", "resume", "r").Exits(4)

	says(t, r.resolve("--input", `"perhaps"`).Exits(1).Stdout, `"refused":"schema"`, `"errors":[{"keyword":"enum","pointer":""}]`)
	says(t, r.resolve("--input", "yes").Exits(1).Stdout, `"refused":"invalid_json"`)
	says(t, r.resolve("--input", "").Exits(1).Stdout, `"refused":"invalid_json"`)
	says(t, r.resolve("--input-file", r.put("big", `"`+strings.Repeat("x", 70000)+`"`)).Exits(1).Stdout, `"refused":"input"`)
	r.resolve().Exits(2)
	r.resolve("--input", `"yes"`, "--reason", "why").Exits(2)
	r.Run("jobs", "resolve", "r", "1", "--reject").Exits(3, "no such interrupt", r.status().Interrupts[0].ID)

	says(t, r.resolve("--input", `"again"`).Exits(0).Stdout, `"outcome":"recorded"`, `"state":"waiting"`, `"decision":"answer"`)
	says(t, r.resolve("--input-file", r.put("answer", "\ufeff\"again\"\r\n")).Exits(0).Stdout, `"outcome":"replayed"`)
	says(t, r.resolve("--reject").Exits(1).Stdout, `"refused":"conflict"`)
	r.Run("jobs", "resume", "r").Exits(4)
	r.resolve("--input", `"yes"`, "--by", "owner").Exits(0)
	says(t, r.Run("jobs", "resume", "r").Exits(0).Stdout, `\"schema\":\"job-kit.interrupt-resolution/v1\"} 2 red`)

	snap := r.status()
	if by := snap.Interrupts[0].Resolution.By + " " + snap.Interrupts[1].Resolution.By; by != "tester owner" || len(snap.Continuations) != 2 {
		t.Errorf("decided by %q, with continuations %+v", by, snap.Continuations)
	}
	if job := snap.want(t, "later", "accepted"); job.Answer != "after red" || r.server.Count() != 2 {
		t.Errorf("the later job answered %q, after %d calls", job.Answer, r.server.Count())
	}
}

func TestHowAQuestionEnds(t *testing.T) {
	waiting := func(t *testing.T, more string) *rig {
		r := newRig(t, echo)
		r.Write("ask.sh", asking(more))
		if result := r.start(tasks("models: [m], max_attempts: 2, contract: sh ask.sh", "a")); more == "" {
			result.Exits(4)
		}
		return r
	}
	t.Parallel()
	t.Run("rejected", func(t *testing.T) {
		r := waiting(t, "")
		says(t, r.resolve("--reject", "--reason", "too red").Exits(0).Stdout, `"state":"operator_rejected"`)
		r.status().want(t, "a", "operator_rejected", "too red")
		r.Run("jobs", "resume", "r").Exits(1)
	})
	t.Run("refused by its check, and tried again", func(t *testing.T) {
		r := waiting(t, "")
		r.resolve("--input", `"no"`).Exits(0)
		r.Run("jobs", "resume", "r").Exits(4)
		if asked := r.status().Interrupts; len(asked) != 2 || asked[1].Resolution != nil || r.server.Count() != 2 {
			t.Errorf("questions %+v after %d calls", asked, r.server.Count())
		}
	})
	t.Run("expired", func(t *testing.T) {
		r := waiting(t, `, "expires_in_s": 1`)
		clitest.Eventually(t, "it lapses", func() bool { return r.status().Counts["expired"] == 1 })
		says(t, r.resolve("--input", `"yes"`).Exits(1).Stdout, `"refused":"expired"`)
		if job := r.status().Jobs[0]; job.State != "expired" {
			t.Errorf("the job is %s", job.State)
		}
	})
	t.Run("cancelled", func(t *testing.T) {
		r := waiting(t, "")
		r.Run("jobs", "cancel", "r").Exits(0)
		says(t, r.resolve("--input", `"yes"`).Exits(1).Stdout, `"refused":"conflict"`)
	})
	t.Run("invalid", func(t *testing.T) {
		r := newRig(t, echo)
		r.Write("bad.sh", asking(`, "note": 1`))
		r.Write("fails.sh", asking("")+"exit 2\n")
		r.start("[{id: bad, prompt: p, models: m, contract: sh bad.sh}, {id: fails, prompt: p, models: m, contract: sh fails.sh}]").Exits(1)
		snap := r.status()
		snap.want(t, "bad", "failed", "question was refused", "note")
		snap.want(t, "fails", "failed", "exited with 2")
	})
}

func TestApprovalInAContainerCommitsWhatWasShown(t *testing.T) {
	r := newRig(t, coder(map[string]string{"a": fix}))
	engine := r.withDocker()
	r.commit(with(adder, "gate.sh", "sh check.sh || exit\n"+asking("")))
	r.start(tasks(inDocker+"prove: true, contract: sh gate.sh", "a")).Exits(4)
	snap := r.status()
	if left := engine.Containers(t, snap.Run.Root); len(left) > 0 {
		t.Errorf("a waiting job holds %v", left)
	}
	r.wantGC(0, 0, "--force")

	r.Git("-C", snap.Attempts[0].Workspace, "mv", "check.sh", "moved.sh")
	r.commit(map[string]string{"later": "x"})
	r.resolve("--input", `"yes"`).Exits(0)
	r.Run("jobs", "resume", "r").Exits(0)
	if changed := r.Git("diff", "--name-only", snap.Run.Bases["a"], "llm-kit/r/a"); changed != "add.sh" || r.server.Count() != 2 {
		t.Errorf("the branch changes %q, after %d calls", changed, r.server.Count())
	}
}

func TestAnswersReachLaterPrompts(t *testing.T) {
	r := newRig(t, echo)
	r.start(`
max_parallel: 4
defaults: {models: [m], contract: "true"}
jobs:
  - {id: sum, needs: [a.b, 7], prompt: "${a.b.items.1} ${a.b.n} ${7} $${HOME}"}
  - {id: a.b, prompt: '{"items": ["x", "${y}"], "n": 1.50}'}
  - {id: 7, prompt: "$HOME"}
  - {id: no-field, needs: 7, prompt: "${7.name}"}
  - {id: flaky, needs: sum, prompt: "${sum}!", contract: test -f mended}
  - {id: last, needs: [flaky, 7], prompt: "${flaky} ${7}"}`).Exits(1)
	snap := r.status()
	snap.want(t, "no-field", "failed", "${7.name}")
	snap.want(t, "last", "cancelled", `it needs "flaky", which ended as rejected`)
	if got := snap.want(t, "sum", "accepted").Answer; got != "${y} 1.50 $HOME ${HOME}" || r.server.Count() != 4 {
		t.Errorf("the prompt was %q, and there were %d calls", got, r.server.Count())
	}

	r.Write("mended", "")
	var again snapshot
	r.Run("jobs", "retry", "r").Exits(1).JSON(&again)
	if got := again.want(t, "last", "accepted").Answer; got != "${y} 1.50 $HOME ${HOME}! $HOME" || r.server.Count() != 6 {
		t.Errorf("after a retry the prompt was %q, and there were %d calls", got, r.server.Count())
	}
}

func spent(seconds int) modelserver.Reply {
	return modelserver.Reply{Status: 429, Text: "You have reached your daily usage limit.", Header: http.Header{"Retry-After": {fmt.Sprint(seconds)}}}
}

func TestSleepUntilAQuotaResets(t *testing.T) {
	t.Parallel()
	file := tasks(`models: [m], contract: "true"`, "a", "b", "c")
	t.Run("within the deadline", func(t *testing.T) {
		var refused time.Time
		r := newRig(t, func(req modelserver.Request) modelserver.Reply {
			if req.Number == 1 {
				refused = time.Now()
				return spent(3)
			}
			return modelserver.Reply{Text: fmt.Sprint(time.Since(refused) >= 3*time.Second)}
		})
		r.start(file, "--max-parallel", "1").Exits(0, "Sleeping until")
		if snap := r.status(); r.server.Count() != 4 || slices.ContainsFunc(snap.Jobs, func(j jobRow) bool { return j.Answer != "true" }) {
			t.Errorf("a call came before the reset, or there were %d", r.server.Count())
		}
	})
	t.Run("past the deadline", func(t *testing.T) {
		r := newRig(t, modelserver.Sequence(spent(3600)))
		r.start("quota_wait: 30m\n"+file).Exits(4, "llm-kit jobs resume r")
	})
	t.Run("cancelled while it sleeps", func(t *testing.T) {
		r := newRig(t, modelserver.Sequence(spent(3600)))
		run := r.Start("jobs", "run", r.put("jobs.yaml", file), "--run-id", "r")
		clitest.Eventually(t, "it sleeps", func() bool { return strings.Contains(r.Run("jobs", "status", "r").Stdout, "a quota is spent until") })
		r.Run("jobs", "cancel", "r").Exits(0)
		run.Wait().Exits(1)
	})
}

func TestThrottlingIsWaitedOutAndThenPassedOver(t *testing.T) {
	busy := modelserver.Reply{Status: 429, Text: "Too many requests."}
	r := newRig(t, func(req modelserver.Request) modelserver.Reply {
		if req.Model == "busy" {
			return busy
		}
		return echo(req)
	})
	r.Registry(clitest.Local("busy", r.server.URL), clitest.Local("m", r.server.URL))
	r.Env = append(r.Env, "JOB_KIT_BACKPRESSURE_CAP_S=3")
	r.start(tasks(`models: [busy, m], contract: "true"`, "a", "b", "c"), "--max-parallel", "1").Exits(0)
	var tried []string
	for _, a := range r.status().Attempts {
		tried = append(tried, a.Job+" "+a.Endpoint)
	}
	if want := []string{"a busy", "a busy", "a m", "b m", "c m"}; !slices.Equal(tried, want) {
		t.Errorf("attempts %q, want %q", tried, want)
	}
	says(t, r.Run("jobs", "events", "r").Stdout, "job-kit:backpressure-wait")
}

func TestEachModelHasItsOwnOptions(t *testing.T) {
	r := newRig(t, func(req modelserver.Request) modelserver.Reply {
		if req.Model == "down" {
			return modelserver.Reply{Status: 401}
		}
		return echo(req)
	})
	thinks := func(id string) string {
		return strings.Replace(clitest.Local(id, r.server.URL), "{", "{effort_style: top-level, ", 1)
	}
	r.Registry(clitest.Local("plain", r.server.URL), thinks("unfit"), thinks("down"), thinks("up"))
	r.start(`
- id: a
  prompt: p
  contract: "true"
  models: [plain, unfit, down, up]
  options: {max_tokens: 9}
  requirements: [max_tokens]
  model_efforts: {plain: low, unfit: low, down: medium, up: high}
  model_requirements: {plain: {}, unfit: {adapter: codex-cli}, down: {}, up: {}}
  model_options: {plain: {}, unfit: {}, down: {temperature: 0}, up: {extras: {seed: 4}}}`).
		Exits(0, "Skipping plain: it takes no effort", "Skipping unfit: it does not meet the requirement adapter")
	var sent []string
	for _, req := range r.server.Requests() {
		var body object
		ok(t, json.Unmarshal(req.Body, &body))
		sent = append(sent, fmt.Sprint(req.Model, " ", req.MaxTokens, " ", body["reasoning_effort"], " ", body["temperature"], " ", body["seed"]))
	}
	if want := []string{"down 9 medium 0 <nil>", "up 9 high <nil> 4"}; !slices.Equal(sent, want) {
		t.Errorf("sent %q, want %q", sent, want)
	}
	r.status().want(t, "a", "accepted")

	floor := r.put("floor.yaml", "disallowed_tools: Bash(git push *)\n"+tasks(`models: [up], contract: "true"`, "a"))
	r.Run("jobs", "run", floor).Exits(3, "Bash(git push *)")
}
