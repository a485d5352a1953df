package agent

import (
	"context"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// countedStore counts how often a journal is read.
type countedStore struct {
	store.Store
	reads int
}

func (s *countedStore) Records(ctx context.Context, run, unit string) ([]store.Record, error) {
	s.reads++
	return s.Store.Records(ctx, run, unit)
}

func TestAJournalIsReadAgainOnlyIfItMayHaveChanged(t *testing.T) {
	db, model := &countedStore{Store: open(t, t.TempDir())}, llmtest.New(llmtest.Text("ok").Forever())
	ours := agent.Config{Model: model, Store: db, Recent: &agent.Recent{}}
	theirs, narrow := agent.Config{Model: model, Store: db}, ours
	narrow.Compaction.MaxTurns = 1
	for i, turn := range []struct {
		name            string
		cfg             agent.Config
		reads, messages int
	}{
		{"the first", ours, 0, 1},
		{"a new agent's", ours, 0, 3},
		{"another process's", theirs, 1, 5},
		{"after another process's", ours, 1, 7},
		{"with a narrower view", narrow, 1, 1},
		{"with the whole view again", ours, 1, 11},
		{"the next", ours, 0, 13},
	} {
		db.reads = 0
		must(must(agent.New(turn.cfg))(t).Session("s").Query(t.Context(), turn.name))(t)
		equal(t, turn.name+": reads", db.reads, turn.reads)
		equal(t, turn.name+": messages", len(model.Requests()[i].Messages), turn.messages)
	}
}
