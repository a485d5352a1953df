// Package jobs tests `llm-kit jobs` and `llm-kit ask` on the built binary.
package jobs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

// snapshot is the part of a run's JSON that these tests read.
type snapshot struct {
	Run    struct{ ID, Status string }
	Counts map[string]int
	Budget struct {
		Spent    money.USD `json:"spent_usd"`
		Held     money.USD `json:"held_usd"`
		Reserved money.USD `json:"reserved_usd"`
	}
	Jobs []struct{ ID, State, Answer, Error string }
	// Attempts are the calls whose results are recorded, and Reservations all that began.
	Attempts, Reservations []struct {
		Job         string `json:"job_id"`
		Endpoint    string
		Disposition string
	}
}

func snapshotOf(r clitest.Result) (s snapshot) {
	r.JSON(&s)
	return s
}

// project returns a project whose free model m answers from script.
func project(t *testing.T, script modelserver.Script) (*clitest.Project, *modelserver.Server) {
	p, server := clitest.New(t), modelserver.Start(t, script)
	p.Registry(clitest.Local("m", server.URL))
	return p, server
}

// manyJobs returns a job file of n jobs on the model m. Each one's prompt is its id.
func manyJobs(n int, top, defaults string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\ndefaults: {models: [m], %s}\njobs:\n", top, defaults)
	for i := range n {
		fmt.Fprintf(&b, "  - {id: j%d, prompt: j%[1]d}\n", i)
	}
	return b.String()
}

// eventsOf returns a run's events, which must make a valid stream.
func eventsOf(t *testing.T, p *clitest.Project, run string) []event.Event {
	t.Helper()
	events, err := event.ReadAll(strings.NewReader(p.Run("jobs", "events", run).Exits(0).Stdout))
	if err = errors.Join(err, event.ValidateStream(events)); err != nil {
		t.Fatalf("run %s: %v", run, err)
	}
	return events
}

func count(events []event.Event, name string) (n int) {
	for _, e := range events {
		if e.Name == name {
			n++
		}
	}
	return n
}

func TestRetryIsToldWhy(t *testing.T) {
	t.Parallel()
	p, server := project(t, modelserver.Sequence(modelserver.Reply{Text: "five"}, modelserver.Reply{Text: "4"}))
	p.Write("jobs.yaml", `
- id: sum
  prompt: What is 2+2?
  models: [m]
  max_attempts: 3
  contract: [sh, -c, 'grep -qx 4 || { echo digits only >&2; exit 7; }']`)

	snap := snapshotOf(p.Run("jobs", "run", "jobs.yaml").Exits(0))
	if job := snap.Jobs[0]; job.State != "accepted" || job.Answer != "4" || server.Count() != 2 {
		t.Fatalf("%+v after %d calls", job, server.Count())
	}
	second := server.Requests()[1].Prompt
	for _, want := range []string{"What is 2+2?", "five", "digits only", "7"} {
		if !strings.Contains(second, want) {
			t.Errorf("the second prompt lacks %q:\n%s", want, second)
		}
	}
	if events := eventsOf(t, p, snap.Run.ID); count(events, event.Result) != 2 || count(events, event.Terminal) != 1 {
		t.Errorf("events: %+v", events)
	}
}

func TestOnlyCheckedAnswersAreAccepted(t *testing.T) {
	t.Parallel()
	const passes = `contract: ["true"]`
	for name, c := range map[string]struct {
		reply        modelserver.Reply
		check, state string
	}{
		"failed check":  {modelserver.Reply{Text: "x"}, `contract: ["false"]`, "rejected"},
		"missing check": {modelserver.Reply{Text: "x"}, `contract: [./nowhere]`, "failed"},
		"wrong shape":   {modelserver.Reply{Text: `{"n":"one"}`}, `schema: {properties: {n: {type: integer}}}`, "rejected"},
		"cut off":       {modelserver.Reply{Text: "x", Finish: modelserver.Length}, passes, "failed"},
		"refused":       {modelserver.Reply{Text: "x", Finish: modelserver.Refusal}, passes, "failed"},
		"empty":         {modelserver.Reply{Text: " "}, passes, "failed"},
		"stray call":    {modelserver.CallTool("search", nil), passes, "rejected"},
		"broken off":    {modelserver.Reply{Text: "whole", Break: true}, passes, "failed"},
		"bad key":       {modelserver.Reply{Status: 401}, passes, "halted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, _ := project(t, modelserver.Sequence(c.reply))
			p.Write("jobs.yaml", manyJobs(1, "", c.check))
			snap := snapshotOf(p.Run("jobs", "run", "jobs.yaml").Exits(1))
			if job := snap.Jobs[0]; job.State != c.state || job.Error == "" || job.Answer != "" {
				t.Errorf("got %+v, want %s with a reason", job, c.state)
			}
			eventsOf(t, p, snap.Run.ID)
		})
	}
}

func TestRetryVerbRunsOnlyWhatFailed(t *testing.T) {
	t.Parallel()
	p, server := project(t, func(r modelserver.Request) modelserver.Reply {
		return modelserver.Reply{Text: map[bool]string{true: "bad", false: "good"}[r.Number == 2]}
	})
	p.Write("jobs.yaml", manyJobs(3, "", "contract: grep -q good"))
	p.Run("jobs", "run", "jobs.yaml", "--run-id", "first").Exits(1, "llm-kit jobs retry first")
	if snap := snapshotOf(p.Run("jobs", "retry", "first").Exits(0)); len(snap.Jobs) != 1 || snap.Jobs[0].ID != "j1" || server.Count() != 4 {
		t.Errorf("%+v after %d calls", snap.Jobs, server.Count())
	}
}

func TestModelFlagOverridesAndFallsBack(t *testing.T) {
	t.Parallel()
	p, unused := clitest.New(t), modelserver.Start(t, modelserver.Say("x"))
	down, up := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 401})), modelserver.Start(t, modelserver.Say("x"))
	p.Registry(clitest.Local("m", unused.URL), clitest.Local("down", down.URL), clitest.Local("up", up.URL))
	p.Write("jobs.yaml", manyJobs(5, "", `contract: ["true"]`))
	p.Run("jobs", "run", "jobs.yaml", "--model", "down,up").Exits(0)
	if got := []int{unused.Count(), down.Count(), up.Count()}; !slices.Equal(got, []int{0, 1, 5}) {
		t.Errorf("calls to the file's, the first and the second model: %v", got)
	}
}

func TestBadFilesStopBeforeAnyCall(t *testing.T) {
	t.Parallel()
	const good = "  - {id: a, prompt: p, models: [small], contract: [\"true\"]}\n"
	p, server := clitest.New(t), modelserver.Start(t, modelserver.Say("x"))
	p.Registry(clitest.Local("small", server.URL))
	for job, want := range map[string]string{
		`{id: b, promt: p, models: [small], contract: ["true"]}`:                     `"prompt"`,
		`{id: b, prompt: p, models: [smal], contract: ["true"]}`:                     `"small"`,
		`{id: b, models: [small], contract: ["true"]}`:                               "no prompt",
		`{id: a, prompt: p, models: [small], contract: ["true"]}`:                    "duplicate id",
		`{id: b, prompt: p, models: [small], contract: ["true"], max_attempts: few}`: "max_attempts",
	} {
		p.Write("jobs.yaml", "jobs:\n"+good+"  - "+job+"\n")
		p.Run("jobs", "run", "jobs.yaml").Exits(3, "jobs.yaml:3", want)
	}
	if server.Count() != 0 {
		t.Errorf("%d calls were made", server.Count())
	}

	p.Write("jobs.yaml", "\ufeff"+strings.ReplaceAll("jobs:\n  - id: a\n    prompt: |\n      one\n      two\n    models: [small]\n    contract: [\"true\"]\n", "\n", "\r\n"))
	p.Run("jobs", "run", "jobs.yaml").Exits(0)
	if got := server.Requests()[0].Prompt; got != "one\ntwo\n" {
		t.Errorf("with a BOM and CRLF the prompt is %q", got)
	}
}

func TestKeysStayOutOfChecksAndRecords(t *testing.T) {
	t.Parallel()
	const key = "dummy-4f9a0c1e7b2d"
	p := clitest.New(t, "ACME_KEY="+key)
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 500, Text: "bad " + key}, modelserver.Reply{Text: "it is " + key}))
	p.Registry("m: {base_url: " + server.URL + ", model: m, key_env: ACME_KEY, price: {input: 1, output: 1}}")
	p.Write("key", key)
	p.Write("jobs.yaml", manyJobs(1, "", `contract: [sh, -c, 'cat key; test -z "$ACME_KEY"']`))

	run := p.Run("jobs", "run", "jobs.yaml", "--run-id", "r", "--record", "calls.jsonl").Exits(0)
	for place, text := range map[string]string{
		"stdout": run.Stdout, "stderr": run.Stderr, "events": p.Run("jobs", "events", "r").Exits(0).Stdout,
		"recording": p.Read("calls.jsonl"), "store": p.Read(".llm-kit/state/store.db"),
	} {
		if strings.Contains(text, key) {
			t.Errorf("the key is in the %s", place)
		}
	}
	if got := server.Requests()[0].Header.Get("Authorization"); got != "Bearer "+key {
		t.Errorf("the server got %q", got)
	}
}
