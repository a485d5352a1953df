package pipeline

import (
	"context"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/durable"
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
