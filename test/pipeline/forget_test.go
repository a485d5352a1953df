package pipeline

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/prune"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// overtaken is a store in which something happens just before a run is created.
type overtaken struct {
	*sqlite.Store
	first func()
}

func (s overtaken) Create(ctx context.Context, run store.Run, facts store.Facts) (store.Lease, error) {
	s.first()
	return s.Store.Create(ctx, run, facts)
}

func TestARunWhoseAnswersArePrunedAsItStartsIsUnfinished(t *testing.T) {
	l := newLibrary(t, 5, echo)
	old, pruner := l.run().Run.ID, prune.Pruner{Engine: l.runner.Engine, Answers: true}
	db, _ := l.runner.Engine.Store().(*sqlite.Store)
	l.runner.Engine = durable.New(overtaken{db, func() {
		report, err := pruner.Named(t.Context(), old)
		must(t, err)
		equal(t, "answers deleted", report.Answers, 5)
	}}, redact.New())

	report := l.run()
	equal(t, "stopped", report.Stopped, true)
	equal(t, "status", report.Run.Status, store.Pending)
	equal(t, "calls, of which none was forecast", len(l.model.Requests()), 5)
	equal(t, "rows that are ok after the next pass", l.run().Rows.OK, 5)
}

func TestPruningAnswersLeavesOtherValues(t *testing.T) {
	const key = "sixteen bytes..."
	l := newLibrary(t, 5, echo)
	old, engine := l.run().Run.ID, l.runner.Engine
	other, err := engine.Create(t.Context(), durable.Spec{Kind: "other"})
	must(t, err)
	must(t, other.Keep(key, []byte(`{"state":"mine"}`)))
	must(t, other.Close())
	report, err := (&prune.Pruner{Engine: engine, Answers: true}).Named(t.Context(), old)
	must(t, err)
	equal(t, "answers deleted", report.Answers, 5)
	values, err := engine.Store().Values(t.Context(), key)
	must(t, err)
	equal(t, "the other value", string(values[0]), `{"state":"mine"}`)
}

func TestPruningKeepsAnswersThatWaitBehindANewRule(t *testing.T) {
	const rows = 10
	r := newRig(t, `{input: in.csv, key: id, output: out.csv, models: [small], steps: [
		{id: first, prompt: "First ${text}", max_tokens: 50, validate: [{contains: ticket}]},
		{id: second, prompt: "Second ${first}", max_tokens: 50, validate: [{contains: ticket}]},
		{id: third, prompt: "Third ${second}", max_tokens: 50}]}`, func(req request) reply { return reply{Text: req.Prompt} })
	r.withTickets(rows)
	old := reportOf(r.do("run").Exits(0)).Run.ID
	r.calls(3 * rows)
	r.Write("p.yaml", strings.ReplaceAll(r.Read("p.yaml"), "contains: ticket", "contains: tick"))
	r.do("plan", "--sample", "2").Exits(0)

	var pruned struct{ Answers int }
	r.Run("runs", "delete", old, "--answers").Exits(0).JSON(&pruned)
	equal(t, "rows that are ok", reportOf(r.do("run").Exits(0)).Rows.OK, rows)
	r.calls(0)
	equal(t, "answers deleted, which are the old rules' verdicts", pruned.Answers, 2*rows)
}

func TestATrialOfAnotherModelDoesNotGiveUpARunsAnswers(t *testing.T) {
	const rows = 50
	r := newRig(t, triage+"concurrency: 1\n", classify)
	r.withTickets(rows)
	stopped := reportOf(r.do("run", "--budget", "0.004").Exits(4))
	if r.calls(stopped.Rows.OK); stopped.Rows.OK == 0 {
		t.Fatal("the cap left room for no row")
	}
	r.do("plan", "--sample", "2", "--model", "large", "--budget", "1").Exits(0)
	r.calls(2)
	r.Run("runs", "cancel", stopped.Run.ID).Exits(0)
	r.Run("runs", "prune", "--older-than", "1d", "--answers").Exits(0)
	r.do("run").Exits(0)
	r.calls(rows - stopped.Rows.OK)
	r.do("plan", "--sample", "2", "--model", "large").Exits(0)
	r.calls(0)
}

func TestATrialDoesNotSpeakForARunThatLeftNoList(t *testing.T) {
	l := newLibrary(t, 5, echo)
	old, pruner := l.run().Run.ID, prune.Pruner{Engine: l.runner.Engine, Answers: true}
	// This is how a version without lists left it.
	run, err := l.runner.Engine.Resume(t.Context(), old)
	must(t, err)
	must(t, errors.Join(run.Keep("pipeline/"+old+"/roll", nil), run.Close()))
	l.Steps[0].Prompt = "Another ${text}"
	_, err = l.runner.Run(t.Context(), l.Pipeline, pipeline.Pass{Sample: 2})
	must(t, err)

	report, err := pruner.Before(t.Context(), time.Time{})
	equal(t, "answers deleted", report.Answers, 0)
	equal(t, "refused", errors.Is(err, pipeline.ErrAnswersNeeded), true)
}
