package pipeline

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func TestOnlyWhatChangedIsPaidFor(t *testing.T) {
	r := newRig(t, triage, classify)
	want := r.withTickets(600)
	plan := reportOf(r.do("plan").Exits(0))
	equal(t, "missing rows and calls", []int{plan.Rows.Missing, plan.Forecast.Calls}, []int{600, 600})
	if _, err := os.Stat(r.Path(".llm-kit")); err == nil {
		t.Error("plan made a store")
	}

	first := reportOf(r.do("run").Exits(0))
	r.calls(600)
	equal(t, "output", r.Read("out.csv"), want)
	equal(t, "spent", first.Run.Spent, r.billed())

	before, err := os.Stat(r.Path("out.csv"))
	must(t, err)
	second := reportOf(r.do("run").Exits(0))
	r.calls(0)
	if after, _ := os.Stat(r.Path("out.csv")); !os.SameFile(before, after) || second.Run.ID == first.Run.ID || second.Run.Spent != 0 {
		t.Errorf("an unchanged rerun replaced the output, or was no new and free run: %+v", second.Run)
	}

	for i := 51; i <= 60; i++ {
		r.edit("in.csv", ","+ticket(i)+"\n", ",reworded "+ticket(i)+"\n")
	}
	plan = reportOf(r.do("plan").Exits(0))
	equal(t, "fresh, stale and calls", []int{plan.Rows.Fresh, plan.Rows.Stale, plan.Forecast.Calls}, []int{590, 10, 10})
	r.do("run").Exits(0)
	r.calls(10)

	lines := slices.Collect(strings.Lines(r.Read("in.csv")))
	slices.Reverse(lines[1:])
	r.Write("in.csv", strings.Join(lines, "")+"new,a new ticket\n")
	r.do("run").Exits(0)
	r.calls(1)
	equal(t, "order", r.column("out.csv", "id"), r.column("in.csv", "id"))
}

func TestAResultIsKeyedByAllThatShapedIt(t *testing.T) {
	r := newRig(t, triage, classify)
	r.withTickets(2)
	r.do("run").Exits(0)
	r.calls(2)
	for _, change := range []struct {
		old, with string
		calls     int
	}{
		{"max_tokens: 50", "max_tokens: 50\n    temperature: 0.5", 2},
		{"temperature: 0.5", "temperature: 0.7", 2},
		{"temperature: 0.7", "temperature: 0.5", 0},
		{"max_tokens: 50", "max_tokens: 51", 2},
		{"other]", "other, spam]", 2},
		{"    prompt:", "    system: Be brief.\n    prompt:", 2},
		{"[small]", "[small, large]\nconcurrency: 3", 0},
		{"id: triage", "id: renamed\n    max_attempts: 5", 0},
		{"[small, large]", "[large]", 2},
	} {
		t.Log(change.with)
		r.edit("p.yaml", change.old, change.with)
		r.do("run").Exits(0)
		r.calls(change.calls)
	}
	r.Registry(clitest.Priced("large", r.url+"/elsewhere", "1", "1"))
	r.do("run").Exits(0)
	r.calls(2)
}

func TestIdenticalRequestsArePaidForOnce(t *testing.T) {
	for name, validate := range map[string]string{"plain": "", "validated": "    validate: [{command: [cat]}]\n"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "concurrency: 32\n"+triage+validate, classify)
			input, rows := "id,text\n", map[string]int{"plain": 2000, "validated": 40}[name]
			for i := range rows {
				input += fmt.Sprintf("%d,%s\n", i, ticket(i%7))
			}
			r.Write("in.csv", input)
			equal(t, "forecast calls", reportOf(r.do("plan").Exits(0)).Forecast.Calls, 7)
			equal(t, "ok rows", reportOf(r.do("run").Exits(0)).Rows.OK, rows)
			r.calls(7)
		})
	}
}

const replyStep = `
  - id: reply
    prompt: "Reply to a ${triage.label} ticket: ${text}"
`

func classifyOrReply(r request) reply {
	if text, ok := strings.CutPrefix(r.Prompt, "Reply to "); ok {
		return reply{Text: "About " + text}
	}
	return classify(r)
}

func TestChangingOneStepLeavesTheOthers(t *testing.T) {
	r := newRig(t, triage+replyStep, classifyOrReply)
	r.withTickets(5)
	equal(t, "forecast calls", reportOf(r.do("plan").Exits(0)).Forecast.Calls, 10)
	r.do("run").Exits(0)
	r.calls(10)
	equal(t, "reply", r.column("out.csv", "reply")[0], "About a "+labelOf(ticket(1))+" ticket: "+ticket(1))

	r.edit("p.yaml", "${triage.label} ticket", "${triage}")
	r.do("run").Exits(0)
	r.calls(5)
	equal(t, "reply", r.column("out.csv", "reply")[0], `About a {"label":"`+labelOf(ticket(1))+`"}: `+ticket(1))

	// The first step gives the answers that it gave before, so the second has nothing new.
	r.edit("p.yaml", "max_tokens: 50", "max_tokens: 60")
	r.do("run").Exits(0)
	r.calls(5)
}

func TestATrialForecastsTheRestAndIsNotPaidForAgain(t *testing.T) {
	r := newRig(t, triage, classify)
	want := r.withTickets(100)
	trial := reportOf(r.do("plan", "--sample", "20").Exits(0))
	r.calls(20)
	labels := map[string]int{}
	for _, row := range trial.Sample.Rows {
		equal(t, "label", row["label"], labelOf(row["text"]))
		labels[row["label"]]++
	}
	equal(t, "labels", trial.Sample.Labels, map[string]map[string]int{"label": labels})
	if f := trial.Forecast; f.Calls != 80 || !f.Measured || f.Seconds <= 0 || f.Cost < 76*callCost || f.Cost > 84*callCost {
		t.Errorf("forecast = %+v, want 80 calls for about %s", f, 80*callCost)
	}
	if _, err := os.Stat(r.Path("out.csv")); err == nil {
		t.Error("the trial wrote the output")
	}

	r.do("plan", "--sample", "30").Exits(0)
	r.calls(10)
	r.do("run").Exits(0)
	r.calls(70)
	equal(t, "output", r.Read("out.csv"), want)
}

func TestLimitLeavesTheOtherRowsPending(t *testing.T) {
	r := newRig(t, triage, classify)
	r.withTickets(4)
	r.do("run", "--limit", "2").Exits(0)
	r.calls(2)
	equal(t, "status", r.column("out.csv", "_status"), []string{"ok", "ok", "pending", "pending"})
	r.do("run").Exits(0)
	r.calls(2)
}

func TestAProjectCanBeMovedWithItsStore(t *testing.T) {
	r := newRig(t, triage, classify)
	r.withTickets(3)
	r.do("run").Exits(0)
	r.calls(3)
	moved := t.TempDir() + "/moved"
	must(t, os.CopyFS(moved, os.DirFS(r.Dir)))
	r.Dir = moved
	r.do("run").Exits(0)
	r.calls(0)
}
